"""Bringing rows that different ranks computed together."""

import torch
from mmengine import dist
from torch import Tensor


def gather_rows(index: Tensor, *columns: Tensor) -> tuple[Tensor, ...]:
    """Every rank's (index, columns) rows, in index order and each index once, on every rank.

    Ranks may hold different numbers of rows, or none. Of repeated rows the first is kept.
    """
    counts = torch.cat(dist.all_gather(index.new_tensor([len(index)]))).tolist()

    def gather(rows: Tensor) -> Tensor:
        if len(counts) == 1:
            return rows
        padding = rows.new_zeros(max(counts) - len(rows), *rows.shape[1:])
        parts = dist.all_gather(torch.cat([rows, padding]))
        return torch.cat([part[:count] for part, count in zip(parts, counts, strict=True)])

    index, order = gather(index).sort(stable=True)
    first = torch.ones_like(index, dtype=torch.bool)
    first[1:] = index[1:] != index[:-1]
    return index[first], *(gather(column)[order[first]] for column in columns)
