"""Exactly k clusters from a FINCH hierarchy."""

import heapq
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from mmvi2clr.clustering.links import components
from mmvi2clr.clustering.neighbors import neighbors_in
from mmvi2clr.clustering.ranks import Ranks
from mmvi2clr.clustering.space import (
    RIGHT_ANGLE,
    Space,
    as_features,
    as_tensor,
    check_cluster_count,
    cluster_sums,
    median_point,
)
from mmvi2clr.utils.errors import InputError


def merge_to_k(
    features: Tensor | ArrayLike, partitions: Tensor | ArrayLike, k: int, metric: str = 'cosine'
) -> Tensor:
    """Merges the two clusters with the nearest means, again and again, until `k` are left.

    It starts from the coarsest of `partitions` (levels x N) that has at least `k` clusters, or
    from single points if none has.

    Args:
        features: N x D.
        partitions: What `finch` returned for them.
        k: The number of clusters, from 1 to N.
        metric: 'cosine' or 'euclidean'.

    Returns:
        N int64 labels from 0 to k - 1, on the device of `features`.

    Raises:
        InputError: As `first_neighbors`; or `k` is not in 1..N, or the shapes disagree.

    Example:
        >>> from mmvi2clr.clustering import finch
        >>> points = [[0.0], [1.0], [10.0], [12.0]]
        >>> merge_to_k(points, finch(points, 'euclidean'), 3, 'euclidean')
        tensor([0, 0, 1, 2])
    """
    matrix = as_features(features, metric)
    check_cluster_count(k, len(matrix))
    levels = as_tensor(partitions).to(matrix.device)
    if levels.ndim != 2 or levels.shape[1] != len(matrix):
        raise InputError(
            f'partitions have shape {tuple(levels.shape)}, not levels x {len(matrix)}: '
            'pass what finch returned for these features'
        )
    count = len(matrix)
    labels = torch.arange(count, device=matrix.device)
    for level in levels:
        names, dense = level.unique(return_inverse=True)
        if k <= len(names) <= count:
            labels = dense
            count = len(names)

    while count > k:
        means = _Means(cluster_sums(matrix, labels, count), torch.bincount(labels), metric)
        # Copies merge first, and at once. One at a time, each would look at all the others.
        pairs = means.copies()[: count - k] or _merge_order(means, count - k)
        firsts, seconds = torch.tensor(pairs, device=matrix.device).T
        merged, count = components(firsts, seconds, count)
        labels = merged[labels]
    return labels


class _Candidate(NamedTuple):
    """A cluster's nearest other one when it last looked. Candidates sort by their fields."""

    distance: float
    low: int
    high: int
    owner: int
    own_version: int
    other_version: int


def _merge_order(means: '_Means', count: int) -> list[tuple[int, int]]:
    """The first `count` pairs to merge. A merged cluster keeps the lower number of the two.

    Each cluster queues its nearest among those that existed when it last looked, so the nearest
    pair is queued by whichever of the two looked last. An entry whose other end has since
    changed is still a lower bound, and is renewed only when it comes up.
    """
    versions = [0] * len(means.sizes)

    def candidate(owner: int, other: int, distance: float) -> _Candidate:
        low, high = sorted((owner, other))
        return _Candidate(distance, low, high, owner, versions[owner], versions[other])

    queue = [candidate(owner, *nearest) for owner, nearest in enumerate(means.first_neighbors)]
    heapq.heapify(queue)
    merges: list[tuple[int, int]] = []
    while True:
        _, low, high, owner, own_version, other_version = heapq.heappop(queue)
        other = high if owner == low else low
        if own_version != versions[owner]:
            continue
        if other_version == versions[other]:
            merges.append((low, high))
            if len(merges) == count:
                return merges
            means.merge(low, high)
            versions[low] += 1
            versions[high] += 1
            owner = low
        heapq.heappush(queue, candidate(owner, *means.nearest(owner)))


class _Means:
    """Cluster means that merge. Each step is tiny and waits for the last, so NumPy does them."""

    def __init__(self, sums: Tensor, sizes: Tensor, metric: str) -> None:
        space = Space.of(sums / sizes[:, None], metric)
        neighbors, distances = neighbors_in(space, Ranks())
        self.first_neighbors = list(zip(neighbors.tolist(), distances.tolist(), strict=True))
        self.cosine = metric == 'cosine'
        self.sums = sums.cpu().numpy()
        self.sizes = sizes.cpu().numpy()
        self.points = space.points.cpu().numpy()
        self.is_zero = space.is_zero.cpu().numpy()
        # A float32 copy, centred and scaled, finds the candidates. Its first `alive` rows are
        # the clusters that are left.
        self.centre = median_point(space.points, neighbors).cpu().numpy()
        self.scale = 2.0 if self.cosine else float(np.ptp(self.points)) or 1.0
        self.coarse = ((self.points - self.centre) / self.scale).astype(np.float32)
        self.half_squares = np.square(self.coarse).sum(1) / 2
        self.alive = len(sums)
        self.cluster_at = np.arange(self.alive)
        self.row_of = np.arange(self.alive)

    def copies(self) -> list[tuple[int, int]]:
        """The pairs that merge before any other, in that order: each repeat with its first."""
        are_all_zero = self.is_zero.all()
        return sorted(
            (first, own)
            for own, (first, distance) in enumerate(self.first_neighbors)
            if first < own and (distance == 0 or are_all_zero)
        )

    def merge(self, kept: int, gone: int) -> None:
        self.sums[kept] += self.sums[gone]
        self.sizes[kept] += self.sizes[gone]
        point = self.sums[kept] / self.sizes[kept]
        self.is_zero[kept] = self.cosine and not point.any()
        if self.cosine and point.any():
            point /= np.abs(point).max()
            point /= np.sqrt(np.square(point).sum())
        self.points[kept] = point
        self._place(kept, self.row_of[kept])
        self.alive -= 1
        self._place(self.cluster_at[self.alive], self.row_of[gone])

    def _place(self, cluster: int, row: int) -> None:
        self.cluster_at[row] = cluster
        self.row_of[cluster] = row
        self.coarse[row] = (self.points[cluster] - self.centre) / self.scale
        self.half_squares[row] = np.square(self.coarse[row]).sum() / 2

    def nearest(self, cluster: int) -> tuple[int, float]:
        """The nearest other cluster, and the squared distance to it."""
        row = self.row_of[cluster]
        others = self.cluster_at[: self.alive]
        if self.is_zero[cluster]:
            return int(others[others != cluster].min()), RIGHT_ANGLE
        scores = self.half_squares[: self.alive] - self.coarse[: self.alive] @ self.coarse[row]
        own = float(self.half_squares[row])
        scores[row] = np.inf
        if self.is_zero.any():
            scores[self.is_zero[others]] = RIGHT_ANGLE / self.scale**2 / 2 - own
        least = float(scores.min())
        # The bound of `product_margin`, for float32.
        margin = (self.coarse.shape[1] + 8) * 2.0**-18 * (own + max(least + own, 0)) + 2.0**-100
        candidates = np.sort(others[scores <= least + margin])
        distances = np.square(self.points[candidates] - self.points[cluster]).sum(1)
        distances[self.is_zero[candidates]] = RIGHT_ANGLE
        best = distances.argmin()
        return int(candidates[best]), float(distances[best])
