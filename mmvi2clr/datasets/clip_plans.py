"""Which frames and which part of them make a clip, and cutting that clip out."""

import math
import random
from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import Planes, Size


@dataclass(frozen=True)
class ClipSpec:
    """`area` (a share of the frame) and `aspect` (width over height) bound the random crops.

    `decoder` is 'decord' or 'pyav', for the videos that both read right. With `image_size`, the
    image encoder gets each clip's middle frame at that size. With `fps`, every video counts as
    having that rate, so that a clip's frames are `frame_interval / fps` seconds apart. With
    `share_keyframe`, a video's random clips start between the same two keyframes.
    """

    clip_len: int
    frame_interval: int
    size: int
    num_clips: int = 1
    area: tuple[float, float] = (0.2, 1.0)
    aspect: tuple[float, float] = (3 / 4, 4 / 3)
    decoder: str = 'decord'
    image_size: int | None = None
    fps: float | None = None
    share_keyframe: bool = False

    def __post_init__(self) -> None:
        if self.decoder not in ('decord', 'pyav'):
            raise InputError(f"decoder is {self.decoder!r}; give 'decord' or 'pyav'")
        if self.share_keyframe and self.decoder != 'pyav':
            raise InputError("share_keyframe needs decoder='pyav'")
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise InputError(f'fps is {self.fps!r}; give a number above 0, or None')
        optional = ['image_size'] * (self.image_size is not None)
        _require_counts(self, 'clip_len', 'frame_interval', 'size', 'num_clips', *optional)
        for name, most in (('area', 1), ('aspect', math.inf)):
            bounds = tuple(np.ravel(getattr(self, name)).tolist())
            if len(bounds) != 2 or not 0 < bounds[0] <= bounds[1] <= most:
                raise InputError(f'{name} is {bounds}; give (low, high), 0 < low <= high <= {most}')
            object.__setattr__(self, name, bounds)  # Configs give lists.


@dataclass(frozen=True)
class Stills:
    """What a frozen image encoder sees of a video: evenly spaced, central frames."""

    count: int = 3
    size: int = 224

    def __post_init__(self) -> None:
        _require_counts(self, 'count', 'size')

    def as_clips(self, decoder: str) -> ClipSpec:
        return ClipSpec(1, 1, self.size, self.count, decoder=decoder)


def _require_counts(spec: object, *names: str) -> None:
    for name in names:
        value = getattr(spec, name)
        if not isinstance(value, int) or value < 1:
            raise InputError(f'{name} is {value!r}; give a whole number of at least 1')


class Clip(NamedTuple):
    """Frame numbers, and a crop in shares of the frame, so that it holds at any scale."""

    frames: list[int]
    left: float
    top: float
    width: float
    height: float


def plan_clips(
    spec: ClipSpec, length: int, size: Size, seed: int | None, keyframes: Sequence[int] = ()
) -> list[Clip]:
    offsets = range(0, spec.clip_len * spec.frame_interval, spec.frame_interval)
    starts = length - offsets[-1]
    rng = None if seed is None else random.Random(seed)
    clips, allowed = [], range(starts if starts > 0 else length)
    for number in range(spec.num_clips):
        if rng:
            start = allowed[int(rng.random() * len(allowed))]
            if spec.share_keyframe and not number:
                allowed = _after_same_keyframe(allowed, start, keyframes, offsets[-1])
            width, height = _random_shape(spec, size, rng)
            left, top = rng.random() * (1 - width), rng.random() * (1 - height)
        else:
            start = max(0, starts) * (2 * number + 1) // (2 * spec.num_clips)
            width, height = min(size) / size[0], min(size) / size[1]
            left, top = (1 - width) / 2, (1 - height) / 2
        frames = [(start + offset) % length for offset in offsets]
        clips.append(Clip(frames, left, top, width, height))
    return clips


def _after_same_keyframe(starts: range, start: int, keyframes: Sequence[int], span: int) -> range:
    """Keyframes less than a clip apart cost little to seek to, and would make the clips nearly
    equal, so they bind none."""
    place = bisect(keyframes, start)
    first = keyframes[place - 1] if place else 0
    stop = keyframes[place] if place < len(keyframes) else starts.stop + span
    return starts[first:stop] if stop - first > span else starts


def plan_middles(
    spec: ClipSpec, length: int, size: Size, seed: int | None, keyframes: Sequence[int] = ()
) -> list[Clip]:
    """The middle frames of those clips, with their crops."""
    clips = plan_clips(spec, length, size, seed, keyframes)
    return [clip._replace(frames=[clip.frames[spec.clip_len // 2]]) for clip in clips]


def decoding_size(size: Size, clips: list[Clip], side: int) -> Size:
    """The frame size at which the smallest crop comes out `side` pixels square."""
    width = round(side / min(clip.width for clip in clips))
    height = round(side / min(clip.height for clip in clips))
    if size[0] * size[1] <= 4 * width * height:
        return size  # FFmpeg converts colours much faster when it need not scale too.
    return min(width, size[0]), min(height, size[1])


def _random_shape(spec: ClipSpec, size: Size, rng: random.Random) -> tuple[float, float]:
    """Inception's crop: uniform in area and in log aspect, among those that fit."""
    frame_aspect = size[0] / size[1]
    low, high = spec.aspect
    for _ in range(10):
        area = rng.uniform(*spec.area)
        stretch = low * (high / low) ** rng.random() / frame_aspect
        width, height = math.sqrt(area * stretch), math.sqrt(area / stretch)
        if width <= 1 and height <= 1:
            return width, height
    stretch = min(max(frame_aspect, low), high) / frame_aspect
    return min(1, stretch), min(1, 1 / stretch)


def cut(frames: Iterable[np.ndarray], clip: Clip, out: Iterable[np.ndarray]) -> None:
    """Writes the clip's crop of each H x W x 3 frame into the matching square of `out`."""
    import cv2

    window = None
    for frame, target in zip(frames, out, strict=True):
        if window is None:
            rows = _span(clip.top, clip.height, frame.shape[0])
            columns = _span(clip.left, clip.width, frame.shape[1])
            window, side = (rows, columns), len(target)
            excess = max(rows.stop - rows.start, columns.stop - columns.start) / side
        crop = frame[window]
        if excess <= 1.5:  # Bilinear sampling still takes in every pixel.
            cv2.resize(crop, (side, side), target)
        elif excess <= 2:
            # OpenCV averages areas several times faster when the ratio is exactly two.
            doubled = cv2.resize(crop, (2 * side, 2 * side))
            cv2.resize(doubled, (side, side), target, interpolation=cv2.INTER_AREA)
        else:
            cv2.resize(crop, (side, side), target, interpolation=cv2.INTER_AREA)


def cut_planes(frame: Planes, clip: Clip, out: np.ndarray) -> None:
    """`cut` for one frame. Converting only the crop's colours costs a fraction of the frame's."""
    import cv2

    side, squares = len(out), []
    for plane in frame.planes:
        crop = plane[
            _span(clip.top, clip.height, len(plane)), _span(clip.left, clip.width, plane.shape[1])
        ]
        # OpenCV halves exactly and quickly, and the rest is left to bilinear sampling.
        doublings = max(0, math.ceil(math.log2(max(crop.shape) / side / 1.5)))
        square = cv2.resize(crop, (side << doublings, side << doublings))
        for size in (side << left for left in reversed(range(doublings))):
            square = cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA)
        squares.append(square)
    cv2.transform(cv2.merge(squares), frame.to_rgb, out)


def _span(start: float, share: float, pixels: int) -> slice:
    count = max(1, round(share * pixels))
    first = min(round(start * pixels), pixels - count)
    return slice(first, first + count)
