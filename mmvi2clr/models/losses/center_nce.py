import math

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmvi2clr.config.kinds import Count, NotNegative
from mmvi2clr.models.losses.reduction import mean_of_valid


@MODELS.register_module()
class CenterNCE(nn.Module):
    """−log [exp(r·c_own / φ_own) / Σ_j exp(r·c_j / φ_j)], in fp32 or better.

    With `max_centers`, and more centres than that, the sum over the other centres is
    estimated from that many drawn at random.
    """

    def __init__(self, loss_weight: NotNegative = 1.0, max_centers: Count | None = None) -> None:
        super().__init__()
        self.loss_weight = loss_weight
        self.max_centers = max_centers

    def forward(
        self,
        embeddings: Tensor,
        centers: Tensor,
        concentration: Tensor,
        labels: Tensor,
        valid: Tensor | None = None,
        max_centers: int | None = None,
    ) -> Tensor:
        """Unit embeddings B × D and centers K × D; concentration K; labels and valid B."""
        max_centers = self.max_centers or max_centers
        dtype = torch.promote_types(embeddings.dtype, torch.float32)
        with torch.autocast(embeddings.device.type, enabled=False):
            embeddings, centers = embeddings.to(dtype), centers.to(dtype)
            if max_centers is None or len(centers) <= max_centers:
                logits = embeddings @ centers.T / concentration
                losses = nn.functional.cross_entropy(logits, labels, reduction='none')
            else:
                drawn = torch.randint(len(centers), (max_centers,), device=centers.device)
                own = (embeddings * centers[labels]).sum(1) / concentration[labels]
                others = embeddings @ centers[drawn].T / concentration[drawn]
                others = others + math.log(len(centers) / max_centers)
                others = others.masked_fill(drawn == labels[:, None], -math.inf)
                losses = torch.cat([own[:, None], others], 1).logsumexp(1) - own
            return self.loss_weight * mean_of_valid(losses, valid)
