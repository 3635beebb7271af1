"""Reading frames and clips. Functions that take a `Video` run in the decoder process."""

import logging
import math
import operator
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmvi2clr.datasets.clip_plans import ClipSpec, Crop, plan_clips
from mmvi2clr.datasets.cropping import (
    CropPacker,
    PackedCrops,
    crop_clips,
    crop_frame,
    decoding_size,
)
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import Planes, Size, TimedVideo, UnreadableVideo, Video
from mmvi2clr.video.child import reply_array
from mmvi2clr.video.process import DEFAULT_TIMEOUT, Result, in_parallel, run

__all__ = ['ClipReader', 'ClipSpec', 'UnreadableVideo', 'read_frames']

logger = logging.getLogger('mmvi2clr')


def read_frames(
    path: str | os.PathLike[str], indices: Iterable[int], *, square_pixels: bool = False
) -> np.ndarray:
    """Reads frames of a video by their numbers.

    Args:
        path: A video, a folder of numbered frames, an image, or a segment as `a.mp4#t=12.5,20`.
        indices: T frame numbers, from 0 in display order. They may repeat, and come in any order.
        square_pixels: Give frames the shape that a player shows, instead of the stored one.

    Returns:
        T x H x W x 3 uint8 RGB frames, upright.

    Raises:
        InputError: The video is unreadable, or has no such frame. It is a `ValueError`.
    """
    path = os.fspath(path)
    indices = [operator.index(index) for index in indices]
    return run(_full_frames, path, path, indices, square_pixels, timeout=DEFAULT_TIMEOUT)


@dataclass(frozen=True)
class _CachedVideo:
    frames: np.ndarray
    size: Size
    """The size of the video itself. `frames` may be smaller."""
    keyframes: Sequence[int]


class ClipReader:
    """Reads a video's clips, in a decoder process or from memory.

    Args:
        spec: The clips' options.
        timeout: The seconds that a decoder may go without progress.
        cache_gb: The memory that `preload` may fill.
    """

    def __init__(
        self, spec: ClipSpec, timeout: float = DEFAULT_TIMEOUT, cache_gb: float = 0.0
    ) -> None:
        if not 0 < timeout < 1e9:
            raise InputError(f'timeout is {timeout}; give a number of seconds above 0')
        self.spec = spec
        self.timeout = timeout
        self.cache_gb = cache_gb
        self._cache: dict[str, _CachedVideo] = {}
        self._cached_pixels: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {'_cache': {}}

    def _run(self, job: Callable[..., Result], path: str, *args: Any) -> Result:
        spec = self.spec
        return run(job, path, *args, timeout=self.timeout, decoder=spec.decoder, fps=spec.fps)

    def read(self, path: str, seed: int | None) -> np.ndarray:
        """Reads random clips and crops for a seed, or the fixed views for None.

        Returns:
            num_clips x clip_len x size x size x 3 uint8 RGB.

        Raises:
            UnreadableVideo: With the file's name and the cause.
        """
        path = os.fspath(path)
        if seed is not None:
            seed = int(seed)
        cached = self._cache.get(path)
        if cached is None:
            # A spawned worker lacks the cache, but decodes at its scale to the same result.
            return self._run(_decode_clips, path, self.spec, seed, self._cached_pixels)
        clips = plan_clips(self.spec, len(cached.frames), cached.size, seed, cached.keyframes)
        return crop_clips(cached.frames, clips, self.spec)

    @property
    def can_pack(self) -> bool:
        """Videos that are held in memory are RGB already."""
        return self._cached_pixels is None

    def read_packed(self, path: str, seed: int) -> PackedCrops:
        """The random clips of `read`, with their resizing and conversion left to the caller."""
        return self._run(_decode_packed, path, self.spec, int(seed))

    def preload(self, paths: Iterable[str]) -> bool:
        """Holds the readable videos in memory if they all fit, and tells whether they did."""
        if self.cache_gb <= 0:
            return False
        from mmvi2clr.utils.progress import track

        # At this scale a crop of middling area (the bounds' geometric mean) needs no resizing.
        pixels = round(self.spec.size**2 / math.sqrt(math.prod(self.spec.area)))
        readable = []
        total_bytes = 0
        for path in map(os.fspath, paths):
            with suppress(OSError, UnreadableVideo):
                total_bytes += self._run(_cached_bytes, path, pixels)
                readable.append(path)
            if total_bytes > self.cache_gb * 1e9:
                logger.info(
                    f'The videos do not fit in cache_gb={self.cache_gb:g}: '
                    'each clip is decoded when it is needed.'
                )
                return False
        videos = in_parallel(lambda path: self._run(_decode_for_cache, path, pixels), readable)
        pairs = zip(readable, track(videos, 'Decoding into memory', len(readable)), strict=True)
        self._cache = {path: video for path, video in pairs if isinstance(video, _CachedVideo)}
        self._cached_pixels = pixels
        logger.info(f'{len(self._cache)} videos are held in memory, in {total_bytes / 1e9:.2f} GB.')
        return True


def _stack_frames(video: Video, indices: Sequence[int], size: Size) -> np.ndarray:
    places = defaultdict(list)
    for place, index in enumerate(indices):
        places[index].append(place)
    wanted = sorted(places)
    out = np.empty((len(indices), size[1], size[0], 3), np.uint8)
    for index, frame in zip(wanted, video.frames(wanted, size), strict=True):
        out[places[index]] = frame
    return out


def _full_frames(video: Video, path: str, indices: list[int], square_pixels: bool) -> np.ndarray:
    for index in indices:
        if not 0 <= index < video.length:
            raise InputError(f'{path} has no frame {index}; ask for 0 to {video.length - 1}')
    return _stack_frames(video, indices, video.size if square_pixels else video.stored_size)


def _cached_size(size: Size, pixels: int) -> Size:
    scale = min(1, math.sqrt(pixels / math.prod(size)))
    return math.ceil(size[0] * scale), math.ceil(size[1] * scale)


def _cached_bytes(video: Video, pixels: int) -> int:
    return video.length * math.prod(_cached_size(video.size, pixels)) * 3


def _decode_for_cache(video: Video, pixels: int) -> _CachedVideo:
    frames = _stack_frames(video, range(video.length), _cached_size(video.size, pixels))
    return _CachedVideo(frames, video.size, video.keyframes)


def _decode_clips(
    video: Video, spec: ClipSpec, seed: int | None, cached_pixels: int | None
) -> np.ndarray:
    out = reply_array(spec.shape)
    for frame, crop, clip, step in _frames_of_clips(video, spec, seed, cached_pixels):
        crop_frame(frame, crop, out[clip, step])
    return out


def _decode_packed(video: Video, spec: ClipSpec, seed: int) -> PackedCrops:
    packer = CropPacker(spec)
    for frame, crop, clip, step in _frames_of_clips(video, spec, seed):
        packer.add(frame, crop, clip, step)
    return packer.packed


def _frames_of_clips(
    video: Video, spec: ClipSpec, seed: int | None, cached_pixels: int | None = None
) -> Iterator[tuple[Planes | np.ndarray, Crop, int, int]]:
    """Yields (frame, crop, clip, step). A frame is decoded once, however many clips use it."""
    clips = plan_clips(spec, video.length, video.size, seed, video.keyframes)
    uses = defaultdict(list)
    for number, clip in enumerate(clips):
        for step, index in enumerate(clip.frames):
            uses[index].append((clip.crop, number, step))
    wanted = sorted(uses)

    if cached_pixels:
        size = _cached_size(video.size, cached_pixels)
    else:
        size = decoding_size(video.size, clips, spec.size)
    # Fixed views and cached videos keep to FFmpeg's colours, so that stored features stay valid.
    frames: Iterator[Planes | np.ndarray]
    if seed is not None and not cached_pixels and isinstance(video, TimedVideo):
        frames = (picture.planes() or picture.pixels(size) for picture in video.pictures(wanted))
    else:
        frames = video.frames(wanted, size)
    for index, frame in zip(wanted, frames, strict=True):
        for use in uses[index]:
            yield frame, *use
