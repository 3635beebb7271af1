"""Small videos of faint moving patterns, each over a loud scene that says nothing of its class."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom

from mmvi2clr.utils.progress import track
from mmvi2clr.video.writing import write_video

# At each place, the phase of a wave that travels.
PATTERNS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    'columns': lambda x, y: x,
    'rows': lambda x, y: y,
    'rings': np.hypot,
    'spokes': lambda x, y: 6 * np.arctan2(y, x),
}
_FRAMES = 48
_SIZE = 64
_PATCHES = 4
_CONTRAST = 32


def draw_video(pattern: str, random: np.random.Generator) -> np.ndarray:
    """T × H × W × 3 uint8. The pattern's scale, centre, speed and direction are random."""
    cycles = np.arange(_FRAMES) / random.uniform(14, 28) * random.choice([-1, 1]) + random.uniform()
    grid = np.mgrid[-1 : 1 : _SIZE * 1j, -1 : 1 : _SIZE * 1j]
    places = grid + random.uniform(-0.3, 0.3, (2, 1, 1))
    y, x = random.uniform(9, 13) * places
    wave = np.sin(PATTERNS[pattern](x, y) + 2 * np.pi * cycles[:, None, None])
    colors = random.uniform(_CONTRAST, 255 - _CONTRAST, (_PATCHES, _PATCHES, 3))
    scene = zoom(colors, (_SIZE / _PATCHES, _SIZE / _PATCHES, 1))
    return (scene + _CONTRAST * wave[..., None]).clip(0, 255).astype(np.uint8)


def write_collection(folder: Path, per_class: int, seed: int) -> Path:
    """Writes a subfolder of videos for each pattern, and returns `folder`. Files there stay."""
    random = np.random.default_rng(seed)
    names = [(pattern, number) for pattern in PATTERNS for number in range(per_class)]
    for pattern, number in track(names, 'Writing videos', len(names)):
        path = folder / pattern / f'{pattern}_{number:03}.mp4'
        frames = draw_video(pattern, random)
        if not path.exists():
            write_video(path, frames)
    return folder
