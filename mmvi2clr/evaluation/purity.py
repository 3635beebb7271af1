"""How often a cluster links videos of one class."""

import torch
from torch import Tensor


def link_purity(clusters: Tensor, labels: Tensor, groups: Tensor) -> float | None:
    """Of the videos whose cluster holds other groups, the mean share of those mates that have the
    video's class. None if no cluster does."""

    def alike(*columns: Tensor) -> Tensor:
        _, kind, counts = torch.stack(columns, 1).unique(
            dim=0, return_inverse=True, return_counts=True
        )
        return counts[kind]

    links = alike(clusters) - alike(clusters, groups)
    right = alike(clusters, labels) - alike(clusters, labels, groups)
    return 100 * float((right / links)[links > 0].mean()) if links.any() else None
