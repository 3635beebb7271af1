"""Which reading of a list is meant, and which columns: by option, by header, else by content."""

import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from mmvi2clr.datasets.folders import Finder, warn_once
from mmvi2clr.datasets.tables import FILE_NAME, SAMPLED_ROWS, Reading, readings
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

Column = str | int | None
"""A title, or a number from 1."""

_TIME = r'(time|clip|segment|t)?_?({})_?(time)?(stamp)?_?(s|secs?|seconds)?'
_TITLES = {
    'path': r'(video|clip|file)s?|(video|clip|file|frame|youtube)?_?(path|name|file|dir|id)',
    'label': r'(label|class|category|action|activity|target)(_?(s|id|name|index))?',
    'source': r'(source|group)(_?id)?',
    'start': _TIME.format('start|begin'),
    'end': _TIME.format('end|stop'),
}


class Entry(NamedTuple):
    line: int
    name: str
    label: str = ''
    source: str = ''


def read_table(file: Path, root: str, path: Column, label: Column) -> 'Table':
    """Of all readings, the one that finds the most videos. Ids come last: they need a search."""
    for by_id in (False, True):
        finder, tables, faults = Finder(root, by_id), [], []
        for reading in readings(file, finder.find):
            try:
                rows = list(islice(reading.rows(), SAMPLED_ROWS))
                if rows and (len(rows[0][1]) > 1 or reading.kind == 'records'):
                    tables.append(Table(file, reading, rows, finder, path, label))
            except InputError as error:
                faults.append(error)
        best = max(tables, key=lambda table: table.fit, default=None)
        if best and (best.finds_videos or (best.holds_files and not best.titles)):
            break
    if not best or (faults and not best.finds_videos):
        raise faults[0] if faults else InputError(f'{file} holds no videos; give a list of them')
    if best.path_fault:
        raise InputError(best.path_fault)
    return best


class Table:
    """One reading of a list, judged by its first `rows`. A fault says why a column is not known."""

    def __init__(
        self,
        file: Path,
        reading: Reading,
        rows: list[tuple[int, list[str]]],
        finder: Finder,
        path: Column,
        label: Column,
    ) -> None:
        self.file, self._reading, self._finder = file, reading, finder
        self._has_header = self._is_header([cells for _, cells in rows], path, label)
        self.titles = rows[0][1] if self._has_header and reading.kind != 'lines' else []
        data = [cells for _, cells in rows[self._has_header :]]
        self._cells = [each[1:] for each in zip_longest(rows[0][1], *data, fillvalue='')]
        self._where = f'{file}' if self.titles else f'{file}, line {rows[0][0]}'
        self._roles = {role: at[0] for role in _TITLES if (at := _titled(self.titles, role))}
        is_titled = self._has_header and bool(self._roles or path or reading.kind == 'lines')
        self.path_fault = self.label_fault = ''
        self._roles['path'] = self._place(path) if path else self._choose_path()
        names = self._cells[self._roles['path']]
        # Weighed by length, since `a.mp4#t=1` is found wherever `a.mp4#t=1,2` is.
        found = sum(len(name) for name in names if finder.is_video(name))
        files = sum(map(_is_file, names))
        self.finds_videos, self.holds_files = found > 0, 2 * files >= len(names) > 0
        self._choose_label(label)
        is_regular = bool(self.titles) or len(set(map(len, data))) == 1
        has_label = not (label and self.label_fault)
        self.fit = (is_titled and found > 0, found, has_label, is_titled, files, is_regular)

    def _is_header(self, rows: list[list[str]], *named: Column) -> bool:
        first = rows[0]
        if self._reading.kind == 'records' or any(
            n in first and not n.isdigit() for n in map(str, named)
        ):
            return True
        if any(map(_is_file, first)):
            return False
        if self._reading.kind == 'lines':
            path, *others = ' '.join(first).split() or ['']
            return bool(_titled([path], 'path')) and len(_titled(others, 'label')) == len(others)
        has_numbers = any(map(str.isdigit, first))
        if not has_numbers and any(_titled(first, role) for role in _TITLES):
            return True
        is_data = any('/' in cell or self._finder.is_video(cell) for cell in first)
        has_files = any(_is_file(cell) for row in rows for cell in row)
        return not is_data and self._reading.kind != ' ' and (has_files or not has_numbers)

    def _choose_path(self) -> int:
        if self._reading.kind == 'lines':
            return 0
        titled = _titled(self.titles, 'path')
        merits = []
        for at, cells in enumerate(self._cells):
            signs = (
                any(map(self._finder.is_video, cells)),
                2 * sum(map(_is_file, cells)) > len(cells),
            )
            says_path = at in titled and 'path' in self.titles[at].lower()
            merits.append((at in titled and signs[0], *signs, at in titled, says_path))
        first, *rivals = (at for at, merit in enumerate(merits) if merit == max(merits))
        rivals = [at for at in rivals if self._cells[at] != self._cells[first]]
        if rivals and merits[first][1] and first not in titled:
            self.path_fault = self._ask('column of videos', [first, *rivals], '--path-column')
        return first

    def _choose_label(self, named: Column) -> None:
        path = self._roles['path']
        taken = self._roles.values()
        others = [at for at, cells in enumerate(self._cells) if any(cells) and at not in taken]
        if not self.titles and others[:1] == [path + 1] and self._counts_frames(path, len(others)):
            self._roles['frames'] = others.pop(0)
        is_row_number = any(
            at < path and self._cells[at] == tuple(map(str, range(len(self._cells[at]))))
            for at in others
        )
        if named:
            try:
                self._roles['label'] = self._place(named)
            except InputError as error:
                self.label_fault, self._roles['label'] = str(error), -1
        elif not self.titles and len(others) < 2 and not is_row_number:
            self._roles['label'] = others[0] if others else max(taken) + 1
        elif others and 'label' not in self._roles:
            self.label_fault = self._ask('label', others, '--label-column')

    def _counts_frames(self, path: int, num_others: int) -> bool:
        """As in MMAction2's raw-frame lists, whose extractors may count one frame fewer."""
        names, numbers = self._cells[path : path + 2]
        if any(map(_is_file, names)) or not all(map(str.isdecimal, numbers)):
            return False
        counts = zip(map(self._finder.count_frames, names), map(int, numbers), strict=True)
        agree = [number > 1 and count - number in (0, 1) for count, number in counts if count]
        return num_others > 1 or (bool(agree) and all(agree))

    def _ask(self, what: str, places: list[int], flag: str) -> str:
        shown = [*self.titles, *(cells[0] for cells in self._cells[len(self.titles) :])]
        choices = ' or '.join(f'{at + 1} ({shown[at][:30]!r})' for at in places)
        many = f'more than one {what} is possible, in' if places[1:] else f'the {what} may be in'
        return f'{self._where}: {many} column {choices}; choose with {flag}'

    def _place(self, column: Column) -> int:
        if str(column) in self.titles:
            return self.titles.index(str(column))
        if str(column).isdecimal() and 1 <= int(str(column)) <= len(self._cells):
            return int(str(column)) - 1
        if self._reading.kind == 'lines' and self._has_header:
            return 0
        known = ', '.join(map(repr, self.titles)) or f'1 to {len(self._cells)}'
        raise InputError(f'{self.file}: has no column {column!r}; its columns are {known}')

    def entries(self) -> Iterator[Entry]:
        self._check_times()
        path, label, source, start, end = (self._roles.get(role, -1) for role in _TITLES)
        width = len(self.titles) or max(len(self._cells), label + 1)
        padding = [''] * (len(self._cells) + 2)
        for line, cells in islice(self._reading.rows(), self._has_header, None):
            try:
                if any(cells[width:]):
                    if self.titles:
                        raise InputError('its cells do not match the header; quote the separator')
                    self.label_fault = f'{self.file}, line {line}: more than one label'
                cells += padding
                name = self._address(cells[path], cells[start], cells[end])
            except InputError as error:
                raise InputError(f'{self.file}, line {line}: {error}') from None
            yield Entry(line, name, cells[label], cells[source])

    def _check_times(self) -> None:
        for role in {'start', 'end'} & self._roles.keys():
            cells = list(filter(None, self._cells[self._roles[role]]))
            if cells and all(re.search(r'\d[-/]\d+[-/]\d', cell) for cell in cells):
                del self._roles[role]  # dates
        unused = [title for title in self.titles if re.search(r'(?i)(\b|_)(start|end|stop)', title)]
        if unused and not {'start', 'end'} & self._roles.keys():
            warn_once(
                f'{self.file}: whole files are read, since {", ".join(unused)} are not seconds '
                'into a video. Segments need the columns start and end.'
            )

    def _address(self, name: str, start: str, end: str) -> str:
        if not (name.isascii() and '\\' not in name and _is_file(name)):
            seconds = [f'{float(time):06.0f}' for time in (start, end) if time.isdecimal()]
            if len(seconds) == 2 and (trimmed := self._finder.find('_'.join([name, *seconds]))):
                return trimmed
            name = self._finder.find(name) or self._missing(name)
        if start or end:
            return Segment.between(Segment.at(name).path, start, end).address
        return Segment.at(name).address if '#t=' in name else name

    def _missing(self, name: str) -> str:
        if re.search('[\udc80-\udcff]', name):
            raise InputError('not UTF-8 text; save the list as UTF-8')
        if not name or (self.holds_files and not (_is_file(name) or re.search(r'[/\\]', name))):
            raise InputError(f'{name[:80]!r} names no video; remove it, or start it with "# "')
        return name.replace('\\', '/')


def _is_file(cell: str) -> bool:
    return bool(FILE_NAME.fullmatch(cell))


def _titled(titles: list[str], role: str) -> list[int]:
    names = (re.sub(r'\W+', '_', title.lower()).strip('_') for title in titles)
    return [at for at, name in enumerate(names) if re.fullmatch(_TITLES[role], name)]
