import math

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmvi2clr.losses.reduction import mean_of_valid


@MODELS.register_module()
class MILNCE(nn.Module):
    """−log [Σ_P exp(r·p / τ) / (Σ_P exp(r·p / τ) + Σ_N exp(r·n / τ))], in fp32 or better."""

    def __init__(self, temperature: float = 0.2, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.temperature = temperature
        self.loss_weight = loss_weight

    def forward(
        self,
        embeddings: Tensor,
        positives: Tensor,
        negatives: Tensor,
        is_negative: Tensor | None = None,
        valid: Tensor | None = None,
    ) -> Tensor:
        """Shapes: embeddings B × D, positives B × P × D, negatives M × D, all of unit length.

        The batch shares the negatives; `is_negative` (B × M) says which count for which row.
        """
        dtype = torch.promote_types(embeddings.dtype, torch.float32)
        with torch.autocast(embeddings.device.type, enabled=False):
            scaled = embeddings.to(dtype) / self.temperature
            positive = (scaled[:, None] * positives.to(dtype)).sum(2)
            negative = scaled @ negatives.to(dtype).T
            if is_negative is not None:
                negative = negative.masked_fill(~is_negative, -math.inf)
            losses = torch.cat([positive, negative], 1).logsumexp(1) - positive.logsumexp(1)
            return self.loss_weight * mean_of_valid(losses, valid)
