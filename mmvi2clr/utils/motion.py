"""Measuring motion between frames, by Lucas and Kanade's method (1981).

Nothing here has weights or branches on a value, so all of it traces into ONNX.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample, pad

_CAMERA_STEPS = (
    (4, 3),
    (2, 2),
    (1, 2),
)  # by how much the frames are shrunk, and for how many steps
_EDGE_SLACK = 0.2  # pixels
_NOISE_SLACK = 1.0  # grey levels
_COMPARED_SIDE = 56  # frames are compared at about this size
_CELL = 4  # and a map has one value for this many of those pixels a side
_FAINT_MOTION = 1.0  # the sum of squared changes at which a map adds up to a half


def motion_weights(stills: Tensor) -> Tensor:
    """Where `MotionPooling` looks, from uint8 B × F × 3 × H × W × 3: three frames for each still.

    It gives B × F × h × w over each whole middle frame, with h = w = 14 at the usual sizes. A map
    adds up to 1 for clear motion, to less for faint motion, and to 0 for none.
    """
    grey = stills.flatten(0, 1).float().mean(4)
    grey = avg_pool2d(grey, max(1, int(grey.shape[3]) // _COMPARED_SIDE))
    middle = grey[:, 1:2]
    before = _change_without_camera(middle, grey[:, :1])
    after = _change_without_camera(middle, grey[:, 2:])
    change = avg_pool2d((before + after) / 2, _CELL + 2, _CELL, padding=1)
    # Noise and flicker are everywhere, so only what stands out counts.
    motion = (change - change.mean((2, 3), keepdim=True)).clamp(min=0).square()
    weights = motion / (motion.sum((2, 3), keepdim=True) + _FAINT_MOTION)
    return weights.reshape(-1, stills.shape[1], *weights.shape[2:])


def gradients(frames: Tensor) -> tuple[Tensor, Tensor]:
    """The change for each pixel to the right, and downwards, in frames of N × C × H × W."""
    padded = pad(frames, (1, 1, 1, 1), mode='replicate')
    across = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]
    down = padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    return across / 2, down / 2


def solve_flow(
    across: Tensor, down: Tensor, change: Tensor, average: Callable[[Tensor], Tensor], floor: float
) -> tuple[Tensor, Tensor]:
    """The movement right and down, in pixels, that best explains `change` in each window.

    `average` takes the mean over each window. Where the squared gradients are below `floor`, the
    picture is too flat to tell, and the movement tends to 0.
    """
    xx = average(across * across) + floor
    yy = average(down * down) + floor
    xy = average(across * down)
    xt = average(across * change)
    yt = average(down * change)
    determinant = xx * yy - xy * xy
    return (xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant


def _change_without_camera(frames: Tensor, others: Tensor) -> Tensor:
    """How much each pixel differs from another frame, once the camera's pan is undone.

    Both are N × 1 × H × W in 0..255, and so is the result.
    """
    shift = torch.zeros_like(frames[:, 0, :1, :1, None]).repeat(1, 1, 1, 2)
    for factor, steps in _CAMERA_STEPS:  # coarse frames first, since a step finds about a pixel
        small = avg_pool2d(frames, factor)
        small_others = avg_pool2d(others, factor)
        for _ in range(steps):
            shift = shift + _remaining_shift(small, _shifted_change(small, small_others, shift))
    across, down = gradients(frames)
    # Sharp edges flicker with the least shake or resampling, which is no motion.
    slack = _NOISE_SLACK + _EDGE_SLACK * (across.abs() + down.abs())
    return (_shifted_change(frames, others, shift).abs() - slack).clamp(min=0)


def _shifted_change(frames: Tensor, others: Tensor, shift: Tensor) -> Tensor:
    """`others`, read `shift` away, less `frames`. It is 0 for what has left the picture."""
    height, width = frames.shape[2:]
    rows = (2 * torch.arange(height, device=frames.device) + 1) / height - 1
    columns = (2 * torch.arange(width, device=frames.device) + 1) / width - 1
    grid = torch.stack(torch.meshgrid(columns, rows, indexing='xy'), 2) + shift
    shifted = grid_sample(others, grid, padding_mode='border', align_corners=False)
    is_inside = grid.abs().amax(3)[:, None] < 1
    return (shifted - frames) * is_inside


def _remaining_shift(frames: Tensor, change: Tensor) -> Tensor:
    """N × 1 × 1 × 2, in the units of `grid_sample`, where a frame is 2 wide."""
    # Pixels that disagree count less, so that the background decides and the subject does not.
    weights = 1 / (change.abs() + 1)

    def average(values: Tensor) -> Tensor:
        return (weights * values).mean((2, 3), keepdim=True)

    right, down = solve_flow(*gradients(frames), change, average, floor=0.01)
    height, width = frames.shape[2:]
    return torch.cat([2 * right / width, 2 * down / height], 3)
