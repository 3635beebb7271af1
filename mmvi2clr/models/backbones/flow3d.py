from collections.abc import Sequence

import torch
from mmengine.registry import MODELS
from torch import Tensor

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Count
from mmvi2clr.models.backbones.plain3d import Plain3D
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.motion import gradients, solve_flow

_STRIDE = 3  # pixels from one window to the next
_FLAT = 0.006  # a squared gradient of normalised pixels: about 4.5 grey levels a pixel
_CAMERA_SHARE = 0.8
_SLOWEST = 0.05  # pixels a frame; slower clips are not scaled up any further


@MODELS.register_module()
class Flow3D(Plain3D):
    """Four convolutions on a clip's optical flow and moving edges, which it measures itself.

    It sees no colour and nothing that stands still, so it cannot learn backgrounds, and learns
    actions from a few hundred videos. It maps normalised clips of B × 3 × T × H × W to
    B × channels[-1] × T/4 × H/24 × W/24. Things should move a few pixels a frame at most.

    Args:
        channels: The width of each of the four stages.
        frozen_stages: As in MMAction2: -1 freezes none, 0 the first stage, 1 the first two.
    """

    in_channels = 5
    kernels = ((3, 3, 3), (3, 3, 3), (3, 3, 3), (1, 1, 1))
    strides = ((1, 2, 2), (2, 2, 2), (2, 2, 2), (1, 1, 1))

    @checked
    def __init__(
        self, channels: Sequence[Count] = (32, 64, 128, 320), frozen_stages: int = -1
    ) -> None:
        super().__init__(channels, frozen_stages)

    def forward(self, clips: Tensor) -> Tensor:
        if int(clips.shape[2]) < 2:
            raise InputError('Flow3D measures motion, so it needs a clip_len of 2 or more.')
        with torch.autocast(clips.device.type, enabled=False):
            motion = describe_motion(clips.detach().float())
        return super().forward(motion.to(clips.dtype))


def describe_motion(clips: Tensor) -> Tensor:
    """B × 5 × (T - 1) × H/3 × W/3: the flow right and down, how much changes, and two numbers for
    the direction of the edges that change."""
    grey = (clips[:, 0] + clips[:, 1] + clips[:, 2]) / 3
    change = grey[:, 1:] - grey[:, :-1]
    across, down = gradients((grey[:, 1:] + grey[:, :-1]) / 2)
    rows = _windows(int(grey.shape[2]), grey.device)
    columns = _windows(int(grey.shape[3]), grey.device)

    def average(values: Tensor) -> Tensor:
        along_rows = (values @ columns).transpose(2, 3)
        return (along_rows @ rows).transpose(2, 3)

    flow = torch.stack(solve_flow(across, down, change, average, _FLAT), 1)
    # The mean is mostly the camera's. A little stays, so that a pan alone can still be seen.
    flow = flow - _CAMERA_SHARE * flow.mean((3, 4), keepdim=True)
    # An action looks the same near or far, and fast or slow.
    speed = flow.square().mean((1, 2, 3, 4), keepdim=True).sqrt()
    flow = 3 * torch.tanh(flow / (3 * speed + _SLOWEST))

    energy = average(change * change)
    moving = energy / (energy + 4 * _FLAT)
    contrast = average(across * across + down * down) + _FLAT
    upright = 2 * average(across * across - down * down) / contrast
    slanted = 4 * average(across * down) / contrast
    edges = torch.stack([moving, moving * upright, moving * slanted], 1)
    return torch.cat([flow, edges], 1)


def _windows(pixels: int, device: torch.device) -> Tensor:
    """A Gaussian window in each column. A product with it is much faster than `avg_pool2d`."""
    centers = torch.arange(0, pixels, _STRIDE, device=device) + (_STRIDE - 1) / 2
    distances = (torch.arange(pixels, device=device)[:, None] - centers) / (_STRIDE / 2)
    weights = (-0.5 * distances.square()).softmax(0)
    return weights * (weights > 1e-4)  # denormal numbers are very slow on a CPU
