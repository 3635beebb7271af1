"""Which columns of a table hold what: by flag, else by title, else only if there is no doubt."""

import re
from collections.abc import Callable
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from mmvi2clr.lists.folders import FILE_NAME, Finder
from mmvi2clr.utils.errors import InputError

TIME_UNITS = {
    's': r'(s|secs?|seconds|ss(_ms|_msec)?)$',
    'ms': r'(ms|msec|milliseconds)$',
    'min': r'(min|minutes)$',
    'frames': r'frames?(_|$)',
}
"""Each unit, best first, and the words of a title that state it."""

TIME_FLAGS = '--start-column and --end-column or --duration-column, and --time-unit if not seconds'
_TIME = (
    r'((time|clip|segment|frame|t)_?)?({})(time)?'
    r'(_(time|timestamp|in|hh|mm|ss?|secs?|seconds|ms|msec|milliseconds|min|minutes|frames?))*'
)
_TITLES = {
    'path': r'(video|clip|file)s?|'
    r'(video|clip|media|frame|youtube)?_?(file)?_?(path|name|file|dir|id)',
    'label': r'(label|class|category|action|activity|target|behaviou?r|choice|timelinelabel)'
    r'(_?(s|id|name|index))?',
    'source': r'(source|group)(_?id)?',
    'start': _TIME.format('start|begin|onset|from'),
    'end': _TIME.format('end|stop|offset|to'),
    'duration': _TIME.format('duration|dur|length'),
}


class Entry(NamedTuple):
    """A row of a list. `details` is a hash of its other cells, unless it has times."""

    line: int
    name: str
    label: str = ''
    source: str = ''
    file: str = ''
    details: int = 0


def is_title(cell: str) -> bool:
    return any(re.fullmatch(pattern, _words(cell)) for pattern in _TITLES.values())


class Columns:
    """`places` has the column of each role that the first `rows` of a table show.

    `options` are those of a `Videos`. An unclear label is only noted, in `label_fault`.
    """

    def __init__(
        self, titles: list[str], rows: list[list[str]], finder: Finder, options: dict[str, Any]
    ) -> None:
        self.titles = titles
        self.cells = [column[1:] for column in zip_longest(titles, *rows, fillvalue='')]
        self.label_fault = ''
        self.unit = options.get('time_unit', 's')
        self._finder = finder
        self._options = options
        self.places = {'path': self._choose_path()}
        self._choose_times()
        # Beside '12,5', a time of '1,250' cannot be meant as thousands.
        self.has_decimal_commas = any(
            re.fullmatch(r'(0,\d+|\d+,(\d\d?|\d{4,}))', cell) for row in rows for cell in row
        )
        if sources := self._titled('source'):
            self.places['source'] = sources[0]
        try:
            self._choose_label()
        except InputError as error:
            self.label_fault = str(error)

    def holding(self, is_wanted: Callable[[str], object] = bool) -> list[int]:
        return [at for at, cells in enumerate(self.cells) if any(map(is_wanted, cells))]

    def _flagged(self, role: str) -> list[int]:
        column = str(self._options.get(f'{role}_column', ''))
        if column and column in self.titles:
            return [self.titles.index(column)]
        if column.isdecimal() and 1 <= int(column) <= len(self.cells):
            return [int(column) - 1]
        if column:
            known = ', '.join(map(repr, self.titles)) or f'1 to {len(self.cells)}'
            raise InputError(f'has no column {column!r}; its columns are {known}')
        return []

    def _titled(self, role: str) -> list[int]:
        titles = enumerate(map(_words, self.titles))
        return [at for at, title in titles if re.fullmatch(_TITLES[role], title)]

    def _doubt(self, what: str, places: list[int], flags: str) -> InputError:
        shown = [*self.titles, *(cells[0] for cells in self.cells[len(self.titles) :])]
        choices = ' or '.join(f'{at + 1} ({shown[at][:30]!r})' for at in places)
        return InputError(f'the {what} may be in column {choices}; choose with {flags}')

    def _choose_path(self) -> int:
        titled = self._titled('path')
        holding = self.holding(self._finder.is_video) or self.holding(FILE_NAME.fullmatch)
        places = self._flagged('path') or holding or titled[:1] or [0]
        places = [at for at in places if at in titled] or places
        if len({tuple(map(self._finder.find, self.cells[at])) for at in places}) > 1:
            raise self._doubt('video', places, '--path-column')
        return places[0]

    def _choose_times(self) -> None:
        for unit in TIME_UNITS:
            found = {role: self._time_column(role, unit) for role in ('start', 'end', 'duration')}
            ending = 'duration' if self._flagged('duration') or not found['end'] else 'end'
            if found['start'] and found[ending]:
                self.places |= {'start': found['start'][0], ending: found[ending][0]}
                self.unit = unit
                return
        unused = self._flagged('start') + self._flagged('end') + self._flagged('duration')
        for at, title in enumerate(map(_words, self.titles)):
            if re.search(r'(^|_)(start|begin|onset|end|stop)(_|$)', title) and self._is_time(at):
                unused.append(at)
        if unused:
            raise self._doubt('time of a segment', sorted(set(unused)), TIME_FLAGS)
        if not self.titles and self.places['path'] == 0 and _are_thumos_times(self.cells[1:3]):
            self.places |= {'start': 1, 'end': 2}

    def _time_column(self, role: str, unit: str) -> list[int]:
        """A title that states its unit wins over one that does not."""
        given = self._options.get('time_unit')
        if flagged := self._flagged(role):
            return flagged if (given or self._unit_of(flagged[0]) or 's') == unit else []
        places = [at for at in self._titled(role) if self._is_time(at) or not any(self.cells[at])]
        stated = [at for at in places if self._unit_of(at) == unit]
        plain = [at for at in places if not self._unit_of(at) and (given or 's') == unit]
        if len(plain) > 1 and not stated and role != 'duration':
            raise self._doubt(role, plain, f'--{role}-column')
        return stated or plain

    def _unit_of(self, place: int) -> str | None:
        title = _words(self.titles[place]) if self.titles else ''
        units = [unit for unit, words in TIME_UNITS.items() if re.search(f'(^|_){words}', title)]
        return units[0] if units else None

    def _is_time(self, place: int) -> bool:
        """Dates and words are no times in a video."""
        cells = [cell for cell in self.cells[place] if re.search(r'\d', cell)]
        return any(not re.search(r'\d[-/.]\d+[-/.]\d', cell) for cell in cells)

    def _choose_label(self) -> None:
        taken = self.places.values()
        others = [at for at in self.holding() if at not in taken]
        titled = [at for at in self._titled('label') if at not in taken]
        exact = [at for at in titled if _words(self.titles[at]) == 'label']
        if not self.titles and others[:1] == [1] and self._has_frame_counts(len(others)):
            self.places['frames'] = others.pop(0)
        if places := self._flagged('label') or exact or titled:
            # A class's number beside its name leaves no doubt.
            rows = set(zip(*(self.cells[at] for at in places), strict=True))
            if any(len(set(self.cells[at])) < len(rows) for at in places):
                raise self._doubt('label', places, '--label-column')
            self.places['label'] = places[0]
        elif self.titles or len(others) > 1 or any(map(self._is_row_number, others)):
            if others:
                raise self._doubt('label', others, '--label-column')
        else:
            self.places['label'] = others[0] if others else max(taken) + 1

    def _is_row_number(self, place: int) -> bool:
        numbers = tuple(map(str, range(len(self.cells[place]))))
        return place < self.places['path'] and self.cells[place] == numbers

    def _has_frame_counts(self, num_others: int) -> bool:
        """As in MMAction2's raw-frame lists, whose extractors may count one frame fewer."""
        counts = [self._finder.count_frames(name) for name in self.cells[0]]
        if not (any(counts) and all(map(str.isdecimal, self.cells[1]))):
            return False
        pairs = zip(counts, map(int, self.cells[1]), strict=True)
        agree = all(listed > 1 and count - listed in (0, 1) for count, listed in pairs if count)
        return agree or num_others > 1


def _are_thumos_times(columns: list[tuple[str, ...]]) -> bool:
    """Without titles, only rising pairs of decimal numbers are sure to be times."""
    cells = [cell.replace(',', '.') for column in columns for cell in column]
    if len(columns) < 2 or not all(re.fullmatch(r'\d+(\.\d+)?', cell) for cell in cells):
        return False
    starts, ends = np.array(cells, float).reshape(2, -1)
    return bool((starts < ends).all()) and not all(map(str.isdecimal, cells))


def _words(title: str) -> str:
    """'startTime (s)' is 'start_time_s'."""
    return '_'.join(re.findall(r'[^\W_]+', re.sub(r'(?<=[a-z])(?=[A-Z])', ' ', title).lower()))
