"""Writing lists that read back as they were meant."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mmvi2clr.lists.cells import PATH_FIRST, encoding_of
from mmvi2clr.lists.csv_files import path_cell, text_cell, write_table
from mmvi2clr.lists.formats import format_of
from mmvi2clr.lists.labels import CLASS_NUMBER
from mmvi2clr.lists.list_file import ListFile
from mmvi2clr.lists.records import holds_records
from mmvi2clr.lists.tables import Table, split_table
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write, path_from
from mmvi2clr.video.segments import Segment, time_text


def write_lines(file: Path, lines: Iterable[str]) -> None:
    with atomic_write(file) as stream:
        stream.writelines(f'{line}\n'.encode(errors='surrogateescape') for line in lines)


def write_list(file: Path, entries: Iterable[Sequence[str]]) -> None:
    """Writes each address, its label or '', and perhaps its source, which makes it a table.

    Paths become relative to the list's folder.
    """
    rows = list(entries)
    if file.suffix.lower() == '.csv' or any(any(row[2:]) for row in rows):
        columns = dict(zip(('video', 'label', 'source'), zip(*rows, strict=True), strict=False))
        write_table(file, columns or {'video': ()})
    else:
        folder = str(file.parent)
        are_numbers = all(CLASS_NUMBER.fullmatch(row[1]) for row in rows if row[1])
        lines = (_line(folder, path_from(file, row[0]), row[1], are_numbers) for row in rows)
        write_lines(file, lines)


def extensible_table(existing: Videos) -> Table:
    """A user's list, if it is one that rows can be added to."""
    file = Path(str(existing.paths)).expanduser()
    root = os.path.abspath(os.path.expanduser(existing.root or file.parent))
    if holds_records(file) or format_of(ListFile(file, root, existing.options())):
        raise InputError(f'{file}: rows are added only to plain text tables.')
    table = split_table(file, root, existing.options(), bool(existing.root))
    table.choose_columns()
    return table


def extend_list(existing: Videos, entries: Iterable[Sequence[str]]) -> None:
    """Adds a row to a user's list, in its layout, for each of `entries`. No byte of it changes."""
    table = extensible_table(existing)
    file = table.file.resolve()
    encoding = encoding_of(file)
    text = file.read_bytes().decode(encoding, 'surrogateescape')
    ending = '\r\n' if '\r\n' in text else '\n'
    if text and not text.endswith(('\n', '\r')):
        text += ending
    text += ''.join(_row_for(table, *entry) + ending for entry in entries)
    mode = file.stat().st_mode
    with atomic_write(file) as stream:
        stream.write(text.encode(encoding, 'surrogateescape'))
        os.fchmod(stream.fileno(), mode)


def _row_for(table: Table, address: str, label: str = '', source: str = '') -> str:
    root, places = table.finder.root, table.columns.places
    segment = Segment.at(path_from(os.path.join(root, table.file.name), address))
    if len(table.titles) < 2 and places['path'] == 0 and table.separator in (PATH_FIRST, '\t'):
        return _line(root, segment.address, label)
    values = {
        'path': path_cell(segment.address),
        'label': text_cell(label),
        'source': text_cell(source),
    }
    if 'end' in places and table.columns.unit == 's' and not segment.is_whole:
        values['path'] = path_cell(segment.path)
        values['start'] = time_text(segment.start)
        values['end'] = '' if math.isinf(segment.end) else time_text(segment.end)
    cells = [''] * max(len(table.columns.cells), max(places.values()) + 1)
    for role, place in places.items():
        cells[place] = values.get(role, '')
    row = io.StringIO()
    separator = ' ' if table.separator == PATH_FIRST else table.separator
    quoting: Any = csv.QUOTE_ALL if separator == ' ' else csv.QUOTE_MINIMAL
    csv.writer(row, delimiter=separator, quoting=quoting).writerow(cells)
    return row.getvalue().removesuffix('\r\n')


def entry_of(videos: VideoList, index: int) -> tuple[str, str, str]:
    """A video's address, label and source, for `write_list`. Unclear labels are not passed on."""
    label = '' if videos.label_fault else videos.label(index)
    return videos.address(index), label, videos.source(index)


def check_listable(path: str) -> None:
    if '\n' in path or '\r' in path:
        raise InputError(
            f'{path!r} has a line break in its name, which no list can hold; rename it'
        )


def _line(folder: str, name: str, label: str, are_numbers: bool = True) -> str:
    label = f"'{label}" if label[:1].isdecimal() and not are_numbers else text_cell(label)
    odd_label = label and not re.fullmatch(r'\d+|[^\W\d][\w ()\'-]*(?<! )', label)
    odd_name = re.search(r'^([\s"\ufeff[{]|# )|[\s,;]$|[\t|]', name)
    if odd_label or odd_name or os.path.exists(os.path.join(folder, f'{name} {label}')):
        return f'{_quoted(name)} {_quoted(label)}' if label else _quoted(name)
    return f'{name} {label}' if label else name


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))
