"""Narrower rows for the search for neighbours, which costs N² × width."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

_WIDEST = 256


def reduce_with_pca(features: Tensor) -> Tensor:
    """Unit rows along the first 256 principal directions. Narrower rows stay as they are."""
    if features.shape[1] <= _WIDEST:
        return features
    directions = torch.linalg.eigh((features.T @ features).double()).eigenvectors[:, -_WIDEST:]
    return normalize(features @ directions.float())
