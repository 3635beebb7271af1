"""FINCH's links between first neighbours, their lengths and their connected components.

Lengths are squared distances in a `Space`. `doubling` is the factor by which one grows when the
metric's own distance is doubled.
"""

import numpy as np
import torch
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from mmvi2clr.clustering.search import product_margin
from mmvi2clr.clustering.space import Space, spans


def link_lengths(neighbors: Tensor, distances: Tensor, doubling: float) -> Tensor:
    """The length of each point's link to its first neighbour."""
    mutual = neighbors[neighbors] == torch.arange(len(neighbors), device=neighbors.device)
    return torch.where(mutual, doubling * distances, distances)


def longest_link(space: Space, neighbors: Tensor, distances: Tensor, doubling: float) -> float:
    """The longest link, counting those between points that share a neighbour (their hub)."""
    longest = float(link_lengths(neighbors, distances, doubling).max())
    # Two such points are no farther apart than the way through the hub. A copy of the hub, or a
    # zero vector, has no link longer than one already counted.
    radii = distances.sqrt()
    widest = torch.zeros_like(radii).scatter_reduce_(0, neighbors, radii, 'amax')
    may_matter = (radii + widest[neighbors]) ** 2 * (1 + 1e-9) > longest
    may_matter &= (distances > 0) & ~space.is_zero
    members = may_matter.nonzero()[:, 0]
    hubs, order = neighbors[members].sort(stable=True)
    members = members[order]
    ends = torch.searchsorted(hubs, hubs, right=True).cpu()

    points = space.points

    def offsets_from_hubs(span: slice) -> Tensor:
        return points.index_select(0, members[span]).sub_(points.index_select(0, hubs[span]))

    height, length = (2048, 8192) if points.is_cuda else (128, 2048)
    # No member is farther from its hub than `longest`, which therefore bounds the products.
    margin = product_margin(points.shape[1]) * longest
    for rows in spans(len(members), height):
        for later in spans(int(ends[rows.stop - 1]) - rows.start, length):
            columns = slice(rows.start + later.start, rows.start + later.stop)
            left = offsets_from_hubs(rows)
            right = offsets_from_hubs(columns)
            lengths = torch.addmm(distances[members[columns]], left, right.T, alpha=-2)
            lengths.add_(distances[members[rows], None])
            lengths.masked_fill_(hubs[rows, None] != hubs[columns], -torch.inf)
            top = float(lengths.max())
            if top + margin >= longest:
                one, other = (lengths >= top - 2 * margin).nonzero(as_tuple=True)
                exact = space.distances(members[rows][one], members[columns][other])
                longest = max(longest, float(exact.max()))
    return longest


def short_links(
    space: Space, neighbors: Tensor, distances: Tensor, doubling: float, cut: float
) -> tuple[Tensor, Tensor]:
    """The ends of enough links to connect what all links no longer than `cut` connect."""
    everyone = torch.arange(len(neighbors), device=neighbors.device)
    kept = link_lengths(neighbors, distances, doubling) <= cut
    # Points that share a hub are no nearer to each other than to it. Their link adds something
    # only if one of them, the hub's own neighbour, lost its link to the hub by the doubling.
    siblings = everyone[kept & ~kept[neighbors]]
    partners = neighbors[neighbors[siblings]]
    share_hub = neighbors[partners] == neighbors[siblings]
    bridged = share_hub & (space.distances(siblings, partners) <= cut)
    return (
        torch.cat([everyone[kept], siblings[bridged]]),
        torch.cat([neighbors[kept], partners[bridged]]),
    )


def components(starts: Tensor, ends: Tensor, count: int) -> tuple[Tensor, int]:
    """Labels for `count` linked points, numbered by first appearance, and how many there are."""
    pairs = (starts.cpu().numpy(), ends.cpu().numpy())
    graph = coo_matrix((np.ones(len(starts)), pairs), shape=(count, count))
    clusters, labels = connected_components(graph, directed=False)
    return torch.from_numpy(labels).to(starts.device, torch.int64), int(clusters)
