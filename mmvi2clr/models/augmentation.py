"""Augmentation of whole batches on the training device, drawn per clip and alike over its frames.

Clips are B × 3 × T × H × W floats in 0..255. Nothing here branches on a tensor's value.
"""

import math

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import NotNegative, Positive, Share

Jitter = tuple[NotNegative, NotNegative, NotNegative, NotNegative]
"""The greatest change of brightness, contrast and saturation, as shares, and of hue, in turns."""

_LUMA = (0.299, 0.587, 0.114)
_YIQ = (_LUMA, (0.596, -0.274, -0.322), (0.211, -0.523, 0.312))


def color_basis() -> Tensor:
    """3 × 3 × 3: the RGB matrices that keep the grey, keep the colour, and turn the hue by 90°."""
    to_yiq = torch.tensor(_YIQ, dtype=torch.float64)
    grey = torch.diag(to_yiq.new_tensor([1, 0, 0]))
    turn = to_yiq.new_tensor([[0, 0, 0], [0, 0, -1], [0, 1, 0]])
    return (to_yiq.inverse() @ torch.stack([grey, torch.eye(3) - grey, turn]) @ to_yiq).float()


def chance(clips: Tensor, probability: float) -> Tensor:
    """True for each clip with that probability."""
    return torch.rand(len(clips), device=clips.device) < probability


def per_clip(values: Tensor) -> Tensor:
    return values.view(-1, 1, 1, 1, 1)


@MODELS.register_module()
class ClipColorJitter(nn.Module):
    """Brightness, contrast, saturation, hue and greying, folded into one affine map per clip.

    Args:
        strengths: The greatest change of brightness, contrast, saturation and hue.
        prob: The share of the clips that are jittered.
        grey_prob: The share that is made grey.
    """

    basis: Tensor

    @checked
    def __init__(
        self,
        strengths: Jitter = (0.4, 0.4, 0.4, 0.1),
        prob: Share = 0.8,
        grey_prob: Share = 0.2,
    ) -> None:
        super().__init__()
        self.strengths = strengths
        self.prob = prob
        self.grey_prob = grey_prob
        self.register_buffer('basis', color_basis(), persistent=False)

    def forward(self, clips: Tensor) -> Tensor:
        draws = (2 * torch.rand(4, len(clips), device=clips.device) - 1) * chance(clips, self.prob)
        brightness, contrast, saturation = (1 + draws[i] * self.strengths[i] for i in range(3))
        hue = draws[3] * (2 * math.pi * self.strengths[3])
        colour = saturation * ~chance(clips, self.grey_prob)
        shares = torch.stack([torch.ones_like(hue), colour * hue.cos(), colour * hue.sin()], 1)
        shares = (brightness * contrast)[:, None] * shares
        matrices = shares[:, :, None, None].mul(self.basis).sum(1)
        mean_grey = (clips.mean((2, 3, 4)) * self.basis[0, 0]).sum(1)

        columns = matrices[..., None, None, None].unbind(2)
        offset = per_clip(brightness * (1 - contrast) * mean_grey)
        result = torch.addcmul(offset, columns[0], clips[:, :1])
        result.addcmul_(columns[1], clips[:, 1:2]).addcmul_(columns[2], clips[:, 2:])
        return result.clamp_(0, 255)


@MODELS.register_module()
class ClipBlur(nn.Module):
    """Gaussian blur of square clips, as a product with one banded matrix on either side.

    Args:
        prob: The share of the clips that are blurred.
        sigma: The least and the greatest standard deviation, in pixels.
    """

    @checked
    def __init__(self, prob: Share = 0.5, sigma: tuple[Positive, Positive] = (0.1, 2.0)) -> None:
        super().__init__()
        self.prob = prob
        self.sigma = sigma

    def forward(self, clips: Tensor) -> Tensor:
        count = len(clips)
        size = clips.shape[-1]
        sigmas = torch.empty(count, device=clips.device).uniform_(*self.sigma)
        sigmas = sigmas.where(chance(clips, self.prob), 1e-3)
        pixels = torch.arange(size, device=clips.device)
        kernels = (-0.5 * ((pixels[:, None] - pixels) / sigmas[:, None, None]) ** 2).softmax(2)
        # Tails too small to matter would be denormal numbers, which are very slow on a CPU.
        kernels = kernels.masked_fill(kernels < 1e-6, 0)
        across = clips.reshape(count, -1, size) @ kernels.mT
        return (kernels[:, None] @ across.view(count, -1, size, size)).view(clips.shape)


@MODELS.register_module()
class ClipFlip(nn.Module):
    """Mirrors clips from left to right.

    Args:
        prob: The share of the clips that are mirrored.
    """

    @checked
    def __init__(self, prob: Share = 0.5) -> None:
        super().__init__()
        self.prob = prob

    def forward(self, clips: Tensor) -> Tensor:
        return clips.flip(4).where(per_clip(chance(clips, self.prob)), clips)


def motion_view(clips: Tensor, background: Tensor, swapped: Tensor | None, views: int) -> Tensor:
    """What moves in each normalised clip, over `background` times a still: its mean over time.

    A `swapped` clip gets another video's still. Each video has `views` clips, side by side.
    """
    own = clips.mean(2, keepdim=True)
    still = own if swapped is None else own.roll(views, 0).where(per_clip(swapped), own)
    return clips + (background * still - own)
