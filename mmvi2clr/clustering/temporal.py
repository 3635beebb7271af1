"""Temporally weighted FINCH (Sarfraz et al., CVPR 2021), and activities across recordings."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from .hierarchy import level_of
from .links import components
from .merge import merge_to_k
from .neighbors import first_neighbors
from .space import cluster_sums

_ROWS_AT_ONCE = 512
_MOST_TO_MERGE = 500  # the cost is cubic
_LEAST_ALIKE = 0.3


def temporal_finch(features: Tensor, times: Tensor) -> Tensor:
    """Levels × N labels for one recording's windows, finest first.

    The distance of two windows is their cosine distance times their distance in time.
    """
    levels, count = [torch.arange(len(features))], len(features)
    while count > 1:
        sums, middles, _ = _totals(features, times, levels[-1])
        neighbors = _nearest(sums, middles, power=1)[1]
        merged, count = components(torch.arange(count), neighbors, count)
        if count > 1 or len(levels) == 1:
            levels.append(merged[levels[-1]])
    return torch.stack(levels[1:] or levels)


def temporal_merge(features: Tensor, times: Tensor, levels: Tensor, k: int) -> Tensor:
    """Merges the nearest two clusters until `k` are left.

    The paper starts from the coarsest level that has enough, and weighs by time in full. Both
    favour activities of equal length, so this starts fine, and weighs by the root of time.
    """
    enough = [torch.arange(len(features)), *(level for level in levels if level.max() + 1 >= k)]
    fine = [level for level in enough[1:] if level.max() < _MOST_TO_MERGE]
    labels = fine[0] if fine else enough[-1]
    sums, middles, sizes = _totals(features, times, labels)
    while len(sums) > k:
        distances, neighbors = _nearest(sums, middles, power=0.5)
        first = distances.argmin()[None]
        merged, _ = components(first, neighbors[first], len(sums))
        sums, middles, sizes = _totals(sums, middles, merged, sizes)
        labels = merged[labels]
    return labels


def activities_across(
    features: Tensor, times: Tensor, recordings: Sequence[Tensor], k: int | None
) -> Tensor:
    """A label for each window. Each recording, a tensor of rows, is split by itself, and the
    parts' means, whenever they occur, show which are one activity."""
    levels = [temporal_finch(features[rows], times[rows]) for rows in recordings]
    counts = [int(level_of(each, 1).max()) + 1 for each in levels]
    if k:  # Parts too many are joined later, and parts too few are never split.
        counts = [max(count, min(k, 2 * count)) for count in counts]
        if len(recordings) == 1 or sum(map(min, counts, map(len, recordings))) < k:
            counts = [k] * len(recordings)
    parts, total = torch.empty(len(features), dtype=torch.long), 0
    for rows, own, count in zip(recordings, levels, counts, strict=True):
        labels = temporal_merge(features[rows], times[rows], own, count)
        parts[rows], total = total + labels, total + int(labels.max()) + 1
    sums = cluster_sums(features, parts, total)
    # What all activities share would otherwise draw the parts into one cluster.
    sums -= sums.norm(dim=1, keepdim=True) * normalize(sums).mean(0)
    return (merge_to_k(sums, torch.arange(total)[None], k) if k else _alike(sums))[parts]


def _alike(sums: Tensor) -> Tensor:
    """FINCH with its links cut, so that an activity that is like no other stays by itself."""
    labels = torch.arange(len(sums))
    while True:
        neighbors, means = first_neighbors(sums), normalize(sums)
        linked = ((means * means[neighbors]).sum(1) >= _LEAST_ALIKE).nonzero()[:, 0]
        merged, count = components(linked, neighbors[linked], len(sums))
        if count == len(sums):
            return labels
        labels, sums = merged[labels], cluster_sums(sums, merged, count)


def _totals(
    features: Tensor, times: Tensor, labels: Tensor, weights: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Each cluster's summed features, mean time and size."""
    weights = torch.ones(len(labels), dtype=torch.float64) if weights is None else weights
    sizes = torch.bincount(labels, weights)
    middles = torch.bincount(labels, weights * times) / sizes
    return cluster_sums(features, labels, len(sizes)), middles, sizes


def _nearest(sums: Tensor, middles: Tensor, power: float) -> tuple[Tensor, Tensor]:
    """Each cluster's distance to the nearest other, and which that is."""
    means, found = normalize(sums).float(), []
    for rows in torch.arange(len(sums)).split(_ROWS_AT_ONCE):
        apart = (middles[rows, None] - middles).abs_().float().pow_(power)
        # The floor lets time decide among identical windows.
        distances = (1 - means[rows] @ means.T).clamp_(1e-6).mul_(apart)
        distances[torch.arange(len(rows)), rows] = torch.inf
        found.append(distances.min(1))
    return torch.cat([each.values for each in found]), torch.cat([each.indices for each in found])
