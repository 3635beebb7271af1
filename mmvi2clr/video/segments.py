"""What is read is a segment of a file. Its address is the path with a W3C media fragment."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mmvi2clr.utils.errors import InputError

FRAGMENT = r'#t=(?:npt:)?([-0-9:.]*)(?:,([-0-9:.]*))?'
_ADDRESS = re.compile(rf'(.+){FRAGMENT}', re.DOTALL)
_CLOCK = re.compile(r'(?:(\d+):)?(\d+):([0-5]?\d(?:\.\d*)?)')
MOMENT = 0.001  # seconds; so short a segment is the frame on show
_LEAST_TAIL = 0.1  # of a hop


class Segment(NamedTuple):
    """A part of a file, from `start` up to `end`. The default is the whole file.

    Args:
        path: The file.
        start: Seconds, as a player shows them.
        end: The same. A frame that begins just then is not part of the segment.

    Example:
        >>> Segment('barn.mp4', 12.5, 20).address
        'barn.mp4#t=12.5,20'
    """

    path: str
    start: float = 0.0
    end: float = math.inf

    @classmethod
    def at(cls, address: str) -> 'Segment':
        """The segment that an address names: a path, or `path#t=START,END`."""
        match = _ADDRESS.fullmatch(address) if '#t=' in address else None
        try:
            return cls.between(*match.groups('')) if match else cls(address)
        except InputError as error:
            raise InputError(f'{address}: {error}') from None

    @classmethod
    def between(cls, path: str, start: str, end: str) -> 'Segment':
        segment = cls(path, seconds(start) if start else 0.0, seconds(end) if end else math.inf)
        if segment.end <= segment.start:
            raise InputError(f'the end, {end}, is not after the start, {start or 0}')
        return segment

    @property
    def is_whole(self) -> bool:
        return self.start == 0 and self.end == math.inf

    @property
    def address(self) -> str:
        if self.is_whole:
            return self.path
        end = '' if self.end == math.inf else f',{time_text(self.end)}'
        return f'{self.path}#t={time_text(self.start)}{end}'

    def overlaps(self, other: 'Segment') -> bool:
        return self.path == other.path and self.start < other.end and other.start < self.end

    def windows(self, duration: float, window: float, hop: float) -> list['Segment']:
        """Windows of equal length. The last is moved back to end with the segment."""
        end = min(self.end, duration)
        if end - self.start <= window:
            return [self._replace(end=end)]
        count = int((end - self.start - window) / hop + 1e-9) + 1
        starts = [self.start + number * hop for number in range(count)]
        if hop <= window and end - window - starts[-1] > _LEAST_TAIL * hop:
            starts.append(end - window)
        return [Segment(self.path, round(at, 6), round(at + window, 6)) for at in starts]


def seconds(text: str) -> float:
    """Parses a number or `[HH:]MM:SS.ms`. A decimal comma will do, but `1,500` is ambiguous."""
    if not re.fullmatch(r'[1-9]\d{0,2},\d{3}', text):
        text = text.replace(',', '.')
    try:
        if match := _CLOCK.fullmatch(text):
            return round(int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3]), 6)
        if float(text) >= 0:
            return round(float(text), 6)
    except ValueError:
        pass
    raise InputError(f'{text!r} is not a time; give seconds from 0, or HH:MM:SS.ms')


def time_text(time: float) -> str:
    return f'{time:.6f}'.rstrip('0').rstrip('.')


def columns_of(addresses: Iterable[str]) -> dict[str, np.ndarray]:
    """The segments as the arrays `paths`, `starts` and `ends` of a stored file."""
    # A list of many `Segment`s would set off the garbage collector again and again.
    paths = []
    times = []
    for path, start, end in map(Segment.at, addresses):
        paths.append(path)
        times += [start, end]
    return {
        'paths': np.array(paths, str),
        'starts': np.array(times[::2], float),
        'ends': np.array(times[1::2], float),
    }


def segments_in(paths: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> list[Segment]:
    """The inverse of `columns_of`."""
    return list(map(Segment, paths.tolist(), starts.tolist(), ends.tolist()))
