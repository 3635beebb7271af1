"""Each point's first neighbour."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from mmvi2clr.clustering.ranks import Ranks
from mmvi2clr.clustering.search import search
from mmvi2clr.clustering.space import (
    RIGHT_ANGLE,
    Space,
    as_features,
    median_point,
    pair_distances,
    row_spans,
    sum_rows_,
)


def first_neighbors(
    features: Tensor | ArrayLike, metric: str = 'cosine', *, distributed: bool = False
) -> Tensor:
    """The index of each row's nearest other row, exactly; the lowest index wins a tie.

    Args:
        features: N x D. A single row is its own neighbour.
        metric: 'cosine' or 'euclidean'. A zero vector has cosine 0 with every row.
        distributed: Share the search over the default process group. Every rank must make this
            call with the same features, on the same kind of device.

    Returns:
        N int64 indices, on the device of `features`.

    Raises:
        InputError: The features are not a finite matrix or differ among the ranks, or the
            metric is unknown.

    Example:
        >>> first_neighbors([[0.0], [1.0], [3.0]], 'euclidean')
        tensor([1, 0, 1])
    """
    space = Space.of(as_features(features, metric), metric)
    return neighbors_in(space, Ranks.of(space.points, distributed))[0]


def neighbors_in(space: Space, ranks: Ranks) -> tuple[Tensor, Tensor]:
    """First neighbours, and the squared distances to them."""
    points = space.points
    everyone = torch.arange(len(points), device=points.device)
    if len(points) < 2:
        return everyone, points.new_zeros(len(points))
    ids, originals = _sort_and_find_copies(points, everyone[~space.is_zero])
    repeated = ids != originals
    nearest = search(points, ids[~repeated], ranks)
    neighbors = nearest.indices
    distances = nearest.distances

    # Identical rows would all tie, so only the first of them was searched for.
    copies = ids[repeated]
    originals = originals[repeated]
    neighbors[copies] = originals
    neighbors.scatter_reduce_(0, originals, copies, 'amin', include_self=False)
    distances.index_fill_(0, torch.cat([copies, originals]), 0)

    # A zero vector is at a right angle to every point, so no neighbour is farther than that.
    if space.is_zero.any():
        first_zero = everyone[space.is_zero][0]
        tied = (distances == RIGHT_ANGLE) & (neighbors > first_zero)
        neighbors = torch.where((distances > RIGHT_ANGLE) | tied, first_zero, neighbors)
        lowest_other = torch.where(everyone == 0, 1, 0)
        neighbors = torch.where(space.is_zero, lowest_other, neighbors)
        distances.clamp_(max=RIGHT_ANGLE)
    return neighbors, distances


def _sort_and_find_copies(points: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
    """`ids` sorted along a fixed direction, and for each the first row identical to it.

    The order brings identical rows and tight clumps together. It is the same on every rank.
    """
    if not len(ids):
        return ids, ids
    generator = torch.Generator().manual_seed(0)
    direction = torch.rand(points.shape[1], generator=generator, dtype=torch.float64) - 0.5
    direction = direction.to(points.device)
    centre = median_point(points, ids)
    heights = points.new_empty(len(points))
    for span in row_spans(len(points), points):
        heights[span] = sum_rows_((points[span] - centre).mul_(direction))
    # Adding zero turns -0.0 into 0.0.
    heights, order = (heights[ids] + 0.0).sort(stable=True)
    ids = ids[order]
    firsts = ids[torch.searchsorted(heights, heights)]
    suspects = (firsts != ids).nonzero()[:, 0]
    different = suspects[pair_distances(points, ids[suspects], points, firsts[suspects]) > 0]
    firsts[different] = ids[different]
    return ids, firsts
