"""Writing lists that read back as they were meant."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from mmvi2clr.datasets.lists import VideoList
from mmvi2clr.errors import InputError
from mmvi2clr.files import atomic_write


def write_lines(file: Path, lines: Iterable[str]) -> None:
    with atomic_write(file) as stream:
        stream.writelines(f'{line}\n'.encode(errors='surrogateescape') for line in lines)


def write_list(file: Path, entries: Iterable[tuple[str, str]]) -> None:
    """Writes (path, label or '') pairs. Paths inside the list's folder become relative to it."""
    folder = os.path.join(os.path.abspath(file.parent), '')
    write_lines(file, (_line(folder, path.removeprefix(folder), label) for path, label in entries))


def label_of(videos: VideoList, index: int) -> str:
    """The class name where there is one, so that lists lacking a class still agree."""
    if videos.labels is None:
        return ''
    label = int(videos.labels[index])
    return videos.classes[label] if videos.classes else str(label)


def check_listable(path: str) -> None:
    if '\n' in path or '\r' in path:
        raise InputError(
            f'{path!r} has a line break in its name, which no list can hold; rename it'
        )


def _line(folder: str, name: str, label: str) -> str:
    odd_label = label and not re.fullmatch(r'\d+|[^\W\d][\w ()\'-]*(?<! )', label)
    odd_name = re.search(r'^([\s"\ufeff]|# )|[\s,;]$', name)
    if odd_label or odd_name or os.path.exists(os.path.join(folder, f'{name} {label}')):
        return f'{_quoted(name)} {_quoted(label)}' if label else _quoted(name)
    return f'{name} {label}' if label else name


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))
