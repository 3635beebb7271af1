"""The processes that share one search."""

from dataclasses import dataclass

import torch
from torch import Tensor

from mmvi2clr.utils.errors import InputError


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    size: int = 1

    @classmethod
    def of(cls, points: Tensor, distributed: bool) -> 'Ranks':
        """The ranks that share a search. All must hold the same float64 `points`."""
        if not distributed:
            return cls()
        from mmengine import dist  # Slow to import, and one process does not need it.

        ranks = cls(*dist.get_dist_info())
        # Integer sums wrap around, so they do not depend on the order of addition.
        odd = 2 * torch.arange(len(points), device=points.device) + 1
        checksum = int((points.view(torch.int64).sum(1) * odd).sum())
        mine = odd.new_tensor([*points.shape, points.is_cuda, checksum])
        if not torch.equal(ranks.reduce_(mine.clone(), 'min'), ranks.reduce_(mine, 'max')):
            raise InputError(
                'distributed=True, but the ranks hold different features or use different kinds '
                'of device: gather the features first, in the same order on every rank'
            )
        return ranks

    def meet(self) -> None:
        """Long work calls it at intervals, so that no rank waits longer than a collective may."""
        if self.size > 1:
            from mmengine import dist

            dist.barrier()

    def reduce_(self, values: Tensor, op: str) -> Tensor:
        """Replaces `values` by their 'min', 'max' or 'sum' over the ranks."""
        if self.size > 1:
            from mmengine import dist

            dist.all_reduce(values, op)
        return values
