"""The options of a clip, and the frames and the crop that they choose."""

import math
import random
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import Size

OPTIONS_OF_THE_DRAW = ('num_clips', 'area', 'aspect', 'share_keyframe')
_CROP_ATTEMPTS = 10


@dataclass(frozen=True)
class ClipSpec:
    """How clips are read from a video. A config's `clip` holds these options.

    Training draws random clips with random crops. Validation and `embed` read fixed views, which
    are evenly spaced and central.

    Args:
        clip_len: Frames in a clip.
        frame_interval: The step from one of its frames to the next.
        size: The side of its square frames, in pixels.
        num_clips: Clips from each video.
        area: The least and greatest share of the frame in a random crop.
        aspect: The least and greatest width over height of a random crop.
        decoder: 'pyav', or 'decord' for plain H.264 that is read whole and without `fps`.
        fps: Resample every video to this rate, so that a clip's frames are
            `frame_interval / fps` seconds apart. None counts the file's own frames.
        share_keyframe: Start a video's random clips between the same two keyframes, so that they
            share most of their decoding.
        squeeze: Make fixed views from the whole frame, squeezed to a square, instead of its centre.
        spread: Spread a clip's frames evenly over the whole video, as TSN and TSM do, whatever
            `frame_interval` is.

    Example:
        >>> ClipSpec(clip_len=16, frame_interval=4, size=112, num_clips=2).shape
        (2, 16, 112, 112, 3)
    """

    clip_len: int
    frame_interval: int
    size: int
    num_clips: int = 1
    area: tuple[float, float] = (0.2, 1.0)
    aspect: tuple[float, float] = (3 / 4, 4 / 3)
    decoder: str = 'pyav'
    fps: float | None = None
    share_keyframe: bool = False
    squeeze: bool = False
    spread: bool = False

    def __post_init__(self) -> None:
        if self.decoder not in ('decord', 'pyav'):
            raise InputError(f"decoder is {self.decoder!r}; give 'decord' or 'pyav'")
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise InputError(f'fps is {self.fps!r}; give a number above 0, or None')
        _require_counts(self, 'clip_len', 'frame_interval', 'size', 'num_clips')
        for name, most in (('area', 1), ('aspect', math.inf)):
            bounds = tuple(np.ravel(getattr(self, name)).tolist())
            if len(bounds) != 2 or not 0 < bounds[0] <= bounds[1] <= most:
                raise InputError(f'{name} is {bounds}; give (low, high), 0 < low <= high <= {most}')
            object.__setattr__(self, name, bounds)  # Configs give lists.

    @property
    def shape(self) -> tuple[int, int, int, int, int]:
        """The shape of one video's clips: clips, frames, height, width and RGB."""
        return self.num_clips, self.clip_len, self.size, self.size, 3

    def at_rate(self, fps: float | None) -> 'ClipSpec':
        """These options, with `fps` in place of the file's own rate if they count its frames."""
        return replace(self, fps=self.fps or fps)

    def fixed_view_options(self) -> dict[str, Any]:
        """The options that decide what a fixed view shows, but for those at their defaults."""
        options: dict[str, Any] = {'decoder': self.decoder}
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name not in OPTIONS_OF_THE_DRAW and value != field.default:
                options[field.name] = value
        return options


@dataclass(frozen=True)
class Stills:
    """What a frozen image encoder sees of a video: evenly spaced, central frames.

    Args:
        count: How many frames.
        size: Their side, in pixels.
        clip: For a video model each still is a clip, with these options of `ClipSpec`, such as
            `clip_len`. What is left out is the model's own.
    """

    count: int = 3
    size: int = 224
    clip: dict | None = None

    def __post_init__(self) -> None:
        _require_counts(self, 'count', 'size')

    def as_clips(self, decoder: str) -> ClipSpec:
        options = {'clip_len': 1, 'frame_interval': 1, **(self.clip or {})}
        return ClipSpec(**options, size=self.size, num_clips=self.count, decoder=decoder)


def _require_counts(spec: object, *names: str) -> None:
    for name in names:
        value = getattr(spec, name)
        if not isinstance(value, int) or value < 1:
            raise InputError(f'{name} is {value!r}; give a whole number of at least 1')


class Crop(NamedTuple):
    """A rectangle in shares of the frame's width and height, so that it holds at any scale."""

    left: float
    top: float
    width: float
    height: float


class Clip(NamedTuple):
    frames: list[int]
    crop: Crop


def plan_clips(
    spec: ClipSpec, length: int, size: Size, seed: int | None, keyframes: Sequence[int] = ()
) -> list[Clip]:
    """Random clips of a video for a seed, or its fixed views for None. A short video loops."""
    interval = max(1, length // spec.clip_len) if spec.spread else spec.frame_interval
    offsets = range(0, spec.clip_len * interval, interval)
    span = offsets[-1]
    if seed is None:
        placements = _fixed_placements(spec, length - span, size)
    else:
        starts = range(length - span) if length > span else range(length)
        placements = _random_placements(spec, starts, size, random.Random(seed), keyframes, span)
    clips = []
    for start, crop in placements:
        frames = [(start + offset) % length for offset in offsets]
        clips.append(Clip(frames, crop))
    return clips


def _fixed_placements(spec: ClipSpec, num_starts: int, size: Size) -> list[tuple[int, Crop]]:
    """Each clip starts in the middle of its equal share of the possible starts."""
    crop = Crop(0, 0, 1, 1) if spec.squeeze else _central_square(size)
    return [
        (max(0, num_starts) * (2 * number + 1) // (2 * spec.num_clips), crop)
        for number in range(spec.num_clips)
    ]


def _central_square(size: Size) -> Crop:
    width = min(size) / size[0]
    height = min(size) / size[1]
    return Crop((1 - width) / 2, (1 - height) / 2, width, height)


def _random_placements(
    spec: ClipSpec,
    starts: range,
    size: Size,
    rng: random.Random,
    keyframes: Sequence[int],
    span: int,
) -> list[tuple[int, Crop]]:
    placements = []
    for number in range(spec.num_clips):
        start = starts[int(rng.random() * len(starts))]
        if spec.share_keyframe and number == 0:
            starts = _after_same_keyframe(starts, start, keyframes, span)
        width, height = _random_shape(spec, size, rng)
        left = rng.random() * (1 - width)
        top = rng.random() * (1 - height)
        placements.append((start, Crop(left, top, width, height)))
    return placements


def _after_same_keyframe(starts: range, start: int, keyframes: Sequence[int], span: int) -> range:
    """Those of `starts` that lie between the same two keyframes as `start`."""
    place = bisect(keyframes, start)
    first = keyframes[place - 1] if place else 0
    stop = keyframes[place] if place < len(keyframes) else starts.stop + span
    if stop - first <= span:
        return starts  # Seeking is cheap here, and clips so close together would be nearly equal.
    return starts[first:stop]


def _random_shape(spec: ClipSpec, size: Size, rng: random.Random) -> tuple[float, float]:
    """Inception's crop: uniform in area and in log aspect, among those that fit."""
    frame_aspect = size[0] / size[1]
    low, high = spec.aspect
    for _ in range(_CROP_ATTEMPTS):
        area = rng.uniform(*spec.area)
        stretch = low * (high / low) ** rng.random() / frame_aspect
        width = math.sqrt(area * stretch)
        height = math.sqrt(area / stretch)
        if width <= 1 and height <= 1:
            return width, height
    stretch = min(max(frame_aspect, low), high) / frame_aspect
    return min(1, stretch), min(1, 1 / stretch)
