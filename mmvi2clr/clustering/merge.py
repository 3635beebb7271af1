"""Exactly k clusters from a FINCH hierarchy."""

import heapq

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from mmvi2clr.utils.errors import InputError

from .links import components
from .neighbors import neighbors_in
from .sharing import Ranks
from .space import RIGHT_ANGLE, Space, as_tensor, check_cluster_count, checked, cluster_sums, middle


def merge_to_k(
    features: Tensor | ArrayLike, partitions: Tensor | ArrayLike, k: int, metric: str = 'cosine'
) -> Tensor:
    """Merges the two clusters with the nearest means, again and again, until `k` are left.

    It starts from the coarsest of `partitions` (levels x N) that has at least `k` clusters, or
    from single points if none has.

    Returns:
        N int64 labels from 0 to k - 1, on the device of `features`.

    Raises:
        InputError: As `first_neighbors`; or `k` is not in 1..N, or the shapes disagree.
    """
    matrix = checked(features, metric)
    check_cluster_count(k, len(matrix))
    levels = as_tensor(partitions).to(matrix.device)
    if levels.ndim != 2 or levels.shape[1] != len(matrix):
        raise InputError(
            f'partitions have shape {tuple(levels.shape)}, not levels x {len(matrix)}: '
            'pass what finch returned for these features'
        )
    labels, count = torch.arange(len(matrix), device=matrix.device), len(matrix)
    for level in levels:
        names, dense = level.unique(return_inverse=True)
        if k <= len(names) <= count:
            labels, count = dense, len(names)
    if count == k:
        return labels
    means = _Means(cluster_sums(matrix, labels, count), torch.bincount(labels), metric)
    if copies := means.copies()[: count - k]:
        # One at a time, each of these merges would look at all the other copies.
        firsts, repeats = torch.tensor(copies, device=matrix.device).T
        merged, count = components(firsts, repeats, count)
        labels = merged[labels]
        if count == k:
            return labels
        means = _Means(cluster_sums(matrix, labels, count), torch.bincount(labels), metric)
    pairs = torch.tensor(_merges(means, count - k), device=matrix.device)
    return components(pairs[:, 0], pairs[:, 1], count)[0][labels]


def _merges(means: '_Means', count: int) -> list[tuple[int, int]]:
    """The first `count` pairs to merge. A merged cluster keeps the lower number of the two.

    Each cluster queues its nearest among those that existed when it last looked, so the nearest
    pair is queued by whichever of the two looked last. An entry whose other end has since
    changed is still a lower bound, and is renewed only when it comes up.
    """
    versions = [0] * len(means.sizes)

    def entry(owner: int, other: int, distance: float) -> tuple[float, int, int, int, int, int]:
        low, high = sorted((owner, other))
        return distance, low, high, owner, versions[owner], versions[other]

    queue = [entry(owner, *nearest) for owner, nearest in enumerate(means.first_neighbors)]
    heapq.heapify(queue)
    merges: list[tuple[int, int]] = []
    while True:
        _, low, high, owner, own_version, other_version = heapq.heappop(queue)
        if own_version != versions[owner]:
            continue
        if other_version == versions[low + high - owner]:
            merges.append((low, high))
            if len(merges) == count:
                return merges
            means.merge(low, high)
            versions[low] += 1
            versions[high] += 1
            owner = low
        heapq.heappush(queue, entry(owner, *means.nearest(owner)))


class _Means:
    """Cluster means that merge. Each step is tiny and waits for the last, so NumPy does them."""

    def __init__(self, sums: Tensor, sizes: Tensor, metric: str) -> None:
        space = Space.of(sums / sizes[:, None], metric)
        neighbors, distances = neighbors_in(space, Ranks())
        self.first_neighbors = list(zip(neighbors.tolist(), distances.tolist(), strict=True))
        self.cosine = metric == 'cosine'
        self.sums, self.sizes = sums.cpu().numpy(), sizes.cpu().numpy()
        self.points, self.is_zero = space.points.cpu().numpy(), space.is_zero.cpu().numpy()
        # A float32 copy, centred and scaled, finds the candidates. Its first `alive` rows are
        # the clusters that are left.
        self.centre = middle(space.points, neighbors).cpu().numpy()
        self.scale = 2.0 if self.cosine else float(np.ptp(self.points)) or 1.0
        self.coarse = ((self.points - self.centre) / self.scale).astype(np.float32)
        self.half_squares = np.square(self.coarse).sum(1) / 2
        self.alive = len(sums)
        self.cluster_at, self.row_of = np.arange(self.alive), np.arange(self.alive)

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
        self.cluster_at[row], self.row_of[cluster] = cluster, row
        self.coarse[row] = (self.points[cluster] - self.centre) / self.scale
        self.half_squares[row] = np.square(self.coarse[row]).sum() / 2

    def nearest(self, cluster: int) -> tuple[int, float]:
        """The nearest other cluster, and the squared distance to it."""
        row, others = self.row_of[cluster], self.cluster_at[: self.alive]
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
