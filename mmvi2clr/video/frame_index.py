"""Where each frame of a file is. A long video's index is made once, and kept on disk."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mmvi2clr.utils.cache import DAMAGE, cache_folder, cache_write, mark_used
from mmvi2clr.video.base import LONG_VIDEO

_FORMAT_VERSION = 3
_KEPT_IN_MEMORY = 64
_recent: dict[str, 'FrameIndex'] = {}


class FrameIndex(NamedTuple):
    times: np.ndarray
    """Each frame's second, in display order."""
    stamps: np.ndarray
    """What the decoder calls each frame: its timestamp or, if counted, its packet's number."""
    keys: np.ndarray
    """A row for each keyframe: its frame, its stamp, a timestamp to seek to, and its byte."""
    duration: float
    promised: float
    layout: np.ndarray
    """The width and height as stored, and the display matrix's a, b, c and d."""
    is_counted: bool = False
    is_regular: bool = False
    """Every packet is shown, and every GOP is closed."""


def load_index(key: str) -> FrameIndex | None:
    if key not in _recent:
        path = cache_folder('indexes', f'{key}.npz')
        with suppress(*DAMAGE), np.load(path) as file:
            mark_used(path)
            if file['format_version'] == _FORMAT_VERSION:
                # Indexing by () turns an array without axes back into a number.
                _keep(key, FrameIndex(*(file[name][()] for name in FrameIndex._fields)))
    return _recent.get(key)


def save_index(key: str, index: FrameIndex) -> None:
    _keep(key, index)
    if len(index.times) < LONG_VIDEO:
        return
    # Without a place to write it, the index is made again next time.
    with suppress(OSError), cache_write(cache_folder('indexes', f'{key}.npz')) as file:
        np.savez(file, format_version=_FORMAT_VERSION, **index._asdict())


def _keep(key: str, index: FrameIndex) -> None:
    _recent[key] = index
    if len(_recent) > _KEPT_IN_MEMORY:
        oldest = next(iter(_recent))
        del _recent[oldest]
