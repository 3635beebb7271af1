"""Temporally weighted FINCH (Sarfraz et al., CVPR 2021), and activities across recordings."""

from collections.abc import Sequence

import torch
from scipy.cluster.hierarchy import linkage
from torch import Tensor
from torch.nn.functional import normalize

from .change_points import split_recording
from .hierarchy import level_of
from .links import components
from .merge import merge_to_k
from .neighbors import first_neighbors
from .space import cluster_sums

# How many windows before and after are searched. One farther off would have to be hundreds of
# times as alike as the next window, and searching all takes quadratic time.
_REACH = 512
_MOST_PARTS = 100  # of one recording, for `split_recording`; more are short, and joined later
_MOST_FOR_WARD = 4000  # parts; it holds the distances of all pairs
_LEAST_ALIKE = 0.3


def temporal_finch(features: Tensor, times: Tensor) -> Tensor:
    """Levels × N labels for one recording's windows, finest first.

    The distance of two windows is their cosine distance times their distance in time.
    """
    count = len(features)
    levels = [torch.arange(count)]
    while count > 1:
        sums, middles, _ = _totals(features, times, levels[-1])
        neighbors = _nearest(sums, middles)[1]
        merged, count = components(torch.arange(count), neighbors, count)
        if count > 1 or len(levels) == 1:
            levels.append(merged[levels[-1]])
    return torch.stack(levels[1:] or levels)


def temporal_merge(features: Tensor, times: Tensor, levels: Tensor, k: int) -> Tensor:
    """From the coarsest level that has enough, merges the nearest two until `k` are left."""
    labels = torch.arange(len(features))
    for level in levels:
        if level.max() + 1 >= k:
            labels = level
    sums, middles, sizes = _totals(features, times, labels)
    while len(sums) > k:
        distances, neighbors = _nearest(sums, middles)
        first = distances.argmin()[None]
        merged, _ = components(first, neighbors[first], len(sums))
        sums, middles, sizes = _totals(sums, middles, merged, sizes)
        labels = merged[labels]
    return labels


def activities_across(
    features: Tensor, times: Tensor, recordings: Sequence[Tensor], k: int | None, as_paper: bool
) -> Tensor:
    """A label for each window. Each recording, a tensor of rows in order of time, is split by
    itself, and the parts' means, whenever they occur, show which are one activity."""
    levels = [temporal_finch(features[rows], times[rows]) for rows in recordings]
    counts = [int(level_of(each, 1).max()) + 1 for each in levels]
    if k:  # Parts too many are joined later, and parts too few are never split.
        counts = [max(count, min(k, 2 * count)) for count in counts]
        if len(recordings) == 1 or sum(map(min, counts, map(len, recordings))) < k:
            counts = [k] * len(recordings)
    parts = torch.empty(len(features), dtype=torch.long)
    total = 0
    for rows, own, count in zip(recordings, levels, counts, strict=True):
        # Among several recordings, FINCH's parts are matched better than the normalised cut's.
        if as_paper or len(recordings) > 1 or count > _MOST_PARTS:
            labels = temporal_merge(features[rows], times[rows], own, count)
        else:
            labels = torch.from_numpy(split_recording(features[rows].numpy(), count))
        parts[rows] = total + labels
        total += int(labels.max()) + 1
    sums = cluster_sums(features, parts, total)
    # What all activities share would otherwise draw the parts into one cluster.
    sums -= sums.norm(dim=1, keepdim=True) * normalize(sums).mean(0)
    if as_paper:
        return (merge_to_k(sums, torch.arange(total)[None], k) if k else _alike(sums))[parts]
    return _ward(sums, k or int(_alike(sums).max()) + 1)[parts]


def _ward(sums: Tensor, k: int) -> Tensor:
    """Ward's linkage. Merging the nearest means would let one cluster swallow its neighbours."""
    fewer = min(len(sums), max(k, _MOST_FOR_WARD))
    labels = merge_to_k(sums, torch.arange(len(sums))[None], fewer)
    if fewer == k:
        return labels
    tree = linkage(normalize(cluster_sums(sums, labels, fewer)).numpy(), 'ward')
    # Row i of the tree joins two nodes into the node `fewer + i`.
    joined = torch.from_numpy(tree[: fewer - k, :2]).long()
    parents = fewer + torch.arange(len(joined)).repeat_interleave(2)
    merged, _ = components(joined.flatten(), parents, fewer + len(joined))
    return merged[labels]


def _alike(sums: Tensor) -> Tensor:
    """FINCH with its links cut, so that an activity that is like no other stays by itself."""
    labels = torch.arange(len(sums))
    while True:
        neighbors = first_neighbors(sums)
        means = normalize(sums)
        linked = ((means * means[neighbors]).sum(1) >= _LEAST_ALIKE).nonzero()[:, 0]
        merged, count = components(linked, neighbors[linked], len(sums))
        if count == len(sums):
            return labels
        labels = merged[labels]
        sums = cluster_sums(sums, merged, count)


def _totals(
    features: Tensor, times: Tensor, labels: Tensor, weights: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Each cluster's summed features, mean time and size."""
    weights = torch.ones(len(labels), dtype=torch.float64) if weights is None else weights
    sizes = torch.bincount(labels, weights)
    middles = torch.bincount(labels, weights * times) / sizes
    return cluster_sums(features, labels, len(sizes)), middles, sizes


def _nearest(sums: Tensor, middles: Tensor) -> tuple[Tensor, Tensor]:
    """Each cluster's distance to the nearest other, and which that is."""
    means = normalize(sums).float()
    in_time = middles.argsort(stable=True)
    least = torch.empty(len(sums))
    neighbors = torch.empty_like(in_time)
    for first in range(0, len(sums), _REACH):
        rows = in_time[first : first + _REACH]
        columns = in_time[max(0, first - _REACH) : first + 2 * _REACH].sort().values
        apart = (middles[rows, None] - middles[columns]).abs_().float()
        # The floor lets time decide among identical windows.
        distances = (1 - means[rows] @ means[columns].T).clamp_(1e-6).mul_(apart)
        nearest = distances.masked_fill_(rows[:, None] == columns, torch.inf).min(1)
        least[rows] = nearest.values
        neighbors[rows] = columns[nearest.indices]
    return least, neighbors
