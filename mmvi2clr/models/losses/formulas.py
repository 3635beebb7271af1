"""The paper's two losses as pure functions. They compute in fp32 or better, under autocast too."""

import math

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy


def center_nce(
    embeddings: Tensor,
    centers: Tensor,
    concentration: Tensor,
    labels: Tensor,
    valid: Tensor | None = None,
    max_centers: int | None = None,
) -> Tensor:
    """The mean of −log [exp(r·c_own / φ_own) / Σ_j exp(r·c_j / φ_j)].

    Args:
        embeddings: B × D, of unit length.
        centers: K × D, of unit length.
        concentration: K, each cluster's φ.
        labels: B, each row's cluster.
        valid: B, the rows that count. By default all do.
        max_centers: With more centres than this, their sum is estimated from a random sample.

    Example:
        >>> rows = torch.eye(2)
        >>> center_nce(rows, rows, torch.ones(2), torch.tensor([0, 1]))
        tensor(0.3133)
    """
    dtype = torch.promote_types(embeddings.dtype, torch.float32)
    with torch.autocast(embeddings.device.type, enabled=False):
        embeddings = embeddings.to(dtype)
        centers = centers.to(dtype)
        if max_centers is None or len(centers) <= max_centers:
            logits = embeddings @ centers.T / concentration
            losses = cross_entropy(logits, labels, reduction='none')
        else:
            drawn = torch.randint(len(centers), (max_centers,), device=centers.device)
            own = (embeddings * centers[labels]).sum(1) / concentration[labels]
            others = embeddings @ centers[drawn].T / concentration[drawn]
            others = others + math.log(len(centers) / max_centers)
            others = others.masked_fill(drawn == labels[:, None], -math.inf)
            losses = torch.cat([own[:, None], others], 1).logsumexp(1) - own
        return _mean_of_valid(losses, valid)


def mil_nce(
    embeddings: Tensor,
    positives: Tensor,
    negatives: Tensor,
    is_negative: Tensor | None = None,
    valid: Tensor | None = None,
    temperature: float = 0.2,
    each_positive: bool = False,
) -> Tensor:
    """The mean of −log [Σ_P exp(r·p / τ) / (Σ_P exp(r·p / τ) + Σ_N exp(r·n / τ))].

    Args:
        embeddings: B × D, of unit length, like the next two.
        positives: B × P × D.
        negatives: M × D, shared by the batch.
        is_negative: B × M, which negatives count for which row. By default all do.
        valid: B, the rows that count. By default all do.
        temperature: τ.
        each_positive: Takes the positives one at a time, and averages those losses.

    Example:
        >>> rows = torch.eye(2)
        >>> mil_nce(rows[:1], positives=rows[None, :1], negatives=rows[1:], temperature=1)
        tensor(0.3133)
    """
    dtype = torch.promote_types(embeddings.dtype, torch.float32)
    with torch.autocast(embeddings.device.type, enabled=False):
        scaled = embeddings.to(dtype) / temperature
        positive = (scaled[:, None] * positives.to(dtype)).sum(2)
        negative = scaled @ negatives.to(dtype).T
        if is_negative is not None:
            # Not -inf: a row without negatives would then have no finite gradient.
            negative = negative.masked_fill(~is_negative, torch.finfo(dtype).min)
        if not each_positive:
            positive = positive.logsumexp(1, keepdim=True)
        losses = positive.logaddexp(negative.logsumexp(1, keepdim=True)) - positive
        return _mean_of_valid(losses.mean(1), valid)


def _mean_of_valid(losses: Tensor, valid: Tensor | None) -> Tensor:
    """The mean over the valid rows, or 0 if there are none, without asking the host how many."""
    if valid is None:
        return losses.mean()
    return losses.where(valid, 0).sum() / valid.sum().clamp(min=1)
