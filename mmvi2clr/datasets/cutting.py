"""A list's entries against the lengths of their files: checked, and cut into windows."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from mmvi2clr.datasets.columns import Entry
from mmvi2clr.datasets.folders import TRIMMED
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.durations import durations
from mmvi2clr.video.segments import Segment

_ENTRIES_AT_ONCE = 20_000
_TRIMMING_SLACK = 1.0  # seconds; cutting without encoding again is not exact


def cut_entries(
    entries: Iterable[Entry],
    origin: str,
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

    def cut(some: list[Entry]) -> Iterable[Entry]:
        if not (window or any('#t=' in entry.name for entry in some)):
            return some
        segments = [_unless_named_for_it(Segment.at(entry.name)) for entry in some]
        paths = (os.path.join(root, each.path) for each in segments if window or not each.is_whole)
        lengths = durations(paths)
        found: list[Entry] = []
        for entry, segment in zip(some, segments, strict=True):
            parts = [segment]
            if length := lengths.get(os.path.join(root, segment.path)):
                if may_be_trimmed and is_trimmed(segment, length):
                    segment = Segment(segment.path)
                if segment.start >= length:
                    raise InputError(
                        f'{origin}{f", line {entry.line}" if entry.line else ""}: the start, '
                        f'{segment.start:g} s, is past the end of {segment.path}, {length:g} s'
                    )
                parts = segment.windows(length, window, hop or window) if window else [segment]
            found += (entry._replace(name=part.address) for part in parts)
        return found

    rest = iter(entries)
    return chain.from_iterable(map(cut, iter(lambda: list(islice(rest, _ENTRIES_AT_ONCE)), [])))


def is_trimmed(segment: Segment, file_length: float) -> bool:
    return file_length <= segment.end - segment.start + _TRIMMING_SLACK


def _unless_named_for_it(segment: Segment) -> Segment:
    named = TRIMMED.search(os.path.splitext(segment.path)[0])
    is_cut = named and named[0] == f'_{segment.start:06.0f}_{segment.end:06.0f}'
    return Segment(segment.path) if is_cut else segment
