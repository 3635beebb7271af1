"""Which videos were cut from one recording. Only the equality of sources is ever used."""

import os
import re
from collections.abc import Hashable, Iterable

import numpy as np

from mmvi2clr.lists.folders import warn_once
from mmvi2clr.utils.errors import InputError

# The opening of brackets that are there for the syntax: `(cam|door)`, or `(_b)?`.
_NAMES_NOTHING = re.compile(r'(?<!\\)\((?=[\w-]+(?:\|[\w-]+)+\)|(?!\?)[^()]*\)[?*+{])')


def match_in(path: str, groups: str) -> str:
    """The part of the file's name that the brackets in `groups` match, or all of `groups` does."""
    match = _search(path, groups)
    if not match:
        return ''
    return '_'.join(filter(None, match.groups())) or match[0]


def whole_match_in(path: str, groups: str) -> str:
    match = _search(path, groups)
    return match[0] if match else ''


def _search(path: str, groups: str) -> re.Match[str] | None:
    try:
        return re.search(_NAMES_NOTHING.sub('(?:', groups), os.path.basename(path))
    except re.error as error:
        raise InputError(f'--groups {groups!r}: {error}.') from error


def matches_in(paths: list[str], groups: str) -> list[str]:
    """Without a match, a file is its own source."""
    return [match_in(path, groups) or path for path in paths]


def numbered(names: Iterable[Hashable]) -> np.ndarray:
    """In the order in which they first appear, since a name may well contain the class."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)


def source_numbers(names: Iterable[str]) -> np.ndarray:
    """`numbered`, unless all have one name. Such a column, as of 'youtube', names no recordings."""
    sources = numbered(names)
    if len(sources) > 1 and not sources.any():
        warn_once('All videos have one source, so it is ignored.')
        return np.arange(len(sources))
    return sources


def shared_sources(names: list[str], groups: str | None) -> np.ndarray | None:
    """Each video's source as a number, or None if no two share one."""
    if groups is not None and len(names) > 1 and len(set(names)) == 1:
        raise InputError(f'--groups {groups!r} puts all videos in one group.')
    sources = source_numbers(names)
    if sources.max() + 1 < len(names):
        return sources
    if groups is not None:
        raise InputError(
            f'--groups {groups!r} finds no two videos of one source among names such as '
            f'{os.path.basename(names[0])}.'
        )
    return None
