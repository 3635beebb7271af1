"""Joining the two streams' rows."""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def concat_weighted(video: Tensor, image: Tensor, video_share: float) -> Tensor:
    """Unit rows whose dot product is the streams' cosine similarities, weighted by their shares."""
    video = normalize(video) * video_share**0.5
    image = normalize(image) * (1 - video_share) ** 0.5
    return normalize(torch.cat([video, image], 1))
