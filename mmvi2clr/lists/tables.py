"""A plain list as entries: its separator, its header, and what each row says."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from mmvi2clr.lists.cells import PATH_FIRST, SAMPLED_ROWS, SEPARATORS, Rows, text_rows
from mmvi2clr.lists.columns import Columns, is_title
from mmvi2clr.lists.entries import Entry
from mmvi2clr.lists.folders import FILE_NAME, Finder, warn_once
from mmvi2clr.lists.labels import LabelCells
from mmvi2clr.lists.records import RECORDS, UNKNOWN_LAYOUT, holds_records, record_rows
from mmvi2clr.lists.times import timed_address
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

_DOWNLOADS = (['video', 'label', 'confirmed'], ['video', 'start', 'end', 'label', 'confirmed'])
_NOT_CONFIRMED = ('no', 'n', 'false', '0')


def split_table(file: Path, root: str, options: dict[str, Any], has_root: bool) -> 'Table':
    """The file as split by the separator that shows the most videos. Ids need a search."""
    separators = [RECORDS] if holds_records(file) else SEPARATORS
    folder = os.path.abspath(file.parent)

    def best(start: str, by_id: bool = False) -> Table:
        finder = Finder(start, folder, by_id, may_search=has_root and start == root)
        return max((Table(file, each, finder, options) for each in separators), key=Table.fit)

    table = best(root)
    # Our own lists start at their folder, though --video-root may be given for another input.
    if not table.finds_videos and root != folder and best(folder).finds_videos:
        table = best(folder)
    if not table.finds_videos and (table.titles or not table.holds_files):
        table = best(root, by_id=True)
    elif table.may_gain_by_id():
        table = max(table, best(table.finder.root, by_id=True), key=lambda each: each.finds_videos)
    if not (table.sample or table.titles):
        raise InputError(f'{file} holds no videos; give a list of them')
    return table


class Table:
    """A list split at one separator. Its first rows decide the layout for all."""

    columns: Columns

    def __init__(self, file: Path, separator: str, finder: Finder, options: dict[str, Any]) -> None:
        self.file = file
        self.separator = separator
        self.finder = finder
        self.label_fault = ''
        self._options = options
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

    def may_gain_by_id(self) -> bool:
        """Whether ids stand among its files, or bare names that may lie in subfolders."""
        for row in self.sample if self.titles else self._above + self.sample:
            if self.holds_files and not any(map(self.finder.is_video, row)):
                files = list(filter(FILE_NAME.fullmatch, row))
                if not files or (self.finder.may_search and '/' not in files[0]):
                    return True
        return False

    def choose_columns(self, other_titles: Sequence[list[str]] = ()) -> None:
        """A flag is for another list if it names a title of that one, or if ours are all known."""
        elsewhere = {title for titles in other_titles for title in titles} - set(self.titles)
        if self.titles and all(map(is_title, self.titles)):
            elsewhere |= {each for each in self._flagged if not each.isdecimal()} - set(self.titles)
        options = {
            name: value
            for name, value in self._options.items()
            if not (name.endswith('_column') and value in elsewhere)
        }
        if other_titles and self.titles in _DOWNLOADS:  # A page's times are always seconds.
            options = {}
        names_videos = self.finds_videos or self.holds_files or any(map(is_title, self.titles))
        # If there are videos and it names none of them, the root is not what is wrong.
        is_unknown = not (names_videos or 'path_column' in options) and self.finder.videos
        if is_unknown or (not self.finds_videos and self.sample and self.sample[0][0][:1] == '<'):
            raise InputError(f'{self.file}: {UNKNOWN_LAYOUT}.')
        try:
            self.columns = Columns(self.titles, self.sample, self.finder, options)
        except InputError as error:
            raise InputError(f'{self.file}: {error}') from None
        self.columns.has_decimal_commas |= self.separator == ';'
        self.label_fault = self.columns.label_fault
        if 'source' not in self.columns.places:
            for title in filter(re.compile(r'(?i)group[ _]?(id)?').fullmatch, self.titles):
                warn_once(
                    f'{self.file}: if {title!r} names the recording of each video, give '
                    f'--source-column {title!r}.'
                )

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
        roles = ('path', 'label', 'source', 'confirmed')
        path, label, source, confirmed = (columns.places.get(role, -1) for role in roles)
        if confirmed == label:
            confirmed = -1
        width = len(self.titles) or max(len(columns.cells), label + 1)
        padding = [''] * (width + 1)  # The cell at -1, of a column that is not there, is empty.
        is_mmaction = not self.titles and self.separator in (PATH_FIRST, ' ')
        labels = LabelCells(((row + padding)[label] for row in self.sample), is_mmaction)
        # Only an empty cell under a title takes an earlier list's label away.
        no_label = '' if self.titles and label >= 0 else None
        are_predictions = columns.are_predictions
        num_labels = num_unconfirmed = line = 0
        try:
            for line, cells in self._rows():
                if cells in self._above:
                    continue
                if any(cells[width:]):
                    if self.titles:
                        raise InputError('its cells do not match the header; quote the separator')
                    self.label_fault = f'line {line} has more than one label'
                cells += padding
                name = self._locate(cells[path], line)
                if 'start' in columns.places:
                    name = timed_address(name, cells, columns, self.finder)
                elif '#t=' in name:
                    name = Segment.at(name).address
                cells[path] = ''
                details = 0 if 'start' in columns.places else hash(tuple(filter(None, cells)))
                is_denied = cells[confirmed].casefold() in _NOT_CONFIRMED
                is_confirmed = bool(cells[confirmed]) and not is_denied
                text = labels.text(cells[label], line) or no_label
                if is_denied or (are_predictions and not is_confirmed):
                    num_unconfirmed += bool(text)
                    text = None
                num_labels += bool(text)
                recording = cells[source] if source >= 0 else None
                yield Entry(line, name, text, recording, origin, details, is_confirmed)
        except (InputError, csv.Error) as error:
            where = '' if str(error).startswith(origin) else f'{origin}, line {line}: '
            raise InputError(f'{where}{error}') from None
        self.label_fault = self.label_fault or labels.finish(origin)
        unconfirmed = (
            f'{num_unconfirmed} rows are predictions that nobody has confirmed, so they have no '
            "label. Confirm them in their page, or write yes in a column 'confirmed'."
        )
        if num_unconfirmed and num_labels:
            warn_once(f'{origin}: {unconfirmed}')
        elif num_unconfirmed:
            self.label_fault = unconfirmed

    def _locate(self, name: str, line: int) -> str:
        is_file = FILE_NAME.fullmatch(name)
        is_plain = is_file and name.isascii() and '\\' not in name and not self.finder.by_id
        if is_plain and not (self.finder.may_search and self.finder.is_elsewhere(name)):
            return name
        if found := self.finder.locate(name, f'{self.file}, line {line}'):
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
