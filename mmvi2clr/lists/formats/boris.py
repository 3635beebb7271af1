"""The aggregated and tabular events that BORIS 10.0 and 7.13 export.

An observation plays its files one after another. An event's time counts from the start of the
first, plus the observation's offset. Only the first player's files are labelled.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

from mmvi2clr.lists.folders import address_under, warn_once
from mmvi2clr.lists.list_file import Annotation, ListFile, number
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.durations import durations

NAME = 'BORIS'
_OFFSET = 'time offset (s)'
_MEDIA = ('media file', 'media file name', 'media file path')
_PLAYER = re.compile(r'player #1: ?([^|]*)')
_SLACK = 1.0  # seconds by which BORIS and we may differ on a playlist's length


def recognises(file: ListFile) -> bool:
    return file.rows_if(_is_header) is not None


def read(file: ListFile) -> Iterator[Annotation]:
    label_title = str(file.options.get('label_column', 'behavior')).casefold()
    for rows in _observations(file):
        files, lengths = _playlist(file, [row for _, row in rows])
        if _OFFSET not in rows[0][1]:
            warn_once(f'{file.path}: has no time offsets. If you set any, give the .boris file.')
        starts = list(accumulate(lengths[:-1], initial=number(rows[0][1].get(_OFFSET) or 0)))
        marks = []
        for line, row in rows:
            within = {
                'observation': row.get('observation id', ''),
                'subject': row.get('subject', ''),
            }
            event = Annotation(line, '', row.get(label_title, row['behavior']), within=within)
            modifiers = tuple(row[title] for title in row if title.startswith('modifier'))
            is_state = row.get('status', row.get('behavior type')) != 'POINT'
            key: tuple | None = (
                (within['subject'], row['behavior'], modifiers) if is_state else None
            )
            times = [row['start (s)'], row['stop (s)']] if 'stop (s)' in row else [row['time']]
            if len(times) == 2:  # An aggregated event starts and stops in one row.
                key = (line,)
            marks += [(key, event._replace(start=number(time))) for time in times if files]
        yield from in_files(paired(marks), files, starts)


def paired(marks: Iterable[tuple[tuple | None, Annotation]]) -> Iterator[Annotation]:
    """A state starts at one mark, and stops at the next with its key. A point event has no key."""
    started: dict[tuple, Annotation] = {}
    for key, event in marks:
        if key is None:
            yield event._replace(end=event.start)
        elif key in started:
            yield started.pop(key)._replace(end=event.start)
        else:
            started[key] = event
    for event in started.values():
        raise InputError(
            f'{event.label!r} starts at {event.start:g} s of {event.within["observation"]!r}, and '
            'never stops. Fix the unpaired events in BORIS.'
        )


def in_files(
    events: Iterable[Annotation], files: list[str], starts: list[float]
) -> Iterator[Annotation]:
    """Each event in the seconds of its file. One that goes on in the next file is cut in two."""
    borders = [-math.inf, *starts[1:], math.inf]
    for event in events:
        for at, video in enumerate(files):
            start, end = max(event.start, borders[at]), min(event.end, borders[at + 1])
            if start < end or borders[at] <= event.start < borders[at + 1]:
                yield event._replace(video=video, start=start - starts[at], end=end - starts[at])


def _is_header(cells: list[str]) -> bool:
    titles = set(map(str.casefold, cells))
    has_times = {'start (s)', 'stop (s)'} <= titles or 'time' in titles
    return has_times and 'behavior' in titles and bool({'observation id', 'total length'} & titles)


def _observations(file: ListFile) -> Iterable[list[tuple[int, dict[str, str]]]]:
    """BORIS 7's tabular export has the observation's fields above the header."""
    observations = defaultdict(list)
    above: dict[str, str] = {}
    titles: list[str] = []
    for line, cells in file.rows_if(_is_header) or ():
        if _is_header(cells):
            titles = [cell.casefold() for cell in cells]
        elif not titles or not any(cells[2:]):
            above[cells[0].casefold()] = ''.join(cells[1:2])
        else:
            row = above | dict(zip(titles, cells, strict=False))
            row['media'] = next((row[title] for title in _MEDIA if title in row), '')
            has_playlist = 'total length' in row or _PLAYER.match(row.get('source', ''))
            key = row.get('observation id'), '' if has_playlist else row['media']
            observations[key].append((line, row))
    return observations.values()


def _playlist(file: ListFile, rows: list[dict[str, str]]) -> tuple[list[str], list[float]]:
    """The files and their seconds. BORIS 7 names only those in which an event starts."""
    if listed := _PLAYER.match(rows[0].get('source', '')):
        files = listed[1].split(';')
    else:
        rows = sorted(rows, key=lambda row: number(row.get('start (s)') or row['time']))
        files = list(dict.fromkeys(row['media'] for row in rows))
    if files[0] in ('NA', 'LIVE', ''):
        warn_once(f'{file.path}: observations without a video are left out.')
        return [], []
    stated = rows[0].get('media duration (s)', 'NA').split('|')[0].split(';')
    if listed and 'NA' not in stated:
        return files, list(map(number, stated))
    paths = [address_under(file.root, file.finder.find(name) or name) for name in files]
    measured = durations(paths)
    lengths = [measured.get(path, math.nan) for path in paths]
    total = number(rows[0].get('total length', 'NA').replace('NA', '0'))
    if math.isnan(sum(lengths[:-1])) or sum(lengths) < total - _SLACK:
        raise InputError(
            f'the times of {files[-1]} count from the start of files that are missing or not '
            'named. Give the .boris file in its place.'
        )
    return files, lengths
