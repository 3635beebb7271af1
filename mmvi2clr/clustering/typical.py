"""How well each point stands for its cluster."""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def typicality(features: Tensor, labels: Tensor) -> Tensor:
    """Each unit row's cosine similarity to the mean of its cluster."""
    sums = features.new_zeros(int(labels.max()) + 1, features.shape[1])
    centers = normalize(sums.index_add_(0, labels, features))
    return torch.einsum('nd,nd->n', features, centers[labels])


def ranked_members(labels: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """All rows, cluster by cluster with the highest score first, and where each cluster starts.

    Cluster c is `rows[starts[c]:starts[c + 1]]`.
    """
    by_score = scores.argsort(descending=True, stable=True)
    rows = by_score[labels[by_score].argsort(stable=True)]
    return rows, torch.cat([labels.new_zeros(1), labels.bincount().cumsum(0)])
