"""A list's segments, checked against their files and cut into windows."""

import math
import os
from collections.abc import Iterator
from itertools import islice

from mmvi2clr.lists.entries import Entry
from mmvi2clr.lists.folders import TRIMMED, address_under, warn_once
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.durations import durations
from mmvi2clr.video.segments import Segment

_ENTRIES_AT_ONCE = 20_000
_TRIMMING_SLACK = 1.0  # seconds; cutting without encoding again is not exact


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
    late: list[Entry] = []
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
                if entry.may_be_past_end:
                    late += [entry] if segment.end < math.inf else []
                    continue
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
    if late:
        warn_once(
            f'{late[0].file}: {len(late)} segments start past the end of their video, as '
            f'{late[0].name} does, and are left out.'
        )


def is_trimmed(segment: Segment, file_length: float) -> bool:
    return file_length <= segment.end - segment.start + _TRIMMING_SLACK


def _unless_named_for_it(segment: Segment) -> Segment:
    """A file named `ID_000010_000020` is those seconds of an upload already."""
    named = TRIMMED.search(os.path.splitext(segment.path)[0])
    is_cut = named and named[0] == f'_{segment.start:06.0f}_{segment.end:06.0f}'
    return Segment(segment.path) if is_cut else segment
