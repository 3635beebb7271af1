"""FINCH (Sarfraz, Sharma and Stiefelhagen, CVPR 2019)."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from mmvi2clr.clustering.links import components, longest_link, short_links
from mmvi2clr.clustering.neighbors import neighbors_in
from mmvi2clr.clustering.ranks import Ranks
from mmvi2clr.clustering.space import Space, as_features, cluster_sums
from mmvi2clr.utils.errors import InputError


def finch(
    features: Tensor | ArrayLike, metric: str = 'cosine', *, distributed: bool = False
) -> Tensor:
    """FINCH's hierarchy of partitions (Sarfraz, Sharma and Stiefelhagen, CVPR 2019).

    Each point is linked to its nearest neighbour, and the connected components are the first level.
    Each further level does the same with the means of the level before.

    Args:
        features: N x D.
        metric: 'cosine' or 'euclidean'.
        distributed: Share the search among the ranks, which must all make this call with the same
            features.

    Returns:
        Levels x N int64 labels on the device of `features`, finest level first. There is always
        a first level. Clusters are numbered from 0 in the order of their first members.

    Raises:
        InputError: As `first_neighbors` does.

    Example:
        >>> finch([[0.0], [1.0], [10.0], [11.0]], 'euclidean')
        tensor([[0, 0, 1, 1]])
    """
    sums = as_features(features, metric)
    space = Space.of(sums, metric)
    ranks = Ranks.of(space.points, distributed)
    everyone = torch.arange(len(sums), device=sums.device)
    if len(sums) < 2:
        return everyone[None]
    # Squared distances are proportional to cosine distances, and the square of Euclidean ones.
    doubling = 2 if metric == 'cosine' else 4

    neighbors, distances = neighbors_in(space, ranks)
    cut = longest_link(space, neighbors, distances, doubling)
    del space  # The largest array of all, and the sums need as much again.
    merged, count = components(everyone, neighbors, len(sums))
    levels = [merged]
    while count > 2:  # Two clusters can only stay two or become one.
        sums = cluster_sums(sums, merged, count)
        space = Space.of(sums / torch.bincount(levels[-1])[:, None], metric)
        links = short_links(space, *neighbors_in(space, ranks), doubling, cut)
        merged, count = components(*links, count)
        if count == 1 or count == len(sums):  # All merged, or none did.
            break
        levels.append(merged[levels[-1]])
    return torch.stack(levels)


def level_of(partitions: Tensor, level: int) -> Tensor:
    """The N labels of one level (0 is the finest), or of the coarsest if there are too few.

    Args:
        partitions: Levels x N, from `finch`.
        level: 0 or more.

    Example:
        >>> level_of(torch.tensor([[0, 1, 2], [0, 0, 1]]), 5)
        tensor([0, 0, 1])
    """
    if level < 0:
        raise InputError(f'level {level} is negative: use 0 for the finest partition, or more')
    return partitions[min(level, len(partitions) - 1)]
