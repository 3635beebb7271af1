"""Small videos whose classes differ only in how a figure moves."""

from pathlib import Path

import numpy as np

from mmvi2clr.datasets.writing import write_video
from mmvi2clr.progress import track

# Per frame: travel across and up (in frame widths), growth, and turn (in radians).
MOTIONS = {
    'sway': (1, 0, 0, 0),
    'bounce': (0, 1, 0, 0),
    'pulse': (0, 0, 1, 0),
    'spin': (0, 0, 0, 1),
}


def draw_video(
    motion: str, random: np.random.Generator, frames: int = 48, size: int = 64
) -> np.ndarray:
    """T × H × W × 3 uint8: a striped figure on a still background, both in random colours."""
    import cv2

    across, up, growth, turn = MOTIONS[motion]
    time = np.arange(frames, dtype=np.float32)[:, None, None]
    wave = np.sin(2 * np.pi * time / random.uniform(20, 32) + random.uniform(0, 2 * np.pi))
    y, x = np.mgrid[0 : 1 : size * 1j, 0 : 1 : size * 1j]
    x = x - random.uniform(0.42, 0.58) - 0.22 * across * wave
    y = y - random.uniform(0.42, 0.58) - 0.22 * up * wave
    angle = random.uniform(0, np.pi) + turn * time * random.choice([-1, 1]) * random.uniform(
        0.12, 0.2
    )
    scale = random.uniform(0.18, 0.26) * (1 + 0.5 * growth * wave)
    along = (x * np.cos(angle) + y * np.sin(angle)) / scale
    aside = (y * np.cos(angle) - x * np.sin(angle)) / scale
    inside = np.maximum(abs(along), abs(aside) * random.uniform(1, 1.6)) < 1
    stripes = np.sin(along * random.uniform(2, 5)) > 0

    colors = random.uniform(0, 255, (2, 3))
    figure = np.where(stripes[..., None], colors[0], colors[1])
    patches = random.uniform(0, 255, 3) + random.normal(0, 45, (5, 5, 3))
    background = cv2.resize(patches, (size, size), interpolation=cv2.INTER_CUBIC)
    return np.where(inside[..., None], figure, background).clip(0, 255).astype(np.uint8)


def write_collection(folder: Path, per_class: int, seed: int) -> Path:
    """Writes a subfolder of videos per motion, and returns `folder`."""
    random = np.random.default_rng(seed)
    names = [(motion, number) for motion in MOTIONS for number in range(per_class)]
    for motion, number in track(names, 'Writing videos', len(names)):
        (folder / motion).mkdir(parents=True, exist_ok=True)
        write_video(folder / motion / f'{motion}_{number:03}.mp4', draw_video(motion, random))
    return folder
