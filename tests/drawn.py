"""Small videos whose classes differ only in how a pattern moves."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mmvi2clr.video.writing import write_video

# From the phase of the motion: how far the pattern has moved across and up, and its contrast.
MOTIONS: dict[str, Callable[[np.ndarray], tuple[Any, Any, Any]]] = {
    'sway': lambda phase: (phase, 0, 1),
    'bounce': lambda phase: (0, phase, 1),
    'pulse': lambda phase: (0, 0, np.sin(phase)),
    'spin': lambda phase: (2 * np.sin(phase), 2 * np.cos(phase), 1),
}
_COLORS = ((60, 90, 130), (170, 150, 90))


def draw_video(
    motion: str, random: np.random.Generator, frames: int = 48, size: int = 64
) -> np.ndarray:
    """T × H × W × 3 uint8: a chequered pattern of random scale, speed, tint and brightness.

    The colours vary less than augmentation varies them. Otherwise they alone would tell the
    videos apart, and the model would have no reason to look at the motion.
    """
    cycles = np.arange(frames)[:, None, None] / random.uniform(14, 28) + random.uniform()
    across, up, contrast = MOTIONS[motion](2 * np.pi * random.choice([-1, 1]) * cycles)
    axis = np.linspace(-1, 1, size) * random.uniform(7, 11)
    x, y = axis + random.uniform(0, 2 * np.pi), axis[:, None] + random.uniform(0, 2 * np.pi)
    pattern = contrast * (np.sin(x + across) + np.sin(y + up))
    dark, light = (_COLORS + random.uniform(-10, 10, (2, 3))) * random.uniform(0.75, 1.25)
    shades = np.linspace(dark, light, 256).astype(np.uint8)
    return shades[(128 + 107 * pattern).clip(0, 255).astype(np.uint8)]


def write_collection(folder: Path, per_class: int, seed: int) -> Path:
    """Writes a subfolder of videos per motion, and returns `folder`."""
    random = np.random.default_rng(seed)
    names = [(motion, number) for motion in MOTIONS for number in range(per_class)]
    for motion, number in names:
        write_video(folder / motion / f'{motion}_{number:03}.mp4', draw_video(motion, random))
    return folder
