"""A row of a list, and how a later list corrects an earlier one."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mmvi2clr.lists.folders import address_under, warn_once
from mmvi2clr.video.segments import Segment


class Entry(NamedTuple):
    """A `label` or `source` is None if the row says nothing of it, and '' if its cell is empty.

    `details` is a hash of the row's other cells, unless it has times.
    """

    line: int
    name: str
    label: str | None = None
    source: str | None = None
    file: str = ''
    details: int = 0
    is_confirmed: bool = False
    may_be_past_end: bool = False


def later_wins(lists: list[list[Entry]], root: str) -> Iterator[Entry]:
    """All entries. A later list's labels replace those that they overlap, and so do its sources."""
    later: dict[Segment, Entry] = {}
    relabelled: dict[str, np.ndarray] = defaultdict(lambda: np.empty((0, 2)))
    sources: dict[str, str] = {}
    corrected = []
    for entries in reversed(lists):
        segments = [Segment.at(os.path.normpath(address_under(root, e.name))) for e in entries]
        rows = []
        spans = defaultdict(list)
        for entry, segment in zip(entries, segments, strict=True):
            # A whole video without a label is one that nobody has come to yet.
            if entry.label or (entry.label == '' and not segment.is_whole):
                spans[segment.path].append((segment.start, segment.end))
            entry = entry._replace(source=sources.get(segment.path, entry.source))
            if segment in later and entry.label and later[segment].label == '':
                warn_once(f'{later[segment].file} empties labels of {entry.file or "a folder"}.')
                rows.append((entry._replace(label=''), segment))
            elif entry.label and segment not in later:
                rows += [(part, segment) for part in _outside(entry, relabelled[segment.path])]
            else:
                rows.append((entry, segment))
        for entry, segment in zip(entries, segments, strict=True):
            if entry.label is not None:
                later.setdefault(segment, entry)
        sources = {s.path: e.source for e, s in rows if e.source is not None} | sources
        for path, added in spans.items():
            relabelled[path] = np.concatenate([relabelled[path], added])
        corrected.append(rows)

    listed = set()
    for rows in reversed(corrected):
        for entry, segment in rows:
            gives_only_source = entry.source and not entry.label and segment.is_whole
            if not (gives_only_source and entry.label is None and segment.path in listed):
                yield entry._replace(source=entry.source or sources.get(segment.path))
        listed |= {segment.path for _, segment in rows}


def _outside(entry: Entry, spans: np.ndarray) -> Iterator[Entry]:
    """What is left of an entry beside the (start, end) rows of `spans`."""
    path, start, end = Segment.at(entry.name)
    overlapping = sorted(spans[(spans[:, 0] < end) & (spans[:, 1] > start)].tolist())
    if not overlapping:
        yield entry
        return
    warn_once(f'A later list labels stretches of {entry.file or "a folder"} again, and wins there.')
    for next_start, next_end in [*overlapping, (end, end)]:
        if start < next_start:
            yield entry._replace(
                name=Segment(path, start, next_start).address, may_be_past_end=True
            )
        start = max(start, next_end)
