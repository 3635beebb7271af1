"""The one rule that chooses a decoder. Everything here runs in the decoder process."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from inspect import isgeneratorfunction
from typing import Any

from mmvi2clr.utils.cache import cache_key
from mmvi2clr.video import containers
from mmvi2clr.video.base import (
    IMAGE_EXTENSIONS,
    LONG,
    BadFile,
    Miscounted,
    TimedVideo,
    Video,
    extension,
)
from mmvi2clr.video.excerpt import Excerpt
from mmvi2clr.video.images import open_images
from mmvi2clr.video.segments import Segment
from mmvi2clr.video.with_decord import DecordVideo

_KEPT_OPEN = 8
_open: dict[str, Video] = {}  # long videos, the last used last
_needs_conversion: dict[bytes, bool] = {}


def apply(
    segment: Segment, job: Callable, decoder: str, fps: float | None, args: tuple
) -> Iterator[Any]:
    """What `job(video, *args)` returns or yields. If a decoder miscounts, the next one is tried."""
    is_timed, has_yielded = bool(fps) or not segment.is_whole, False
    for opener in _openers(segment.path, decoder, is_timed):
        try:
            with _opened(segment.path, opener) as video:
                if has_yielded:
                    break  # The caller starts again, and the frames are now counted.
                if isinstance(video, TimedVideo):
                    video = Excerpt(video, segment.start, segment.end, fps)
                result = job(video, *args)
                for item in result if isgeneratorfunction(job) else [result]:
                    has_yielded = True
                    yield item
                return
        except Miscounted:
            continue
        except Exception as error:
            if type(error).__module__ == 'av.error':
                raise _pyav().refusal(error, segment.path) from error
            raise
    raise BadFile('its frames are not where its index says; `mmvi2clr prepare` it')


@contextmanager
def _opened(path: str, opener: Callable[[str], Video]) -> Iterator[Video]:
    key = cache_key(path)
    video = _open.pop(key, None) or opener(path)
    video.concealed = ()
    try:
        yield video
    except BaseException:
        video.close()
        raise
    if video.length < LONG:
        return video.close()
    _open[key] = video
    if len(_open) > _KEPT_OPEN:
        _open.pop(next(iter(_open))).close()


def _openers(path: str, decoder: str, is_timed: bool) -> Iterator[Callable[[str], Video]]:
    """`decoder` is the one for plain H.264, which both read right."""
    try:
        status = os.stat(path)
        is_folder = stat.S_ISDIR(status.st_mode)
        if not (is_folder or stat.S_ISREG(status.st_mode)):
            raise BadFile('it is not a regular file; leave it out')
        if not (is_folder or status.st_size):
            raise BadFile('it is empty; fetch it again')
        if not os.access(path, os.R_OK):
            raise BadFile('it cannot be opened (Permission denied)')
    except FileNotFoundError as error:
        raise BadFile('it is missing; check the path') from error
    except OSError as error:
        raise BadFile(f'it cannot be opened ({error.strerror})') from error
    if is_folder or extension(path) in IMAGE_EXTENSIONS:
        yield open_images
        return
    track = None if is_timed else containers.inspect(path)
    if track and _has('decord') and (decoder == 'decord' or not _has('av')):
        if _has('av') and track.settings not in _needs_conversion:
            _needs_conversion[track.settings] = _pyav().needs_conversion(path)
        if not _needs_conversion.get(track.settings):
            yield lambda path: DecordVideo(path, track)
    yield _pyav().open_indexed
    yield _pyav().CountedVideo


@cache
def _has(package: str) -> bool:
    return find_spec(package) is not None


def _pyav() -> Any:
    if not _has('av'):
        raise BadFile('it needs PyAV, as all but short, plain H.264 in MP4 does: pip install av')
    from mmvi2clr.video import with_pyav

    return with_pyav
