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
_SAMPLED_LINES = 200

Entry = tuple[int, str, str, str]
"""A line number, a video's name, its label and its source. The last two may be ''."""

_EXTENSIONS = '|'.join(sorted(VIDEO_EXTENSIONS | IMAGE_EXTENSIONS))
# A path may hold spaces and commas, so it is the extension that shows where it ends.
_FILE = re.compile(rf'(.*\.(?i:{_EXTENSIONS}))(?:\s*([,;])\s*|\s+|$)(.*)')
_QUOTED = re.compile(r'"((?:[^"]|"")*)"(?:\s*([,;])\s*|\s+|$)(.*)')
_NOT_UTF8 = re.compile('[\0\udc80-\udcff]')
_GAP = re.compile(r'\s*[,;]\s*|\s+')
_SLASH = re.compile(r'[/\\]')
_PATH_COLUMN = re.compile(
    r'(video|clip|file)s?|((video|clip|file|frame)[ _]?)?(path|name|file|dir)'
)
_LABEL_COLUMN = re.compile(r'(label|class|category|action|target)([ _]?(s|id|name|index))?')
_SOURCE_COLUMN = re.compile(r'(source|group)([ _]?id)?')


def lines_of(file: Path, keep_indent: bool = False) -> Iterator[tuple[int, str]]:
    """The numbered lines that say something, without their padding and empty last cells."""
    with file.open(encoding='utf-8', errors='surrogateescape') as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ''), 1):
            if '\0' in line:
                raise _not_utf8(file, number)
            if len(line.rstrip('\n')) > MAX_LINE_LENGTH:
                raise InputError(
                    f'{file}, line {number}: over the limit of {MAX_LINE_LENGTH} characters; '
                    'a list has one video on each line'
                )
            line = line.lstrip('\ufeff').rstrip().rstrip(',;\t ')  # Joined files have inner BOMs.
            if line.lstrip()[:2] not in ('', '#', '# '):
                yield number, line if keep_indent else line.lstrip()


def _not_utf8(file: Path, number: int) -> InputError:
    return InputError(f'{file}, line {number}: not UTF-8 text; save the list as UTF-8')


def _not_a_video(file: Path, number: int, line: str) -> InputError:
    return InputError(
        f'{file}, line {number}: {line[:80]!r} names no video file or folder of frames; '
        'remove the line, or start it with "# "'
    )


def entries_of(file: Path, root: str) -> Iterator[Entry]:
    """Raises `InputError` for a line that has no single reading."""
    first = next(lines_of(file, keep_indent=True), (0, ''))[1]
    if 'youtube_id' in first or re.fullmatch(r'.+_test_split\d\.txt', file.name):
        kind = 'kinetics' if 'youtube_id' in first else 'hmdb51'
        raise InputError(f'{file} is a published split; convert it with `mmvi2clr lists {kind}`')
    for number, name, label, source in _split(file, root, first):
        if '\\' in name and not os.path.exists(os.path.join(root, name)):
            name = name.replace('\\', '/')
        if not (name.isascii() and label.isascii()):
            # A file may really have such a name, and `scan` must be able to list it.
            odd_name = _NOT_UTF8.search(name) and not os.path.exists(os.path.join(root, name))
            if odd_name or (_NOT_UTF8.search(label) and label not in name):
                raise _not_utf8(file, number)
        yield number, name, label, source


def _split(file: Path, root: str, first: str) -> Iterator[Entry]:
    """By columns if the first line is a table's header, and otherwise line by line."""
    for delimiter in '\t;,':
        cells = [cell.lower() for cell in _cells(first, delimiter)]
        paths = [at for at, cell in enumerate(cells) if _PATH_COLUMN.fullmatch(cell)]
        labels = [at for at, cell in enumerate(cells) if _LABEL_COLUMN.fullmatch(cell)]
        sources = [at for at, cell in enumerate(cells) if _SOURCE_COLUMN.fullmatch(cell)]
        has_data = any(cell.isdigit() or _FILE.match(cell) for cell in cells)
        if len(cells) > 1 and paths and not has_data:
            path = next((at for at in paths if 'path' in cells[at]), paths[0])
            return _rows(file, root, delimiter, len(cells), path, [labels[:1], sources[:1]])
    path_title, *others = first.lower().replace('"', '').split() or ['']
    is_header = _PATH_COLUMN.fullmatch(path_title) and all(map(_LABEL_COLUMN.fullmatch, others))
    return _lines(file, root, skip=1 if is_header else 0)


def _cells(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _rows(
    file: Path, root: str, delimiter: str, width: int, path: int, optional: list[list[int]]
) -> Iterator[Entry]:
    has_files = False
    for number, line in islice(lines_of(file, keep_indent=True), 1, None):
        cells = _cells(line, delimiter)
        cells += [''] * (width - len(cells))
        if len(cells) > width or not cells[path]:
            raise InputError(
                f'{file}, line {number}: its cells do not match the header; '
                'give each row a path, and quote cells that hold the separator'
            )
        if _FILE.match(cells[path]):
            has_files = True
        elif has_files and not _SLASH.search(line) and not os.path.exists(f'{root}/{cells[path]}'):
            raise _not_a_video(file, number, line)  # Such as a spreadsheet's row of totals.
        label, source = (cells[column[0]] if column else '' for column in optional)
        yield number, cells[path], label, source


def _lines(file: Path, root: str, skip: int) -> Iterator[Entry]:
    sample = [line for _, line in islice(lines_of(file), skip, _SAMPLED_LINES)]
    # A folder's name has no extension to end it, so the disk decides. A missing one is taken
    # to have as many fields after it as those that exist.
    bare = (line for line in sample if not _FILE.match(line))
    usual = next(filter(None, (_split_on_disk(line, root) for line in bare)), None)
    fields = len(_GAP.split(usual[1])) if usual and usual[1] else 0
    has_files = any(_FILE.match(line.replace('"', '')) for line in sample)
    for number, line in islice(lines_of(file), skip, None):
        if line[0] == '"' and (match := _QUOTED.match(line)):
            name, separator, rest = match[1].replace('""', '"'), match[2], match[3]
        elif match := _FILE.match(line):
            name, separator, rest = match.groups()
        elif split := _split_on_disk(line, root):
            (name, rest), separator = split, None
        elif line[0] == '#':
            continue
        elif has_files and not usual and not _SLASH.search(line):
            raise _not_a_video(file, number, line)
        else:
            gaps = list(_GAP.finditer(line))[-fields:] if fields else []
            name, rest = (line[: gaps[0].start()], line[gaps[0].end() :]) if gaps else (line, '')
            separator = None
        if rest and not rest.isdigit():
            rest = _label(rest, separator, os.path.join(root, name), f'{file}, line {number}')
        yield number, name, rest, ''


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
    elif (match := re.fullmatch(r'\d+[\s,;]+(\S.*)', rest)) and _is_folder(path):
        return match[1]  # MMAction2's raw-frame lists give the frame count first.
    elif '\t' not in rest and not (separator and separator in rest):
        return rest
    raise InputError(f'{where}: {rest!r} is more than one label; keep a path and one label')


def _is_folder(path: str) -> bool:
    """Going by its name, if it is missing."""
    return os.path.isdir(path) or not (_FILE.match(path) or os.path.exists(path))
