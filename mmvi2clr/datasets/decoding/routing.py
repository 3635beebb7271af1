"""The one rule that chooses a decoder. Everything here runs in the decoder process."""

import os
import stat
from collections.abc import Callable
from contextlib import closing
from importlib.util import find_spec
from typing import Any, TypeVar

from mmvi2clr.datasets.decoding import containers
from mmvi2clr.datasets.decoding.images import ImageVideo, frame_files
from mmvi2clr.datasets.decoding.video import (
    IMAGE_EXTENSIONS,
    BadFile,
    Miscounted,
    Video,
    extension,
)
from mmvi2clr.datasets.decoding.with_decord import DecordVideo

Result = TypeVar('Result')


def apply(job: Callable[..., Result], path: str, decoder: str, *args: Any) -> Result:
    """Calls `job(video, *args)`; again, with counted frames, if the file's index proves wrong."""
    try:
        try:
            with closing(open_video(path, decoder)) as video:
                return job(video, *args)
        except Miscounted:
            with closing(_pyav().CountedVideo(path)) as video:
                return job(video, *args)
    except Exception as error:
        if type(error).__module__ == 'av.error':
            cause = getattr(error, 'strerror', error)
            raise BadFile(f'it is damaged or not a video ({cause}); fetch it again') from error
        raise


def open_video(path: str, decoder: str) -> Video:
    """`decoder` is the one for plain H.264, which both read right."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            return ImageVideo(frame_files(path))
        if not stat.S_ISREG(status.st_mode):
            raise BadFile('it is not a regular file; leave it out')
        if not status.st_size:
            raise BadFile('it is empty; fetch it again')
        if extension(path) in IMAGE_EXTENSIONS:
            return ImageVideo([path])
        track = containers.inspect(path)
    except FileNotFoundError as error:
        raise BadFile('it is missing; check the path') from error
    except OSError as error:
        raise BadFile(f'it cannot be opened ({error.strerror})') from error
    if track and decoder == 'decord':
        return DecordVideo(path, track)
    return _pyav().IndexedVideo(path, is_plain=track is not None)


def _pyav() -> Any:
    if find_spec('av') is None:
        raise BadFile('it needs PyAV, as all but sound, plain H.264 in MP4 does: pip install av')
    from mmvi2clr.datasets.decoding import with_pyav

    return with_pyav
