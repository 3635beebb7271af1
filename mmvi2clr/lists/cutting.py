"""A list's times as segments: in seconds, checked against their files, and cut into windows."""

import math
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

import numpy as np

from mmvi2clr.lists.columns import Columns, Entry
from mmvi2clr.lists.folders import TRIMMED, Finder, address_under
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import DEFAULT_FPS, UnreadableVideo
from mmvi2clr.video.durations import durations
from mmvi2clr.video.excerpt import Excerpt
from mmvi2clr.video.process import DEFAULT_TIMEOUT, run
from mmvi2clr.video.segments import Segment, seconds

_ENTRIES_AT_ONCE = 20_000
_TRIMMING_SLACK = 1.0  # seconds; cutting without encoding again is not exact
_MOMENT = 0.001  # seconds; so short a segment is the frame on show
_THOUSANDS = re.compile(r'[1-9]\d{0,2}[.,]\d{3}')
_SECONDS_IN = {'s': 1, 'ms': 0.001, 'min': 60}


def timed_address(name: str, cells: list[str], columns: Columns, finder: Finder) -> str:
    """The address of the segment that a row's times give."""
    texts = [cells[columns.places.get(role, -1)] for role in ('start', 'end', 'duration')]
    if not any(texts):
        return Segment.at(name).address
    if columns.unit == 's' and columns.has_decimal_commas:
        texts = [text.replace(',', '.') for text in texts]
    for text in texts:
        may_be_thousands = columns.unit in ('ms', 'frames') and _THOUSANDS.fullmatch(text)
        if may_be_thousands or 'inf' in text.lower():
            raise InputError(f'{text!r} is not a clear time; give a plain number, such as 1250')
    start = seconds(texts[0] or '0')
    end = seconds(texts[1]) if texts[1] else start + seconds(texts[2] or 'inf')
    if end < start:
        raise InputError(f'the end, {texts[1]}, is not after the start, {texts[0]}')
    path = Segment.at(name).path
    if finder.by_id and (trimmed := finder.find(f'{path}_{start:06.0f}_{end:06.0f}')):
        return trimmed  # Kinetics may list one upload several times.
    start, end = (_in_seconds(time, columns.unit, finder.root, path) for time in (start, end))
    return Segment(path, start, max(end, start + _MOMENT)).address


def _in_seconds(time: float, unit: str, root: str, name: str) -> float:
    if unit != 'frames' or math.isinf(time):
        return time * _SECONDS_IN.get(unit, 1)
    path = address_under(root, name)
    try:
        times = _frame_times(path, os.path.getmtime(path))
    except (OSError, UnreadableVideo):
        return time / DEFAULT_FPS  # It is named when it is read.
    beyond = max(0, time - (len(times) - 1))
    return float(times[int(time - beyond)] + beyond * times[-1] / (len(times) - 1))


@lru_cache(256)
def _frame_times(path: str, modified: float) -> np.ndarray:
    """The second at which each frame begins, and then the one at which the last ends."""
    return run(_times_of_whole, Segment(path, 0, _MOMENT).address, timeout=DEFAULT_TIMEOUT)


def _times_of_whole(opening: Excerpt) -> np.ndarray:
    return np.append(opening.whole.times, opening.whole.duration)


def cut_entries(
    entries: Iterator[Entry],
    root: str,
    window: float | None,
    hop: float | None,
    may_be_trimmed: bool,
    distributed: bool,
) -> Iterator[Entry]:
    """An unreadable file stays as it is listed, and is named when it is read.

    Kinetics gives its times in the original upload. If `may_be_trimmed`, a file that is no longer
    than its segment has been cut already.
    """
    while batch := list(islice(entries, _ENTRIES_AT_ONCE)):
        if not window and not any('#t=' in entry.name for entry in batch):
            yield from batch
            continue
        segments = [_unless_named_for_it(Segment.at(entry.name)) for entry in batch]
        to_measure = [segment for segment in segments if window or not segment.is_whole]
        lengths = durations([address_under(root, each.path) for each in to_measure], distributed)
        for entry, segment in zip(batch, segments, strict=True):
            length = lengths.get(address_under(root, segment.path))
            if length and may_be_trimmed and is_trimmed(segment, length):
                segment = Segment(segment.path)
            if length and segment.start >= length:
                place = f'{entry.file}, line {entry.line}: ' if entry.line else ''
                raise InputError(
                    f'{place}the start, {segment.start:g} s, is past the end of {segment.path}, '
                    f"{length:g} s. If a table's times are not seconds, give --time-unit."
                )
            parts = (
                segment.windows(length, window, hop or window) if length and window else [segment]
            )
            for part in parts:
                yield entry._replace(name=part.address)


def is_trimmed(segment: Segment, file_length: float) -> bool:
    return file_length <= segment.end - segment.start + _TRIMMING_SLACK


def _unless_named_for_it(segment: Segment) -> Segment:
    """A file named `ID_000010_000020` is those seconds of an upload already."""
    named = TRIMMED.search(os.path.splitext(segment.path)[0])
    is_cut = named and named[0] == f'_{segment.start:06.0f}_{segment.end:06.0f}'
    return Segment(segment.path) if is_cut else segment
