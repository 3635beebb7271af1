"""Which videos were cut from one recording. Only the equality of sources is ever used."""

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from mmvi2clr.datasets.folders import warn_once
from mmvi2clr.utils.errors import InputError

if TYPE_CHECKING:
    from mmvi2clr.datasets.lists import VideoList


def source_names(videos: 'VideoList', groups: str | None) -> list[str]:
    """The match of `groups` in each file name, or else the list's column of sources.

    With neither, a video's file is its source.
    """
    paths = [os.path.normpath(videos.path(index)) for index in range(len(videos))]
    if groups is None:
        return [videos.source(index) or path for index, path in enumerate(paths)]
    return matches_in(paths, groups)


def matches_in(paths: list[str], groups: str) -> list[str]:
    try:
        matches = [re.search(groups, os.path.basename(path)) for path in paths]
    except re.error as error:
        raise InputError(f'--groups {groups!r}: {error}.') from error
    return [match[0] if match else path for match, path in zip(matches, paths, strict=True)]


def numbered(names: Iterable[str]) -> np.ndarray:
    """In the order in which they first appear, since a name may well contain the class."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)


def told_apart(names: Iterable[str]) -> np.ndarray:
    """`numbered`, unless all have one name. Such a column, as of 'youtube', names no recordings."""
    sources = numbered(names)
    if len(sources) > 1 and not sources.any():
        warn_once('All videos have one source, so it is ignored.')
        return np.arange(len(sources))
    return sources


def sources_of(videos: 'VideoList', groups: str | None) -> np.ndarray | None:
    """Each video's source as a number, or None if no two are known to share one."""
    if groups is None:
        named = told_apart(source_names(videos, None)) if videos.listed_sources else None
        return None if named is None or named.max() + 1 == len(videos) else named
    sources = numbered(source_names(videos, groups))
    if len(videos) > 1 and not sources.any():
        raise InputError(f'--groups {groups!r} puts all videos in one group.')
    if sources.max() + 1 == len(videos):
        raise InputError(
            f'--groups {groups!r} finds no two videos of one source among names such as '
            f'{os.path.basename(videos.name(0))}.'
        )
    return sources


def warn_of_shared_sources(train: 'VideoList', val: 'VideoList', groups: str | None = None) -> None:
    names = [set(source_names(videos, groups or videos.groups)) for videos in (train, val)]
    if train.origin != val.origin and (shared := names[0] & names[1]) and len(names[0]) > 1:
        warn_once(
            f'{train.origin} and {val.origin} share {len(shared)} sources, such as {min(shared)}. '
            'That can flatter the scores; `mmvi2clr split` keeps each source on one side.'
        )
