"""k-means by Lloyd's algorithm, the paper's alternative to FINCH."""

import math

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from mmvi2clr.clustering.search import Nearest
from mmvi2clr.clustering.space import Space, as_features, check_cluster_count, cluster_sums, spans
from mmvi2clr.utils.errors import InputError

_SEEDING_ROUNDS = 64
_CENTRES_AT_ONCE = 2048


def kmeans(
    features: Tensor | ArrayLike,
    k: int,
    metric: str = 'cosine',
    *,
    seed: int = 0,
    iterations: int = 20,
) -> Tensor:
    """Exactly `k` clusters, none empty. Under the cosine metric the centres are unit vectors.

    It stops when no label changes, or after `iterations` updates of the centres. The global
    random state is neither used nor changed.

    Args:
        features: N x D.
        k: The number of clusters, from 1 to N.
        metric: 'cosine' or 'euclidean'.
        seed: For the k-means++ draw of the first centres.
        iterations: The most updates of the centres.

    Returns:
        N int64 labels from 0 to k - 1, on the device of `features`.

    Raises:
        InputError: As `first_neighbors`; or `k` is not in 1..N, or `iterations` is not positive.

    Example:
        >>> kmeans([[0.0], [1.0], [10.0], [11.0]], 2, 'euclidean').bincount()
        tensor([2, 2])
    """
    points = Space.of(as_features(features, metric), metric).points
    check_cluster_count(k, len(points))
    if iterations < 1:
        raise InputError(f'iterations={iterations} would leave k-means at its seeds: use 1 or more')
    everyone = torch.arange(len(points), device=points.device)
    labels = _fill_empty_clusters(_assign_to_seeds(points, k, seed), k)
    for _ in range(iterations):
        means = cluster_sums(points, labels, k) / torch.bincount(labels)[:, None]
        centres = Space.of(means, metric).points
        nearest = Nearest(points)
        for span in spans(k, _CENTRES_AT_ONCE):
            nearest.offer(everyone, centres, everyone[span])
        before = labels
        labels = _fill_empty_clusters(nearest, k)
        if torch.equal(before, labels):
            break
    return labels


def _assign_to_seeds(points: Tensor, k: int, seed: int) -> Nearest:
    """Each point's nearest k-means++ seed. For a large `k`, seeds are drawn several at a time."""
    generator = torch.Generator().manual_seed(seed)
    everyone = torch.arange(len(points), device=points.device)
    centres = points.new_zeros(k, points.shape[1])
    nearest = Nearest(points)
    for span in spans(k, math.ceil(k / _SEEDING_ROUNDS)):
        weights = nearest.distances if span.start else torch.ones_like(nearest.distances)
        # The winners of a race between exponential clocks are a weighted sample.
        clocks = torch.empty(len(points), dtype=torch.float64).exponential_(generator=generator)
        order = (weights / clocks.to(points.device)).argsort(descending=True, stable=True)
        centres[span] = points[order[: span.stop - span.start]]
        nearest.offer(everyone, centres, everyone[span])
    return nearest


def _fill_empty_clusters(nearest: Nearest, k: int) -> Tensor:
    """Labels in which each empty cluster has taken one of the points farthest from a centre."""
    labels = nearest.indices
    empty = (torch.bincount(labels, minlength=k) == 0).nonzero()[:, 0]
    if len(empty):
        order = nearest.distances.argsort(descending=True, stable=True)
        places = torch.arange(len(order), device=order.device)
        # Every cluster keeps its nearest member.
        keepers = order.new_zeros(k).scatter_reduce_(0, labels[order], places, 'amax')
        can_move = order[places != keepers[labels[order]]]
        labels[can_move[: len(empty)]] = empty
    return labels
