import torch
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmvi2clr.config.kinds import NotNegative, Positive
from mmvi2clr.models.losses.reduction import mean_of_valid


@MODELS.register_module()
class MILNCE(nn.Module):
    """−log [Σ_P exp(r·p / τ) / (Σ_P exp(r·p / τ) + Σ_N exp(r·n / τ))], in fp32 or better.

    With `each_positive`, the mean of that over the positives taken one at a time, so that an easy
    one cannot stand in for the rest.
    """

    def __init__(
        self,
        temperature: Positive = 0.2,
        loss_weight: NotNegative = 1.0,
        each_positive: bool = False,
    ) -> None:
        super().__init__()
        self.temperature = temperature
        self.loss_weight = loss_weight
        self.each_positive = each_positive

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
                # Not -inf: a row without negatives would then have no finite gradient.
                negative = negative.masked_fill(~is_negative, torch.finfo(dtype).min)
            if not self.each_positive:
                positive = positive.logsumexp(1, keepdim=True)
            losses = (positive.logaddexp(negative.logsumexp(1, keepdim=True)) - positive).mean(1)
            return self.loss_weight * mean_of_valid(losses, valid)
