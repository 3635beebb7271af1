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
    located = [[(entry, _segment(root, entry)) for entry in entries] for entries in lists]
    last_rows = {}
    sources = {}
    spans = defaultdict(list)
    first_lists: dict[str, int] = {}
    for number, rows in enumerate(located):
        for entry, segment in rows:
            first_lists.setdefault(segment.path, number)
            if entry.label is not None:
                last_rows[segment] = number, entry
            if entry.source is not None:
                sources[segment.path] = number, entry.source
            # A whole video without a label is one that nobody has come to yet.
            if entry.label or (entry.label == '' and not segment.is_whole):
                spans[segment.path].append((number, segment.start, segment.end))
    relabelled = {path: np.array(each) for path, each in spans.items()}

    for number, rows in enumerate(located):
        for entry, segment in rows:
            only_gives_source = entry.source and entry.label is None and segment.is_whole
            if only_gives_source and first_lists[segment.path] < number:
                continue
            source_list, source = sources.get(segment.path, (number, None))
            if source_list != number:
                entry = entry._replace(source=source)
            last_list, last = last_rows.get(segment, (number, entry))
            if not entry.label:
                yield entry
            elif last_list > number and not last.label:
                warn_once(f'{last.file} empties labels of {entry.file or "earlier videos"}.')
                yield entry._replace(label='')
            else:  # If it is listed again, `VideoList` keeps the last label.
                later = relabelled[segment.path]
                yield from _outside(entry, later[later[:, 0] > last_list, 1:])


def _segment(root: str, entry: Entry) -> Segment:
    return Segment.at(os.path.normpath(address_under(root, entry.name)))


def _outside(entry: Entry, spans: np.ndarray) -> Iterator[Entry]:
    """What is left of an entry beside the (start, end) rows of `spans`."""
    path, start, end = Segment.at(entry.name)
    overlapping = sorted(spans[(spans[:, 0] < end) & (spans[:, 1] > start)].tolist())
    if not overlapping:
        yield entry
        return
    warn_once(f'A later list wins over stretches of {entry.file or "earlier videos"}.')
    for next_start, next_end in [*overlapping, (end, end)]:
        if start < next_start:
            rest = Segment(path, start, next_start)
            yield entry._replace(name=rest.address, may_be_past_end=True)
        start = max(start, next_end)
