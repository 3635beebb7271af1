"""Finding a collection's bad videos by decoding every frame."""

from mmvi2clr.collection.outcome import Results, process_all
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.writing import entry_of
from mmvi2clr.video.base import BadFile, Video
from mmvi2clr.video.process import run


def scan_videos(videos: VideoList, num_workers: int | None, timeout: float) -> Results:
    def check(index: int) -> list[tuple[str, str, str]]:
        run(_decode_all, videos.address(index), timeout=timeout, decoder='pyav')
        return [entry_of(videos, index)]

    return process_all(videos, check, 'Scanning', num_workers)


def _decode_all(video: Video) -> None:
    """A decoder job."""
    for _ in video.frames(range(video.length), (32, 32)):
        pass
    if reason := video.damage():
        raise BadFile(reason)
