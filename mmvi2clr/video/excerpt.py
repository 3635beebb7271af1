"""A segment of a video as a video of its own, at its own frame rate or at another."""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from mmvi2clr.video.base import BadFile, Picture, TimedVideo

_ROUNDING = 2e-6
_CLOCK_STEP = 1e-3  # Matroska and FLV round their times to this


class Excerpt(TimedVideo):
    """The frames of `whole` that begin from `start` up to `end`, or else the one that is held
    throughout. With `fps`, the frames on show at that rate, some skipped or repeated."""

    def __init__(self, whole: TimedVideo, start: float, end: float, fps: float | None) -> None:
        if whole.promised and end > whole.duration + _ROUNDING:
            raise BadFile(f'it is truncated after {whole.duration:.2f} s; fetch it again')
        if start >= whole.duration:
            raise BadFile(f'it ends at {whole.duration:g} s, before the start at {start:g} s')
        self.whole, self._start, self._rate = whole, start, fps
        self.size, self.stored_size, self.fps = whole.size, whole.stored_size, fps or whole.fps
        self.duration = min(end, whole.duration) - start
        first, stop = whole.times.searchsorted([start - _ROUNDING, end - _ROUNDING]).tolist()
        self._numbers = range(first, stop) or range(max(first - 1, 0), max(first, 1))
        self._origin = max(start, float(whole.times[self._numbers[0]]))
        self.length = len(self._numbers)
        keys = whole.keyframes[bisect(whole.keyframes, first) : bisect(whole.keyframes, stop - 1)]
        self.keyframes = [key - first for key in keys]
        if fps:
            ticks = (whole.times[list(keys)] - self._origin - _CLOCK_STEP) * fps
            self.keyframes = np.ceil(ticks).astype(int).tolist()
            self.length = max(1, math.ceil((start + self.duration - self._origin) * fps - 1e-3))

    def numbers(self, indices: Sequence[int]) -> list[int]:
        """Those frames' numbers in the whole video."""
        if not self._rate:
            return [self._numbers[index] for index in indices]
        ticks = self._origin + np.asarray(indices) / self._rate + _CLOCK_STEP
        shown = self.whole.times.searchsorted(ticks) - 1
        return shown.clip(self._numbers[0], self._numbers[-1]).tolist()

    @property
    def times(self) -> np.ndarray:  # type: ignore[override]
        return (self.whole.times[self.numbers(range(self.length))] - self._start).clip(0)

    def pictures(self, indices: Sequence[int]) -> Iterator[Picture]:
        repeats = {number: len(list(same)) for number, same in groupby(self.numbers(indices))}
        pictures = self.whole.pictures(list(repeats))
        for count, picture in zip(repeats.values(), pictures, strict=True):
            self.concealed = self.whole.concealed
            yield from [picture] * count
