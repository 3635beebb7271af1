"""The one rule that chooses a decoder. Everything here runs in the decoder process."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import isgeneratorfunction
from typing import Any

import av

from mmvi2clr.video.base import (
    IMAGE_EXTENSIONS,
    LONG_VIDEO,
    BadFile,
    Miscounted,
    TimedVideo,
    Video,
    extension,
)
from mmvi2clr.video.child import report_tracks
from mmvi2clr.video.decord_reader import DecordVideo
from mmvi2clr.video.excerpt import Excerpt
from mmvi2clr.video.frame_index import load_index
from mmvi2clr.video.identity import cache_key
from mmvi2clr.video.images import open_images
from mmvi2clr.video.process import Request
from mmvi2clr.video.pyav_counted import CountedVideo
from mmvi2clr.video.pyav_indexed import IndexedVideo
from mmvi2clr.video.pyav_reader import explain_failure

_KEPT_OPEN = 8
_open_videos: dict[str, Video] = {}  # long videos, the last used last
_plain_videos: dict[str, DecordVideo] = {}  # These hold no file, and end with the process.


def run_job(request: Request) -> Iterator[Any]:
    """Yields what the job returns or yields. If a decoder miscounts, the next one is tried."""
    segment = request.segment
    has_yielded = False
    for opener in _openers(request):
        try:
            with _opened(segment.path, opener) as video:
                if has_yielded:
                    break  # The caller starts again, and the frames are now counted.
                if video.num_tracks > 1:
                    report_tracks(video.num_tracks)
                if isinstance(video, TimedVideo) and not request.raw:
                    video = Excerpt(video, segment.start, segment.end, request.fps)
                result = request.job(video, *request.args)
                items = result if isgeneratorfunction(request.job) else [result]
                for item in items:
                    has_yielded = True
                    yield item
                return
        except Miscounted:
            continue
        except av.FFmpegError as error:
            raise explain_failure(error, segment.path) from error
    raise BadFile('its frames are not where its index says; `mmvi2clr prepare` it')


def _openers(request: Request) -> list[Callable[[str], Video]]:
    """The ways to open the file, the best first."""
    path = request.segment.path
    _check_file(path)
    if os.path.isdir(path) or extension(path) in IMAGE_EXTENSIONS:
        return [open_images]
    needs_times = request.raw or request.fps or not request.segment.is_whole
    if request.decoder == 'decord' and not needs_times:
        return [_open_with_decord_if_plain, open_with_pyav, CountedVideo]
    return [open_with_pyav, CountedVideo]


def open_with_pyav(path: str) -> IndexedVideo | CountedVideo:
    """By timestamps, unless the file's frames have had to be counted before."""
    index = load_index(cache_key(path))
    if index and index.is_counted:
        return CountedVideo(path, index)
    return IndexedVideo(path, index)


def _open_with_decord_if_plain(path: str) -> Video:
    key = cache_key(path)
    if key not in _plain_videos:
        video = open_with_pyav(path)
        if not video.is_plain_h264:
            return video
        video.close()
        _plain_videos[key] = DecordVideo(path, video)
    return _plain_videos[key]


@contextmanager
def _opened(path: str, opener: Callable[[str], Video]) -> Iterator[Video]:
    """A long video is costly to open, so it stays open for the next job."""
    key = cache_key(path)
    video = _open_videos.pop(key, None) or opener(path)
    video.concealed = ()
    try:
        yield video
    except BaseException:
        video.close()
        raise
    if video.length < LONG_VIDEO:
        video.close()
        return
    _open_videos[key] = video
    if len(_open_videos) > _KEPT_OPEN:
        oldest = next(iter(_open_videos))
        _open_videos.pop(oldest).close()


def _check_file(path: str) -> None:
    try:
        status = os.stat(path)
    except FileNotFoundError as error:
        raise BadFile('it is missing; check the path') from error
    except OSError as error:
        raise BadFile(f'it cannot be opened ({error.strerror})') from error
    is_file = stat.S_ISREG(status.st_mode)
    if not (is_file or stat.S_ISDIR(status.st_mode)):
        raise BadFile('it is not a regular file; leave it out')
    if is_file and status.st_size == 0:
        raise BadFile('it is empty; fetch it again')
    if not os.access(path, os.R_OK):
        raise BadFile('it cannot be opened (Permission denied)')
