"""What every decoder offers, and how it fails."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mmvi2clr.utils.errors import InputError

VIDEO_EXTENSIONS = frozenset([
    '264', '265', '3g2', '3gp', 'apng', 'asf', 'avi', 'dav', 'divx', 'dv', 'f4v', 'flv', 'gif',
    'h263', 'h264', 'h265', 'hevc', 'ivf', 'm1v', 'm2t', 'm2ts', 'm2v', 'm4v', 'mjpeg', 'mjpg',
    'mkv', 'mov', 'mp4', 'mpeg', 'mpg', 'mts', 'mxf', 'nut', 'obu', 'ogv', 'qt', 'rm', 'rmvb',
    'ts', 'vob', 'webm', 'wmv', 'wtv', 'y4m',
])  # fmt: skip
IMAGE_EXTENSIONS = frozenset(['bmp', 'jpeg', 'jpg', 'png', 'tif', 'tiff', 'webp'])
LONG_VIDEO = 2000
"""From this many frames on, a video's index is worth keeping."""
MAX_PIXELS = 8192 * 8192
DEFAULT_FPS = 25.0

Size = tuple[int, int]
"""Width and height."""


class Planes(NamedTuple):
    """A frame's Y, U and V as stored, and the 3 x 4 matrix from those to RGB."""

    planes: list[np.ndarray]
    to_rgb: np.ndarray


class Picture(NamedTuple):
    """A decoded frame: its upright H x W x 3 RGB at any size, and its planes if they are simple."""

    pixels: Callable[[Size], np.ndarray]
    planes: Callable[[], Planes | None] = lambda: None


class Video(ABC):
    """An open video. It lives in the decoder process, where jobs get it from `process.run`."""

    length: int
    size: Size
    """Upright, and in square pixels."""
    stored_size: Size
    """Upright, in the file's own pixels."""
    fps: float
    keyframes: Sequence[int] = ()
    """Those that decoding can start from, rising, if they are known."""
    concealed: Sequence[tuple[int, float]] = ()
    """The number and second of each frame decoded so far in which damage was covered up."""
    num_tracks = 1
    """How many video tracks the file has. Only one is read."""

    @abstractmethod
    def frames(self, indices: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        """Upright H x W x 3 RGB frames scaled to `size`, for strictly rising `indices`."""

    def damage(self) -> str:
        """What the decoder had to conceal in the frames decoded so far, or ''."""
        if not self.concealed:
            return ''
        number, second = self.concealed[0]
        others = len(self.concealed) - 1
        more = f' and {others} or more others' if others else ''
        return f'it is damaged: FFmpeg had to conceal frame {number} ({second:.2f} s){more}'

    def close(self) -> None:  # noqa: B027
        pass


class TimedVideo(Video):
    """A video that knows when each frame is shown. All but decord's do."""

    times: np.ndarray
    """Each frame's second, on a player's clock."""
    duration: float
    """When the last frame ends."""
    promised: float = 0.0
    """What the duration should have been, if the file is cut short."""

    @abstractmethod
    def pictures(self, indices: Sequence[int]) -> Iterator[Picture]:
        """Decoded frames whose conversion is still to do, for strictly rising `indices`."""

    @cached_property
    def usual_step(self) -> float:
        """The median of the seconds for which a frame is shown."""
        return float(np.median(np.diff(self.times, append=self.duration)))

    def frames(self, indices: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        return (picture.pixels(size) for picture in self.pictures(indices))


class UnreadableVideo(InputError):
    """One video cannot be read. The rest of its collection may be readable."""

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
