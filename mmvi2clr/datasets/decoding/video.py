"""What every decoder offers, and how it fails."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from mmvi2clr.errors import InputError

VIDEO_EXTENSIONS = frozenset([
    '3g2', '3gp', 'asf', 'avi', 'divx', 'dv', 'f4v', 'flv', 'gif', 'm2ts', 'm2v', 'm4v', 'mkv',
    'mov', 'mp4', 'mpeg', 'mpg', 'mts', 'mxf', 'ogv', 'qt', 'rm', 'rmvb', 'ts', 'vob', 'webm',
    'wmv', 'y4m',
])  # fmt: skip
IMAGE_EXTENSIONS = frozenset(['bmp', 'jpeg', 'jpg', 'png', 'tif', 'tiff', 'webp'])
MAX_PIXELS = 8192 * 8192
DEFAULT_FPS = 25.0

Size = tuple[int, int]
"""Width and height."""


class Video(Protocol):
    length: int
    size: Size
    """Once upright."""
    fps: float

    def frames(self, indices: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        """Upright H x W x 3 RGB frames scaled to `size`, for strictly rising `indices`."""

    def close(self) -> None: ...


class UnreadableVideo(InputError):
    """One video cannot be read. The rest of its collection may be sound."""

    def __init__(self, path: str, reason: str = '') -> None:
        # A DataLoader re-raises a worker's error by calling its class with one message.
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f'{self.path}: {self.reason}' if self.reason else self.path


class BadFile(Exception):
    """A decoder's reason for refusing a file. It reaches callers as `UnreadableVideo`."""


class Miscounted(Exception):
    """The frames that came out are not those that the container's index promised."""


def extension(name: str) -> str:
    _, dot, ending = name.rpartition('.')
    return ending.lower() if dot else ''


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise BadFile(
            f'its frames are {width} x {height}, over the limit of 8192 x 8192 pixels; '
            'scale it down'
        )
