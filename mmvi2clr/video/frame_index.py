"""Where each frame of a file is. A long video's index is made once, and kept on disk."""

import os
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from mmvi2clr.utils.cache import DAMAGE, cache_folder
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.video.base import LONG

_FORMAT_VERSION = 1
_KEPT_IN_MEMORY = 64
_recent: dict[str, 'FrameIndex'] = {}


class FrameIndex(NamedTuple):
    """For each frame in display order, its second and the stamp that the decoder gives it: its
    timestamp or, if the frames were counted, the number of its packet."""

    times: np.ndarray
    stamps: np.ndarray
    keys: np.ndarray
    """A row for each keyframe: its frame, its stamp, a timestamp to seek to, and its byte."""
    duration: float
    promised: float
    is_counted: bool
    layout: np.ndarray
    """The width and height as stored, and the display matrix's a, b, c and d."""


def recall(key: str) -> FrameIndex | None:
    if key not in _recent:
        with suppress(*DAMAGE), np.load(cache_folder('indexes', f'{key}.npz')) as file:
            if file['format_version'] == _FORMAT_VERSION:
                _keep(key, FrameIndex(*(file[name][()] for name in FrameIndex._fields)))
    return _recent.get(key)


def remember(key: str, index: FrameIndex) -> None:
    _keep(key, index)
    if len(index.times) < LONG:
        return
    path = cache_folder('indexes', f'{key}.npz')
    with suppress(OSError, Timeout):  # it will be made again, or another process is writing it
        os.makedirs(path.parent, exist_ok=True)
        with FileLock(path.with_suffix('.lock'), timeout=0), atomic_write(path) as file:
            np.savez(file, format_version=_FORMAT_VERSION, **index._asdict())


def _keep(key: str, index: FrameIndex) -> None:
    _recent[key] = index
    if len(_recent) > _KEPT_IN_MEMORY:
        del _recent[next(iter(_recent))]
