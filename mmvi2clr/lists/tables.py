"""A list file as entries: its separator, its header, and what each row says."""

import csv
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from mmvi2clr.lists.cells import PATH_FIRST, SAMPLED_ROWS, SEPARATORS, Rows, text_rows
from mmvi2clr.lists.columns import Columns, Entry, is_title
from mmvi2clr.lists.cutting import timed_address
from mmvi2clr.lists.folders import FILE_NAME, Finder
from mmvi2clr.lists.records import RECORDS, holds_records, record_rows
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment


def read_table(file: Path, root: str, options: dict[str, Any]) -> 'Table':
    """The file as split by the separator that shows the most videos. Ids need a search."""
    separators = [RECORDS] if holds_records(file) else SEPARATORS
    folder = os.path.abspath(file.parent)

    def best(start: str, by_id: bool = False) -> Table:
        finder = Finder(start, folder, by_id)
        return max((Table(file, each, finder, options) for each in separators), key=Table.fit)

    table = best(root)
    # Our own lists start at their folder, though --video-root may be given for another input.
    if not table.finds_videos and root != folder and best(folder).finds_videos:
        table = best(folder)
    if not table.finds_videos and (table.titles or not table.holds_files):
        table = best(root, by_id=True)
    if not (table.sample or table.titles):
        raise InputError(f'{file} holds no videos; give a list of them')
    try:
        table.columns = Columns(table.titles, table.sample, table.finder, options)
    except InputError as error:
        raise InputError(f'{file}: {error}') from None
    table.columns.has_decimal_commas |= table.separator == ';'
    return table


class Table:
    """A list split at one separator. Its first rows decide the layout for all."""

    columns: Columns

    def __init__(self, file: Path, separator: str, finder: Finder, options: dict[str, Any]) -> None:
        self.file = file
        self.separator = separator
        self.finder = finder
        self._flagged = {str(value) for key, value in options.items() if key.endswith('_column')}
        rows: list[list[str]] = []
        with suppress(csv.Error):  # It is reported later, if this is the right separator.
            rows.extend(cells for _, cells in islice(self._rows(), SAMPLED_ROWS))
        num_above, self.titles = self._find_header(rows)
        self._above = rows[:num_above]  # Joined files repeat them.
        self.sample = [row for row in rows if row not in self._above]
        cells = [cell for row in self.sample for cell in row]
        # By length, since `a.mp4#t=1` is found wherever `a.mp4#t=1,2` is.
        self.finds_videos = sum(map(len, filter(finder.is_video, cells)))
        self.holds_files = sum(map(len, filter(FILE_NAME.fullmatch, cells)))

    def fit(self) -> tuple[int, bool, bool, int]:
        has_header = len(self.titles) > 1
        is_regular = has_header and all(len(row) == len(self.titles) for row in self.sample)
        return self.finds_videos, is_regular, has_header, self.holds_files

    def _rows(self) -> Rows:
        """Without empty rows and comments."""
        if self.separator == RECORDS:
            yield from record_rows(self.file)
            return
        for line, cells in text_rows(self.file, self.separator, self.finder):
            is_comment = cells and cells[0].startswith('#') and self._is_comment(cells)
            if any(cells) and not is_comment:
                yield line, cells

    def _is_comment(self, cells: list[str]) -> bool:
        """A file's name or a column's title may start with # too."""
        is_alone = self.separator in (PATH_FIRST, ' ') or not any(cells[1:])
        looks_so = cells[0][1:2] == ' ' or (is_alone and not FILE_NAME.fullmatch(cells[0]))
        return looks_so and not self.finder.is_video(cells[0])

    def _find_header(self, rows: list[list[str]]) -> tuple[int, list[str]]:
        """How many rows precede the videos, and the columns' titles, if there are any."""
        if self.separator == RECORDS or not rows:
            return 1, rows[0] if rows else []
        if self.separator == PATH_FIRST:
            words = [re.split(r'[\s,;]+', ' '.join(row).strip()) for row in rows]
        else:
            words = rows
        known = []
        for row, cells in zip(rows, words, strict=True):
            known.append(self._count_titles(cells))
            if not known[-1] and any(map(self.finder.is_video, row)):
                break
        if any(known):
            header = known.index(max(known))
            is_heading = not any(words[header][1:]) and any(any(row[1:]) for row in rows[header:])
            return header + 1, [] if is_heading else words[header]
        files = [at for at, row in enumerate(rows) if any(map(FILE_NAME.fullmatch, row))]
        # Ids look like unknown titles, so only the first row may be those.
        num_above = min(files[0] if files else 1, len(known) - 1)
        last = list(filter(None, rows[num_above - 1])) if num_above else []
        is_data = any(cell.isdigit() or '/' in cell for cell in last)
        if len(last) > 1 and not is_data and self.separator not in (PATH_FIRST, ' '):
            return num_above, rows[num_above - 1]
        return num_above if files else 0, []

    def _count_titles(self, cells: list[str]) -> int:
        if any(cell.isdigit() or FILE_NAME.fullmatch(cell) for cell in cells):
            return 0
        count = sum(is_title(cell) or cell in self._flagged for cell in cells)
        is_sentence = self.separator in (PATH_FIRST, ' ') and 2 * count <= len(cells)
        return 0 if is_sentence else count

    def entries(self) -> Iterator[Entry]:
        columns, origin = self.columns, str(self.file)
        path, label, source = (columns.places.get(role, -1) for role in ('path', 'label', 'source'))
        width = len(self.titles) or max(len(columns.cells), label + 1)
        padding = [''] * (width + 1)  # The cell at -1, of a column that is not there, is empty.
        line = 0
        try:
            for line, cells in self._rows():
                if cells in self._above:
                    continue
                if any(cells[width:]):
                    if self.titles:
                        raise InputError('its cells do not match the header; quote the separator')
                    columns.label_fault = f'line {line} has more than one label'
                cells += padding
                name = self._locate(cells[path])
                if 'start' in columns.places:
                    name = timed_address(name, cells, columns, self.finder)
                elif '#t=' in name:
                    name = Segment.at(name).address
                cells[path] = ''
                details = 0 if 'start' in columns.places else hash(tuple(filter(None, cells)))
                yield Entry(line, name, cells[label], cells[source], origin, details)
        except (InputError, csv.Error) as error:
            where = '' if str(error).startswith(origin) else f'{origin}, line {line}: '
            raise InputError(f'{where}{error}') from None

    def _locate(self, name: str) -> str:
        is_file = FILE_NAME.fullmatch(name)
        if is_file and name.isascii() and '\\' not in name and not self.finder.is_elsewhere(name):
            return name
        if found := self.finder.find(name):
            return found
        if re.search('[\udc80-\udcff]', name):
            raise InputError('not UTF-8 text; save the list as UTF-8')
        may_be_folder = self.finder.by_id or not self.holds_files or re.search(r'[/\\]', name)
        if not (name and (is_file or may_be_folder)):
            raise InputError(f'{name[:80]!r} names no video; remove it, or start it with "# "')
        return name.replace('\\', '/')

    def describe(self) -> str:
        """Such as "path in 'video', label in column 2"."""
        places = self.columns.places.items()
        if self.titles:
            parts = [f'{role} in {self.titles[at]!r}' for role, at in places]
        else:
            parts = [
                f'{role} in column {at + 1}' for role, at in places if at in self.columns.holding()
            ]
        unit = f' (times in {self.columns.unit})' if 'start' in self.columns.places else ''
        return ', '.join(parts) + unit
