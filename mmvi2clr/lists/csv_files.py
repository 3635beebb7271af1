"""Writing tables that spreadsheets open safely, and that read back as lists."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mmvi2clr.utils.files import atomic_write, path_from
from mmvi2clr.video.segments import Segment

_FORMULA_STARTS = ('=', '+', '-', '@', '\t', '\r', '\n', ' ')
MARKS_FOR_NONE = frozenset(
    [
        'NA',
        'na',
        'N/A',
        'n/a',
        '#N/A',
        '<NA>',
        'nan',
        'NaN',
        'null',
        'NULL',
        '?',
        '--',
        *'-\u2013\u2014',
    ]
)
# The pages' csv.js has this rule too.
_MAY_BE_MARKED = re.compile(r"""(?is)[-=+@'\s[{?#<\u2013\u2014\d].*|.*[,;|].*|na|n/a|nan|null""")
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
    """What a cell says, after the apostrophe that marks what might not be taken for text."""
    return cell[1:] if cell.startswith("'") and _MAY_BE_MARKED.fullmatch(cell[1:]) else cell


def text_cell(text: str) -> str:
    """The inverse of `cell_text`. The apostrophe also keeps a spreadsheet from seeing a formula."""
    needs_mark = text.startswith((*_FORMULA_STARTS, "'")) or text in MARKS_FOR_NONE
    return f"'{text}" if needs_mark or re.fullmatch(r'\d+[.,]0+', text) else text


def path_cell(path: str) -> str:
    return os.path.join(os.curdir, path) if path.startswith(_FORMULA_STARTS) else path
