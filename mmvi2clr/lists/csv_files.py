"""Writing tables that spreadsheets open safely, and that read back as lists."""

import csv
import io
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mmvi2clr.utils.files import atomic_write, path_from
from mmvi2clr.video.segments import Segment

_FORMULA_STARTS = ('=', '+', '-', '@', '\t', '\r', '\n', ' ')
_MARKS_FOR_NONE = ('na', 'n/a', 'nan', 'null', '#n/a', '<na>', '-', '--', '\u2013', '\u2014', '?')
_PATH_COLUMNS = ('video', 'duplicate_of')


def write_table(path: str | Path, columns: Mapping[str, Iterable]) -> None:
    """Videos are named from the table's folder, and no text becomes a spreadsheet's formula."""
    table = io.StringIO()
    cells = []
    for title, column in columns.items():
        if title in _PATH_COLUMNS:
            cells.append([path_cell(path_from(path, str(cell))) for cell in column])
        else:
            cells.append([text_cell(cell) if isinstance(cell, str) else cell for cell in column])
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows([columns, *zip(*cells, strict=True)])
    with atomic_write(path) as file:
        # Without the byte-order mark, Excel garbles every name that is not ASCII.
        file.write(table.getvalue().encode('utf-8-sig', 'surrogateescape'))


def segment_columns(
    segments: Sequence[Segment], has_times: bool, title: str = 'video'
) -> dict[str, list]:
    """The paths under `title`, and the times if wanted. A file's own end is an empty cell."""
    columns: dict[str, list] = {title: [segment.path for segment in segments]}
    if has_times:
        prefix = '' if title == 'video' else f'{title}_'
        columns[f'{prefix}start'] = [segment.start for segment in segments]
        columns[f'{prefix}end'] = ['' if math.isinf(end) else end for _, _, end in segments]
    return columns


def cell_text(cell: str) -> str:
    """What a cell says: nothing if it is a mark such as NA, and the text after a text mark."""
    if cell.casefold() in _MARKS_FOR_NONE:
        return ''
    return cell[1:] if cell.startswith("'") and _needs_text_mark(cell[1:]) else cell


def text_cell(text: str) -> str:
    """The inverse of `cell_text`, with the apostrophe that keeps a spreadsheet's cell text."""
    return f"'{text}" if _needs_text_mark(text) else text


def path_cell(path: str) -> str:
    return os.path.join(os.curdir, path) if path.startswith(_FORMULA_STARTS) else path


def _needs_text_mark(text: str) -> bool:
    return text.startswith((*_FORMULA_STARTS, "'")) or text.casefold() in _MARKS_FOR_NONE
