"""Which columns of a table hold what: by flag, else by title, else only if there is no doubt."""

import re
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from mmvi2clr.lists.csv_files import MARKS_FOR_NONE
from mmvi2clr.lists.folders import FILE_NAME, Finder
from mmvi2clr.utils.errors import InputError

TIME_UNITS = {
    's': r'(s|secs?|seconds|ss)$',
    'ms': r'(ms|msec|milliseconds)$',
    'min': r'(min|minutes)$',
    'frames': r'frames?(_|$)',
    'h': r'(h|hrs?|hours)$',
    'days': r'days$',
}
"""Each unit, best first, and the words of a title that state it."""

_SHORTER_THAN_A_FRAME = 0.02
TIME_FLAGS = '--start-column and --end-column or --duration-column, and --time-unit if not seconds'
_TIME = (
    r'((time|clip|segment|frame|t)_?)?({})(time)?'
    r'(_(time|timestamp|in|hh|mm|ss?|secs?|seconds|ms|msec|milliseconds|min|minutes|frames?))*'
)
_TITLES = {
    'path': r'(video|clip|file)s?|'
    r'(video|clip|media|frame|youtube)?_?(file)?_?(path|name|file|dir|id)',
    'label': r'(label|class|category|action|activity|target|behaviou?r|choice)'
    r'(_?(s|id|name|index))?',
    'source': r'source(_?id)?',
    'start': _TIME.format('start|begin|onset|from'),
    'end': _TIME.format('end|stop|offset|to'),
    'duration': _TIME.format('duration|dur|length'),
    'confidence': 'confidence',
    'confirmed': 'confirmed',
}
_NUMBER = r'-?\d+([.,:hm]\d+)*([eE]-\d+| ?[a-z]{1,3})?'
_CLOCK_OR_RANGE = rf'\d+(:\d\d)+([.,]\d+)?|\[?{_NUMBER}\s*(-|\u2013|to|,\s)\s*{_NUMBER}\]?'
_BELOW_ONE = r'0([.,]\d+)?|\d([.,]\d+)?[eE]-\d+'
_MOMENT_TITLE = r'(.*_)?(t|time|timestamp|frame|sec|seconds?)(_(s|ms|min))?'
_NO_TIME_TITLE = (
    r'|(score|level|num|n|unnamed)(_.*)?|k|cluster|novelty|frames|index|'
    r'subject|participant|trial|session|camera|group|rating|'
    r'(.*_)?(id|count|width|height|fps|size|score|similarity|fold|split|year|age|weight)'
)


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
        self.frame_rate = options.get('frame_rate')
        self._finder = finder
        self._options = options
        self.places = {'path': self._choose_path()}
        if self.unit != 'none':
            self._choose_times()
        # Beside '12,5', a time of '1,250' cannot be meant as thousands.
        self.has_decimal_commas = any(
            re.fullmatch(r'(0,\d+|\d+,(\d\d?|\d{4,}))', cell) for row in rows for cell in row
        )
        for role in ('source', 'confirmed', 'confidence'):
            if places := self._flagged(role) or self._titled(role):
                self.places[role] = places[0]
        try:
            self._choose_label()
        except InputError as error:
            self.label_fault = str(error)
        if 'start' in self.places:
            self._refuse_days()
        elif self.unit != 'none':
            self._refuse_unknown_times()

    @property
    def are_predictions(self) -> bool:
        """As `predict` and `timeline` write them. A person's confidence is seldom a probability."""
        at = self.places.get('confidence')
        is_label = self.places.get('label') in self._titled('label')
        return is_label and at is not None and self._share(at, rf'{_BELOW_ONE}|1([.,]0+)?') == 1

    def holding(self, is_wanted: Callable[[str], object] = bool) -> list[int]:
        return [at for at, cells in enumerate(self.cells) if any(map(is_wanted, cells))]

    def _share(self, place: int, pattern: str) -> float:
        """Of a column's different cells, those that match."""
        cells = set(self.cells[place]) - MARKS_FOR_NONE - {''}
        return sum(bool(re.fullmatch(pattern, cell)) for cell in cells) / max(1, len(cells))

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
        return self._titled_like(_TITLES[role])

    def _titled_like(self, pattern: str) -> list[int]:
        return [at for at, title in enumerate(self.titles) if re.fullmatch(pattern, _words(title))]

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
        unused += filter(
            self._is_time, self._titled_like('(.*_)?(start|begin|onset|end|stop)(_.*)?')
        )
        if unused:
            raise self._doubt_of_times(unused)

    def _refuse_unknown_times(self) -> None:
        """Or else a segment's label would go to its whole file."""
        known = [*self.places.values(), *self._titled_like(_NO_TIME_TITLE)]
        others = [at for at in self.holding() if at not in known]
        are_integers = all(self._share(at, r'[\d ]+') == 1 for at in others)
        if are_integers and self.label_fault and not self.titles:
            return  # MMAction2's lines may have several labels.
        numbers = [at for at in filter(self._is_time, others) if self._share(at, _NUMBER) >= 0.5]
        times = [at for at in others if self._share(at, _CLOCK_OR_RANGE) >= 0.5]
        times += [at for at in self._titled_like(_MOMENT_TITLE) if at in numbers]
        # One column of whole numbers, or of shares, is more often a count or a score.
        times += [at for at in numbers if self._share(at, r'[1-9]\d*[.,]\d*[1-9]\d*') > 0]
        if len(numbers) > 1 or set(times) - set(self._titled('duration')):
            raise self._doubt_of_times(numbers + times)

    def _refuse_days(self) -> None:
        """A spreadsheet keeps 0:00:30 as 0.000347222."""
        places = [self.places['start'], self.places.get('end', self.places.get('duration', -1))]
        if 'time_unit' in self._options or not all(
            self._share(at, _BELOW_ONE) == 1 for at in places
        ):
            return
        ends = [cell.replace(',', '.') for cell in self.cells[places[1]] if cell[:1].isdigit()]
        is_too_short = 0 < max(map(float, ends)) < _SHORTER_THAN_A_FRAME
        if is_too_short or any(len(end) > len('0.123456') for end in ends):
            raise InputError(
                f'its times, such as {ends[0]}, may be fractions of a day, as a spreadsheet keeps '
                'them; give --time-unit days, or --time-unit s'
            )

    def _doubt_of_times(self, places: list[int]) -> InputError:
        flags = f'{TIME_FLAGS}. If each row is a whole video, give --time-unit none'
        return self._doubt('time of a segment', sorted(set(places)), flags)

    def _time_column(self, role: str, unit: str) -> list[int]:
        """A title that states its unit wins over one that does not."""
        given = self._options.get('time_unit')
        if flagged := self._flagged(role):
            return flagged if (given or self._unit_of(flagged[0]) or 's') == unit else []
        places = [at for at in self._titled(role) if self._is_time(at) or not any(self.cells[at])]
        stated = [at for at in places if self._unit_of(at) == unit]
        plain = [at for at in places if not self._unit_of(at) and (given or 's') == unit]
        if len(stated or plain) > 1 and role != 'duration':
            raise self._doubt(role, stated or plain, f'--{role}-column')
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


def _words(title: str) -> str:
    """'startTime (s)' is 'start_time_s'."""
    return '_'.join(re.findall(r'[^\W_]+', re.sub(r'(?<=[a-z])(?=[A-Z])', ' ', title).lower()))
