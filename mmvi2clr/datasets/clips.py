"""Reading frames and clips. Functions that take a `Video` run in the decoder process."""

import logging
import math
import operator
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmvi2clr.datasets.clip_plans import (
    Clip,
    ClipSpec,
    cut,
    cut_planes,
    decoding_size,
    plan_clips,
    plan_middles,
)
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import Planes, Size, TimedVideo, UnreadableVideo, Video
from mmvi2clr.video.process import DEFAULT_TIMEOUT, Result, in_parallel, run

__all__ = ['ClipReader', 'ClipSpec', 'UnreadableVideo', 'read_frames']

logger = logging.getLogger('mmvi2clr')


@dataclass(frozen=True)
class _Held:
    size: Size
    """Of the video itself; `frames` may be smaller."""
    frames: np.ndarray
    keyframes: Sequence[int]


def read_frames(
    path: str | os.PathLike[str], indices: Iterable[int], *, square_pixels: bool = False
) -> np.ndarray:
    """Those frames of a video, as T x H x W x 3 uint8 RGB, upright.

    Frames count from 0 in display order, and may be asked for in any order and more than once.
    `path` may also be a folder of numbered frames, an image, or a segment as `a.mp4#t=12.5,20`.
    They have the stored shape, or with `square_pixels` the one that a player shows. Raises
    `InputError`, a `ValueError`, if the video is unreadable or has no such frame.
    """
    path, indices = os.fspath(path), [operator.index(index) for index in indices]
    return run(_full_frames, path, path, indices, square_pixels, timeout=DEFAULT_TIMEOUT)


class ClipReader:
    """Reads clips as num_clips x clip_len x size x size x 3 uint8 RGB.

    `timeout` is how many seconds a decoder may go without progress. `preload` holds `cache_gb`.
    """

    def __init__(
        self, spec: ClipSpec, timeout: float = DEFAULT_TIMEOUT, cache_gb: float = 0.0
    ) -> None:
        if not 0 < timeout < 1e9:
            raise InputError(f'timeout is {timeout}; give a number of seconds above 0')
        self.spec, self.timeout, self.cache_gb = spec, timeout, cache_gb
        self._held: dict[str, _Held] = {}
        self._held_pixels: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {'_held': {}}

    def _run(self, job: Callable[..., Result], path: str, *args: Any) -> Result:
        spec = self.spec
        return run(job, path, *args, timeout=self.timeout, decoder=spec.decoder, fps=spec.fps)

    def read(self, path: str, seed: int | None) -> np.ndarray:
        """Random clips and crops for a seed; evenly spaced, central ones for None.

        Raises `UnreadableVideo`.
        """
        path, seed = os.fspath(path), None if seed is None else int(seed)
        held = self._held.get(path)
        if held is None:
            # A spawned worker lacks the cache, but decodes at its scale to the same result.
            return self._run(_clips, path, self.spec, seed, self._held_pixels)
        clips = plan_clips(self.spec, len(held.frames), held.size, seed, held.keyframes)
        out = _empty_clips(self.spec)
        for clip, target in zip(clips, out, strict=True):
            cut((held.frames[index] for index in clip.frames), clip, target)
        return out

    def read_middles(self, path: str, seed: int | None) -> np.ndarray:
        """The middle frames of `read`'s clips, with their crops, at the spec's `image_size`."""
        return self._run(_middles, os.fspath(path), self.spec, None if seed is None else int(seed))

    def preload(self, paths: Iterable[str]) -> bool:
        """Holds the readable videos in memory if they all fit, and tells whether they did."""
        if self.cache_gb <= 0:
            return False
        from mmvi2clr.utils.progress import track

        # At this scale a crop of middling area (the bounds' geometric mean) needs no resizing.
        pixels = round(self.spec.size**2 / math.sqrt(math.prod(self.spec.area)))
        readable, total = [], 0
        for path in map(os.fspath, paths):
            with suppress(OSError, UnreadableVideo):
                total += self._run(_held_bytes, path, pixels)
                readable.append(path)
            if total > self.cache_gb * 1e9:
                logger.info(
                    f'The videos do not fit in cache_gb={self.cache_gb:g}: '
                    'each clip is decoded when it is needed.'
                )
                return False
        videos = in_parallel(lambda path: self._run(_whole, path, pixels), readable)
        pairs = zip(readable, track(videos, 'Decoding into memory', len(readable)), strict=True)
        self._held = {path: whole for path, whole in pairs if isinstance(whole, _Held)}
        self._held_pixels = pixels
        logger.info(f'{len(self._held)} videos are held in memory, in {total / 1e9:.2f} GB.')
        return True


def _empty_clips(spec: ClipSpec) -> np.ndarray:
    return np.empty((spec.num_clips, spec.clip_len, spec.size, spec.size, 3), np.uint8)


def _stack(video: Video, indices: Sequence[int], size: Size) -> np.ndarray:
    out = np.empty((len(indices), size[1], size[0], 3), np.uint8)
    wanted, places = sorted(set(indices)), defaultdict(list)
    for place, index in enumerate(indices):
        places[index].append(place)
    for index, frame in zip(wanted, video.frames(wanted, size), strict=True):
        out[places[index]] = frame
    return out


def _full_frames(video: Video, path: str, indices: list[int], square: bool) -> np.ndarray:
    for index in indices:
        if not 0 <= index < video.length:
            raise InputError(f'{path} has no frame {index}; ask for 0 to {video.length - 1}')
    return _stack(video, indices, video.size if square else video.stored_size)


def _held_size(size: Size, pixels: int) -> Size:
    scale = min(1, math.sqrt(pixels / math.prod(size)))
    return math.ceil(size[0] * scale), math.ceil(size[1] * scale)


def _held_bytes(video: Video, pixels: int) -> int:
    return video.length * math.prod(_held_size(video.size, pixels)) * 3


def _whole(video: Video, pixels: int) -> _Held:
    frames = _stack(video, range(video.length), _held_size(video.size, pixels))
    return _Held(video.size, frames, video.keyframes)


def _clips(video: Video, spec: ClipSpec, seed: int | None, held_pixels: int | None) -> np.ndarray:
    clips = plan_clips(spec, video.length, video.size, seed, video.keyframes)
    if held_pixels:
        size = _held_size(video.size, held_pixels)
    else:
        size = decoding_size(video.size, clips, spec.size)
    # Fixed views and held videos keep to FFmpeg's colours, so that stored features stay valid.
    return _cut_out(video, clips, size, _empty_clips(spec), seed is not None and not held_pixels)


def _middles(video: Video, spec: ClipSpec, seed: int | None) -> np.ndarray:
    side = spec.image_size or spec.size
    clips = plan_middles(spec, video.length, video.size, seed, video.keyframes)
    out = np.empty((spec.num_clips, 1, side, side, 3), np.uint8)
    return _cut_out(video, clips, decoding_size(video.size, clips, side), out)


def _cut_out(
    video: Video, clips: list[Clip], size: Size, out: np.ndarray, from_planes: bool = False
) -> np.ndarray:
    uses = defaultdict(list)
    for clip, targets in zip(clips, out, strict=True):
        for index, target in zip(clip.frames, targets, strict=True):
            uses[index].append((clip, target))
    wanted = sorted(uses)
    if from_planes and isinstance(video, TimedVideo):
        frames: Iterable = (each.planes() or each.pixels(size) for each in video.pictures(wanted))
    else:
        frames = video.frames(wanted, size)
    for index, frame in zip(wanted, frames, strict=True):
        for clip, target in uses[index]:
            if isinstance(frame, Planes):
                cut_planes(frame, clip, target)
            else:
                cut([frame], clip, [target])
    return out
