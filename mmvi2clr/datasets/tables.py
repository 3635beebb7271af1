"""A list file as rows of cells, in each way in which it might be read."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import multimode
from typing import Any, NamedTuple

from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import IMAGE_EXTENSIONS, VIDEO_EXTENSIONS

MAX_LINE_LENGTH = 1 << 17  # the csv module's limit for a cell
SAMPLED_ROWS = 200

Rows = Iterator[tuple[int, list[str]]]
"""Each row's line and cells."""

_EXTENSIONS = '|'.join(sorted(VIDEO_EXTENSIONS | IMAGE_EXTENSIONS))
FILE_NAME = re.compile(rf'.*\.(?i:{_EXTENSIONS})(?:#t=[-0-9:.npt]*(?:,[-0-9:.]+)?)?')
# A path may hold spaces and commas, so it is the extension or the quotes that show where it ends.
_LINE = re.compile(rf'(?:"((?:[^"]|"")*)"|({FILE_NAME.pattern}))(?:\s*([,;])\s*|\s+|$)(.*)')
_GAP = re.compile(r'\s*[,;]\s*|\s+')


class Reading(NamedTuple):
    """`kind` is 'records', which name their cells, 'lines', or a separator."""

    kind: str
    rows: Callable[[], Rows]


def readings(file: Path, is_there: Callable[[str], object]) -> list[Reading]:
    """The likelier ones first."""
    with file.open('rb') as content:
        start = re.match(rb'PAR1|\s*\[\s*\{|\s*\{\s*"', content.read(256))
    if start:
        return [Reading('records', partial(_named_rows, file, start[0].strip()[:1]))]
    *separated, spaced = (Reading(mark, partial(_separated, file, mark)) for mark in '\t,;| ')
    return [*separated, Reading('lines', partial(_path_and_rest, file, is_there)), spaced]


def lines_of(file: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that say something, without their padding and empty last cells."""
    for number, line in enumerate(_text(file), 1):
        if (line := line.strip().rstrip(',;\t '))[:2] not in ('', '#', '# '):
            yield number, line


def _text(file: Path) -> Iterator[str]:
    with file.open(encoding='utf-8', errors='surrogateescape', newline='') as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ''), 1):
            if '\0' in line:
                raise InputError(f'{file}, line {number}: not UTF-8 text; save the list as UTF-8')
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(f'{file}, line {number}: over the limit of {MAX_LINE_LENGTH}')
            yield line.lstrip('\ufeff')  # Joined files have inner byte-order marks.


def _separated(file: Path, mark: str) -> Rows:
    reader, line = csv.reader(_text(file), delimiter=mark, skipinitialspace=mark != ' '), 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]) and cells[0][:2] != '# ':
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f'{file}, line {line}: {error}; check its quotes') from error


def _path_and_rest(file: Path, is_there: Callable[[str], object]) -> Rows:
    """MMAction2's lines: a path that may hold spaces, and then the rest."""
    fields = None  # after a folder's name, which has no extension to end it
    for number, line in lines_of(file):
        if match := _LINE.fullmatch(line):
            quoted, name, mark, rest = match.groups()
            name = name or quoted.replace('""', '"')
            is_row = mark or '\t' in rest or rest[:1] == '"'
            cells = next(csv.reader([rest], delimiter=mark or '\t')) if is_row else [rest]
            yield number, [name, *map(str.strip, cells or [''])]
        elif line[0] != '#' or _after_folder(line, is_there):
            if fields is None:
                found = (_after_folder(each, is_there) for _, each in lines_of(file))
                rests = [rest for _, rest in filter(None, islice(found, SAMPLED_ROWS))]
                counts = (len(_GAP.split(rest)) if rest else 0 for rest in rests)
                fields = min(multimode(counts), default=0)
            gaps = list(_GAP.finditer(line))[-fields:] if fields else []
            name, rest = (line[: gaps[0].start()], line[gaps[0].end() :]) if gaps else (line, '')
            if not (rest[:1].isdigit() or is_there(name)):  # class names differ in their words
                name, rest = _after_folder(line, is_there) or (name, rest)
            counted = re.fullmatch(r'(\d+)[\s,;]+(\S.*)', rest)  # raw-frame lists give a count
            yield number, [name, *(counted.groups() if counted else [rest])]


def _after_folder(line: str, is_there: Callable[[str], object]) -> tuple[str, str] | None:
    """The longest start of the line that exists, and the rest."""
    gaps = [gap.span() for gap in re.finditer(r'\s*\t\s*' if '\t' in line else _GAP, line)]
    gaps = [(len(line), len(line)), *reversed(gaps)]
    return next(((line[:end], line[rest:]) for end, rest in gaps if is_there(line[:end])), None)


def _named_rows(file: Path, kind: bytes) -> Rows:
    try:
        titles = list({title: None for _, record in _records(file, kind) for title in record})
        yield 0, titles
        for line, record in _records(file, kind):
            values = map(record.get, titles)
            yield line, ['' if value is None or value != value else str(value) for value in values]
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f'{file}: is not a table with a record for each video: {error}') from error


def _records(file: Path, kind: bytes) -> Iterable[tuple[int, dict[str, Any]]]:
    if kind == b'[':
        return enumerate(json.loads(file.read_bytes()), 1)
    if kind == b'{':
        return ((number, json.loads(line)) for number, line in lines_of(file))
    from pyarrow.parquet import ParquetFile

    table = ParquetFile(file)
    titles = [column.name for column in table.schema_arrow if 'binary' not in str(column.type)]
    batches = (batch.to_pylist() for batch in table.iter_batches(columns=titles))
    return enumerate(chain.from_iterable(batches), 1)
