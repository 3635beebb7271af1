"""Writing lists that read back as they were meant."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from mmvi2clr.datasets.lists import VideoList, read_videos
from mmvi2clr.utils.csv_files import write_table
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write


def write_lines(file: Path, lines: Iterable[str]) -> None:
    with atomic_write(file) as stream:
        stream.writelines(f'{line}\n'.encode(errors='surrogateescape') for line in lines)


def write_list(file: Path, entries: Iterable[Sequence[str]]) -> None:
    """Writes each address, its label or '', and perhaps its source, which makes it a table.

    Paths inside the list's folder become relative to it.
    """
    folder = os.path.join(os.path.abspath(file.parent), '')
    rows = [(address.removeprefix(folder), *rest) for address, *rest in entries]
    if file.suffix.lower() == '.csv' or any(any(row[2:]) for row in rows):
        columns = dict(zip(('video', 'label', 'source'), zip(*rows, strict=True), strict=False))
        write_table(file, columns or {'video': ()})
    else:
        write_lines(file, (_line(folder, *row[:2]) for row in rows))


def entry_of(videos: VideoList, index: int) -> tuple[str, str, str]:
    """For `write_list`. A segment's file is its source anyway, so that is left out."""
    source = videos.source(index)
    is_own = source == os.path.normpath(videos.path(index))
    return videos.address(index), videos.label(index), '' if is_own else source


def require_no_labels(file: Path) -> None:
    """A list that somebody has filled in is hours of work."""
    with suppress(InputError):
        if not (file.is_file() and any(read_videos(file).written.texts)):
            return
    if file.stat().st_size:
        raise InputError(f'{file}: may hold labels. Give it as --labels, and write another file.')


def check_listable(path: str) -> None:
    if '\n' in path or '\r' in path:
        raise InputError(
            f'{path!r} has a line break in its name, which no list can hold; rename it'
        )


def _line(folder: str, name: str, label: str) -> str:
    odd_label = label and not re.fullmatch(r'\d+|[^\W\d][\w ()\'-]*(?<! )', label)
    odd_name = re.search(r'^([\s"\ufeff[{]|# )|[\s,;]$|[\t|]', name)
    if odd_label or odd_name or os.path.exists(os.path.join(folder, f'{name} {label}')):
        return f'{_quoted(name)} {_quoted(label)}' if label else _quoted(name)
    return f'{name} {label}' if label else name


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))
