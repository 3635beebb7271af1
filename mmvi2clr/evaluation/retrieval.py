"""Nearest-neighbour retrieval on backbone features."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

_QUERIES_AT_ONCE = 1024


def standardize(features: Tensor, reference: Tensor) -> Tensor:
    """Zero mean and unit variance by the statistics of `reference`; a constant feature stays 0."""
    mean, deviation = mean_and_deviation(reference)
    return (features - mean) / deviation


def mean_and_deviation(features: Tensor) -> tuple[Tensor, Tensor]:
    if not features.shape[1]:
        return features[0], features[0]
    deviation, mean = torch.std_mean(features, 0, correction=0)
    return mean, deviation.where(deviation > 0, 1)


def nearest(
    queries: Tensor, gallery: Tensor, k: int, groups: tuple[Tensor, Tensor] | None = None
) -> Tensor:
    """Q × k gallery rows by falling cosine similarity; fewer columns if the gallery is smaller.

    With `groups` (of the queries, of the gallery), rows of a query's own group are never
    returned, and -1 fills what is left.
    """
    queries, gallery = normalize(queries), normalize(gallery)
    found = []
    for rows in torch.arange(len(queries), device=queries.device).split(_QUERIES_AT_ONCE):
        similarity = queries[rows] @ gallery.T
        if groups is not None:
            similarity.masked_fill_(groups[0][rows, None] == groups[1], -torch.inf)
        best = similarity.topk(min(k, len(gallery)))
        found.append(best.indices.where(best.values > -torch.inf, -1))
    return torch.cat(found)
