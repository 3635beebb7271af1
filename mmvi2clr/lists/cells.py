"""A text file as rows of cells, split at a separator or after the path that starts each line."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import multimode

from mmvi2clr.lists.folders import FILE_NAME, Finder
from mmvi2clr.utils.errors import InputError

MAX_LINE_LENGTH = 1 << 17  # the csv module's limit for a cell
SAMPLED_ROWS = 200
PATH_FIRST = 'path first'
SEPARATORS = ('\t', ';', ',', '|', PATH_FIRST, ' ')

Rows = Iterator[tuple[int, list[str]]]
"""Each row's line and cells."""

# A path may hold spaces and commas, so it is the quotes or the extension that show where it ends.
_LINE = re.compile(rf'(?:"((?:[^"]|"")*)"|({FILE_NAME.pattern}))(?:\s*([,;])\s*|\s+|$)(.*)')
_TWO_NUMBERS = re.compile(r'(\d[\d.,:]*)\s+(\d[\d.,:]*)(?:\s+(.*))?')
_FRAME_COUNT = re.compile(r'(\d+)\s+(.*)')


def text_rows(file: Path, separator: str, finder: Finder) -> Rows:
    if separator == PATH_FIRST:
        yield from _path_first_rows(file, finder)
        return
    reader = csv.reader(_text(file), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        yield line, [cell.strip() for cell in cells]
        if reader.line_num > line and any(FILE_NAME.match(c.partition('\n')[2]) for c in cells):
            raise csv.Error(f'the quote in line {line} is not closed')
        line = reader.line_num + 1


def encoding_of(file: Path) -> str:
    with file.open('rb') as content:
        start = content.read(4)
    if start.startswith((b'PK\x03\x04', b'\xd0\xcf\x11\xe0')):
        raise InputError(f'{file}: is a spreadsheet or an archive. Save it as CSV.')
    return json.detect_encoding(start)  # UTF-8, or Windows' UTF-16


def lines_of(file: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that are not empty, without their padding and empty last cells."""
    for number, line in enumerate(_text(file), 1):
        if line := line.strip().rstrip(',;\t '):
            yield number, line


def _text(file: Path) -> Iterator[str]:
    encoding = encoding_of(file)
    errors = 'surrogateescape' if encoding.startswith('utf-8') else 'replace'
    with file.open(encoding=encoding, errors=errors, newline='') as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ''), 1):
            if '\0' in line:
                raise InputError(f'{file}, line {number}: not UTF-8 text; save the list as UTF-8')
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(f'{file}, line {number}: over the limit of {MAX_LINE_LENGTH}')
            yield line.lstrip('\ufeff')  # Joined files have inner byte-order marks.


def _path_first_rows(file: Path, finder: Finder) -> Rows:
    """MMAction2's lines: a path that may hold spaces, perhaps numbers, and a label."""
    num_words = None
    for number, line in lines_of(file):
        if match := _LINE.fullmatch(line):
            quoted, name, mark, rest = match.groups()
            name = name or quoted.replace('""', '"')
            if mark or '\t' in rest or rest.startswith('"'):
                cells = next(csv.reader([rest], delimiter=mark or '\t', skipinitialspace=True))
                yield number, [name, *map(str.strip, cells)]
                continue
            numbers = _TWO_NUMBERS.fullmatch(rest)
        elif '\t' in line:
            yield number, [cell.strip() for cell in line.split('\t')]
            continue
        else:
            if num_words is None:
                num_words = _usual_words_after_name(file, finder)
            name, rest = _name_and_rest(line, num_words, finder)
            numbers = _TWO_NUMBERS.fullmatch(rest)
            if not finder.by_id:
                numbers = numbers or _FRAME_COUNT.fullmatch(rest)
        yield number, [name, *(numbers.groups('') if numbers else [rest])]


def _usual_words_after_name(file: Path, finder: Finder) -> int:
    """A folder or an id has no extension. Those that exist show where a missing one ends."""
    rests = [_after_existing(line, finder) for _, line in islice(lines_of(file), SAMPLED_ROWS)]
    return min(multimode(len(rest.split()) for rest in rests if rest is not None), default=0)


def _name_and_rest(line: str, num_words: int, finder: Finder) -> tuple[str, str]:
    rest = line.removeprefix(line.rsplit(maxsplit=num_words)[0]).strip()
    if not rest[:1].isdigit():  # Class names differ in their number of words.
        found = _after_existing(line, finder)
        rest = rest if found is None else found
    return line.removesuffix(rest).rstrip(), rest


def _after_existing(line: str, finder: Finder) -> str | None:
    """What follows the longest start of the line that exists."""
    ends = [gap.start() for gap in re.finditer(r'\s+|$', line)]
    return next((line[end:].strip() for end in reversed(ends) if finder.find(line[:end])), None)
