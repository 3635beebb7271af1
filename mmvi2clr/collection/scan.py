"""Finding a collection's bad videos by decoding every frame."""

from mmvi2clr.collection.outcome import Entries, Results, process_rows
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.writing import entry_of
from mmvi2clr.video.base import BadFile, Video
from mmvi2clr.video.process import run


def scan_videos(videos: VideoList, num_workers: int | None, timeout: float) -> Results:
    def check(index: int) -> Entries:
        run(_decode_all, videos.address(index), timeout=timeout)
        return [entry_of(videos, index)]

    return Results.of(process_rows(videos, range(len(videos)), check, 'Scanning', num_workers))


def _decode_all(video: Video) -> None:
    """A decoder job."""
    for _ in video.frames(range(video.length), (32, 32)):
        pass
    if reason := video.damage():
        raise BadFile(reason)
