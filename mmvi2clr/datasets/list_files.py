"""The lines of a list file, as people type them and spreadsheets save them."""

import csv
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from mmvi2clr.datasets.decoding.video import IMAGE_EXTENSIONS, VIDEO_EXTENSIONS
from mmvi2clr.errors import InputError

MAX_LINE_LENGTH = 8192

Entry = tuple[int, str, str]
"""A line number, a video's name, and its label or ''."""

_EXTENSIONS = '|'.join(sorted(VIDEO_EXTENSIONS | IMAGE_EXTENSIONS))
# A path may hold spaces and commas, so it is the extension that shows where it ends.
_FILE = re.compile(rf'(.*\.(?i:{_EXTENSIONS}))(?:\s*([,;])\s*|\s+|$)(.*)')
_QUOTED = re.compile(r'"((?:[^"]|"")*)"(?:\s*([,;])\s*|\s+|$)(.*)')
_NOT_UTF8 = re.compile('[\0\udc80-\udcff]')
_GAP = re.compile(r'\s*[,;]\s*|\s+')
_PATH_COLUMN = re.compile(r'(video|clip|file|frame)?[ _]?(s|path|name|file|filename|dir)?')
_LABEL_COLUMN = re.compile(r'(label|class|category|action)[ _]?(s|id|name|index)?')


def lines_of(file: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that say something, without their padding and empty last cells."""
    with file.open(encoding='utf-8', errors='surrogateescape') as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ''), 1):
            if '\0' in line:
                raise not_utf8(file, number)
            if len(line.rstrip('\n')) > MAX_LINE_LENGTH:
                raise InputError(
                    f'{file}, line {number}: over the limit of {MAX_LINE_LENGTH} characters; '
                    'a list has one video on each line'
                )
            line = line.lstrip('\ufeff').strip().rstrip(',;\t ')  # Joined files have inner BOMs.
            if line and line != '#' and not line.startswith('# '):
                yield number, line


def not_utf8(file: Path, number: int) -> InputError:
    return InputError(f'{file}, line {number}: not UTF-8 text; save the list as UTF-8')


def entries_of(file: Path, root: str) -> Iterator[Entry]:
    """Raises `InputError` for a line that has no single reading."""
    first = next(lines_of(file), (0, ''))[1]
    if 'youtube_id' in first or re.fullmatch(r'.+_test_split\d\.txt', file.name):
        kind = 'kinetics' if 'youtube_id' in first else 'hmdb51'
        raise InputError(f'{file} is a published split; convert it with `mmvi2clr lists {kind}`')
    header = _header(first)
    is_table = header and not os.path.exists(os.path.join(root, first))
    for number, name, label in _rows(file, *header) if header and is_table else _lines(file, root):
        if '\\' in name and not os.path.exists(os.path.join(root, name)):
            name = name.replace('\\', '/')
        if not (name.isascii() and label.isascii()):
            # A file may really have such a name, and `scan` must be able to list it.
            odd_name = _NOT_UTF8.search(name) and not os.path.exists(os.path.join(root, name))
            if odd_name or (_NOT_UTF8.search(label) and label not in name):
                raise not_utf8(file, number)
        yield number, name, label


def _header(line: str) -> tuple[str, int, int | None, int] | None:
    """The delimiter, the path's and label's columns and the column count of a header row."""
    for delimiter in '\t;, ':
        cells = [cell.strip().lower() for cell in next(csv.reader([line], delimiter=delimiter), [])]
        paths = [at for at, cell in enumerate(cells) if cell and _PATH_COLUMN.fullmatch(cell)]
        labels = [at for at, cell in enumerate(cells) if _LABEL_COLUMN.fullmatch(cell)]
        if paths and not any(_FILE.match(cell) for cell in cells):
            path = next((at for at in paths if 'path' in cells[at]), paths[0])
            return delimiter, path, labels[0] if labels else None, len(cells)
    return None


def _rows(file: Path, delimiter: str, path: int, label: int | None, width: int) -> Iterator[Entry]:
    for number, line in islice(lines_of(file), 1, None):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        if len(cells) > width or len(cells) <= path or not cells[path].strip():
            raise InputError(
                f'{file}, line {number}: its cells do not match the header; '
                'give each row a path, and quote cells that hold the separator'
            )
        has_label = label is not None and label < len(cells)
        yield number, cells[path].strip(), cells[label or 0].strip() if has_label else ''


def _lines(file: Path, root: str) -> Iterator[Entry]:
    # A folder's name has no extension to end it, so the disk decides. A missing one is taken
    # to have as many fields after it as those that exist.
    bare = (line for _, line in islice(lines_of(file), 200) if not _FILE.match(line))
    usual = next(filter(None, (_split_on_disk(line, root) for line in bare)), None)
    fields = len(_GAP.split(usual[1])) if usual and usual[1] else 0
    has_files = any(_FILE.match(line.replace('"', '')) for _, line in islice(lines_of(file), 200))
    for number, line in lines_of(file):
        if line[0] == '"' and (match := _QUOTED.match(line)):
            name, separator, rest = match[1].replace('""', '"'), match[2], match[3]
        elif match := _FILE.match(line):
            name, separator, rest = match.groups()
        elif split := _split_on_disk(line, root):
            (name, rest), separator = split, None
        elif line[0] == '#':
            continue
        elif has_files and not usual and not re.search(r'[/\\]', line):
            raise InputError(
                f'{file}, line {number}: {line[:80]!r} names no video file or folder of frames; '
                'remove the line, or start it with "# "'
            )
        else:
            gaps = list(_GAP.finditer(line))[-fields:] if fields else []
            name, rest = (line[: gaps[0].start()], line[gaps[0].end() :]) if gaps else (line, '')
            separator = None
        if not rest.isdigit():
            rest = _label(rest, separator, os.path.join(root, name), f'{file}, line {number}')
        yield number, name, rest


def _split_on_disk(line: str, root: str) -> tuple[str, str] | None:
    """The longest start of the line that exists, and the rest."""
    gaps = [(len(line), len(line)), *reversed([gap.span() for gap in _GAP.finditer(line)])]
    for end, rest in gaps:
        if end and os.path.exists(os.path.join(root, line[:end].replace('\\', '/'))):
            return line[:end], line[rest:]
    return None


def _label(rest: str, separator: str | None, path: str, where: str) -> str:
    if match := _QUOTED.fullmatch(rest):
        if not match[3]:
            return match[1].replace('""', '"').strip()
    elif (match := re.fullmatch(r'\d+[\s,;]+(\S.*)', rest)) and not os.path.isfile(path):
        return match[1]  # MMAction2's raw-frame lists give the frame count first.
    elif '\t' not in rest and not (separator and separator in rest):
        return rest
    raise InputError(f'{where}: {rest!r} is more than one label; keep a path and one label')
