"""A segment of a video as a video of its own, at its own frame rate or at another."""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from mmvi2clr.video.base import BadFile, Picture, TimedVideo

_ROUNDING = 2e-6
_CLOCK_STEP = 1e-3  # Matroska and FLV round their times to this.
_PAUSE = 1.5  # A longer wait for a frame, in usual steps, is a pause in the recording.


class Excerpt(TimedVideo):
    """The frames of `whole` that begin from `start` up to `end`.

    If none does, it is the frame that is on show throughout. With `fps`, it is what a player shows
    at that rate, so frames are skipped or repeated.
    """

    def __init__(self, whole: TimedVideo, start: float, end: float, fps: float | None) -> None:
        if whole.promised and end > whole.duration + _ROUNDING:
            raise BadFile(f'it is truncated after {whole.duration:.2f} s; fetch it again')
        if start >= whole.duration:
            raise BadFile(f'it ends at {whole.duration:g} s, before the start at {start:g} s')
        self.whole = whole
        self.size = whole.size
        self.stored_size = whole.stored_size
        self.fps = fps or whole.fps
        self.duration = min(end, whole.duration) - start
        self._start = start
        self._is_resampled = bool(fps)

        first, stop = whole.times.searchsorted([start - _ROUNDING, end - _ROUNDING]).tolist()
        keys = whole.keyframes[bisect(whole.keyframes, first) : bisect(whole.keyframes, stop - 1)]
        on_show = max(first - 1, 0)
        self._numbers = range(first, stop) if first < stop else range(on_show, on_show + 1)
        if not fps:
            self.length = len(self._numbers)
            self.keyframes = [key - first for key in keys]
            return

        # Sampling starts with the first frame, unless that would leave out a pause.
        self._first_tick = max(start, float(whole.times[self._numbers[0]]))
        is_whole = start == 0 and end == math.inf
        if not is_whole and self._first_tick - start > _PAUSE * whole.usual_step:
            self._first_tick = start
            self._numbers = range(on_show, self._numbers.stop)
        self.length = max(1, math.ceil((start + self.duration - self._first_tick) * fps - 1e-3))
        key_ticks = (whole.times[list(keys)] - self._first_tick - _CLOCK_STEP) * fps
        self.keyframes = np.ceil(key_ticks).astype(int).tolist()

    def numbers(self, indices: Sequence[int]) -> list[int]:
        """Those frames' numbers in the whole video."""
        if not self._is_resampled:
            return [self._numbers[index] for index in indices]
        ticks = self._first_tick + np.asarray(indices) / self.fps + _CLOCK_STEP
        shown = self.whole.times.searchsorted(ticks) - 1
        return shown.clip(self._numbers[0], self._numbers[-1]).tolist()

    @property
    def times(self) -> np.ndarray:  # type: ignore[override]
        return (self.whole.times[self.numbers(range(self.length))] - self._start).clip(0)

    def pictures(self, indices: Sequence[int]) -> Iterator[Picture]:
        repeats = {number: len(list(same)) for number, same in groupby(self.numbers(indices))}
        pictures = self.whole.pictures(list(repeats))
        for count, picture in zip(repeats.values(), pictures, strict=True):
            for _ in range(count):
                yield picture

    def damage(self) -> str:
        return self.whole.damage()
