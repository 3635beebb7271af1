import torch
from torch import Tensor
from torch.nn.functional import normalize


def side_by_side(video: Tensor, image: Tensor, video_share: float) -> Tensor:
    """Unit rows whose dot product is the streams' cosine similarities, weighted by their shares."""
    video, image = normalize(video) * video_share**0.5, normalize(image) * (1 - video_share) ** 0.5
    return normalize(torch.cat([video, image], 1))
