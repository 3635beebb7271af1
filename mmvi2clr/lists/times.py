"""A table's times in seconds."""

import math
import os
import re
from functools import lru_cache

import numpy as np

from mmvi2clr.lists.columns import Columns
from mmvi2clr.lists.folders import Finder, address_under
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import DEFAULT_FPS, UnreadableVideo
from mmvi2clr.video.excerpt import Excerpt
from mmvi2clr.video.process import DEFAULT_TIMEOUT, run
from mmvi2clr.video.segments import MOMENT, Segment, seconds

_THOUSANDS = re.compile(r'[1-9]\d{0,2}[.,]\d{3}')
_SECONDS_IN = {'s': 1, 'ms': 0.001, 'min': 60, 'h': 3600, 'days': 24 * 3600}


def timed_address(name: str, cells: list[str], columns: Columns, finder: Finder) -> str:
    """The address of the segment that a row's times give."""
    texts = [cells[columns.places.get(role, -1)] for role in ('start', 'end', 'duration')]
    if not any(texts):
        return Segment.at(name).address
    if not texts[0]:
        raise InputError('has no start; give one, such as 0')
    path = Segment.at(name).path
    start = _number(texts[0], columns)
    end = _number(texts[1] or texts[2], columns) if any(texts[1:]) else math.inf
    if texts[2]:
        end += start
    if end < start:
        raise InputError(f'the end, {texts[1]}, is not after the start, {texts[0]}')
    if finder.by_id and (trimmed := finder.find(f'{path}_{start:06.0f}_{end:06.0f}')):
        return trimmed  # Kinetics may list one upload several times.
    if columns.unit == 'frames':
        file = address_under(finder.root, path)
        start, end = (_second_of(frame, file, columns.frame_rate) for frame in (start, end))
    return Segment(path, start, max(end, start + MOMENT)).address


def _number(text: str, columns: Columns) -> float:
    """Of frames if that is the unit, and else of seconds. A time with a colon is the clock's."""
    is_whole = columns.unit in ('ms', 'frames')
    is_unclear = (is_whole and _THOUSANDS.fullmatch(text)) or 'inf' in text.lower()
    if is_unclear or (columns.unit == 'frames' and ':' in text):
        raise InputError(f'{text!r} is not a clear time; give a plain number, such as 1250')
    value = seconds(text.replace(',', '.') if columns.has_decimal_commas else text)
    if ':' in text:
        return value
    scaled = float(text.replace(',', '.')) * _SECONDS_IN.get(columns.unit, 1)
    return round(scaled, 3 if columns.unit == 'days' else 6)


def _second_of(frame: float, path: str, rate: float | None) -> float:
    times = None if rate or math.isinf(frame) else frame_times(path)
    if times is None:
        return frame / (rate or DEFAULT_FPS)
    beyond = max(0, frame - (len(times) - 1))
    return float(times[int(frame - beyond)] + beyond * times[-1] / (len(times) - 1))


def frame_times(path: str) -> np.ndarray | None:
    """The second at which each frame begins, and then the one at which the last ends.

    An unreadable video has none, and is named when it is read.
    """
    try:
        return _frame_times(path, os.path.getmtime(path))
    except (OSError, UnreadableVideo):
        return None


@lru_cache(256)
def _frame_times(path: str, modified: float) -> np.ndarray:
    return run(_times_of_whole, Segment(path, 0, MOMENT).address, timeout=DEFAULT_TIMEOUT)


def _times_of_whole(opening: Excerpt) -> np.ndarray:
    return np.append(opening.whole.times, opening.whole.duration)
