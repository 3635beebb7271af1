"""Unit rows that are nearly the same."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

_WIDEST = 256  # the search for neighbours costs N² × width
_ROWS_AT_ONCE = 1024
_ROUNDING = 1e-5  # must not hide exact copies from a threshold of 1


class Duplicate(NamedTuple):
    """Rows. The original is the earlier one, and is never itself listed as a copy."""

    copy: int
    original: int
    similarity: float


def principal_directions(features: Tensor, count: int = _WIDEST) -> Tensor:
    return torch.linalg.eigh((features.T @ features).double()).eigenvectors[:, -count:].float()


def narrowed(features: Tensor) -> Tensor:
    """Unit rows along the principal directions."""
    is_narrow = features.shape[1] <= _WIDEST
    return features if is_narrow else normalize(features @ principal_directions(features))


def duplicates(features: Tensor, neighbors: Tensor, threshold: float) -> list[Duplicate]:
    """Each copy is that similar to its original itself, not through a chain of others."""
    suspects = _suspects(features, neighbors, threshold)
    points, rows = features[suspects], suspects.tolist()
    free = torch.ones(len(rows), dtype=torch.bool)
    found = []
    for some in torch.arange(len(rows)).split(_ROWS_AT_ONCE):
        some = some[free[some]]
        for first, similarity in zip(some.tolist(), points[some] @ points.T, strict=True):
            if free[first]:
                free[first] = False
                copies = (free & (similarity >= threshold - _ROUNDING)).nonzero()[:, 0]
                free[copies] = False
                pairs = zip(copies.tolist(), similarity[copies].tolist(), strict=True)
                found += [Duplicate(rows[copy], rows[first], alike) for copy, alike in pairs]
    return found


def chained_copies(features: Tensor, neighbors: Tensor, threshold: float) -> Tensor:
    """For each row, the first that a chain of near-duplicates leads to."""
    suspects, first = _suspects(features, neighbors, threshold), torch.arange(len(features))
    points, before = features[suspects], None
    while len(suspects) and (before is None or not before.equal(first)):
        before = first.clone()
        for some in suspects.split(_ROWS_AT_ONCE):
            is_close = features[some] @ points.T >= threshold - _ROUNDING
            first[some] = first[first[suspects].where(is_close, first[some, None]).amin(1)]
    return first


def _suspects(features: Tensor, neighbors: Tensor, threshold: float) -> Tensor:
    rows = torch.arange(len(features))
    alike = [(features[some] * features[neighbors[some]]).sum(1) for some in rows.split(8192)]
    return rows[torch.cat(alike) >= threshold - _ROUNDING]
