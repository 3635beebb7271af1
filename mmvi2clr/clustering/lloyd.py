"""k-means by Lloyd's algorithm, the paper's alternative to FINCH."""

import math

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from mmvi2clr.utils.errors import InputError

from .search import Nearest
from .space import Space, check_cluster_count, checked, cluster_sums, spans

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

    Returns:
        N int64 labels from 0 to k - 1, on the device of `features`.

    Raises:
        InputError: As `first_neighbors`; or `k` is not in 1..N, or `iterations` is not positive.
    """
    points = Space.of(checked(features, metric), metric).points
    check_cluster_count(k, len(points))
    if iterations < 1:
        raise InputError(f'iterations={iterations} would leave k-means at its seeds: use 1 or more')
    everyone = torch.arange(len(points), device=points.device)
    labels = _without_empty(_seeded(points, k, seed), k)
    for _ in range(iterations):
        means = cluster_sums(points, labels, k) / torch.bincount(labels)[:, None]
        centres = Space.of(means, metric).points
        nearest = Nearest(points)
        for span in spans(k, _CENTRES_AT_ONCE):
            nearest.offer(everyone, centres, everyone[span])
        before, labels = labels, _without_empty(nearest, k)
        if torch.equal(before, labels):
            break
    return labels


def _seeded(points: Tensor, k: int, seed: int) -> Nearest:
    """Each point's nearest k-means++ seed. For a large `k`, seeds are drawn several at a time."""
    generator = torch.Generator().manual_seed(seed)
    everyone = torch.arange(len(points), device=points.device)
    centres, nearest = points.new_zeros(k, points.shape[1]), Nearest(points)
    for span in spans(k, math.ceil(k / _SEEDING_ROUNDS)):
        weights = nearest.distances if span.start else torch.ones_like(nearest.distances)
        # The winners of a race between exponential clocks are a weighted sample.
        clocks = torch.empty(len(points), dtype=torch.float64).exponential_(generator=generator)
        order = (weights / clocks.to(points.device)).argsort(descending=True, stable=True)
        centres[span] = points[order[: span.stop - span.start]]
        nearest.offer(everyone, centres, everyone[span])
    return nearest


def _without_empty(nearest: Nearest, k: int) -> Tensor:
    """Labels in which each empty cluster has taken one of the points farthest from a centre."""
    labels = nearest.indices
    empty = (torch.bincount(labels, minlength=k) == 0).nonzero()[:, 0]
    if len(empty):
        order = nearest.distances.argsort(descending=True, stable=True)
        places = torch.arange(len(order), device=order.device)
        # Every cluster keeps its nearest member.
        keepers = order.new_zeros(k).scatter_reduce_(0, labels[order], places, 'amax')
        labels[order[places != keepers[labels[order]]][: len(empty)]] = empty
    return labels
