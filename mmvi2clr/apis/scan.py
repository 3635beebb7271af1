"""The Python API of `mmvi2clr scan`."""

from pathlib import Path

from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.outcome import Outcome
from mmvi2clr.collection.scan import scan_videos
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.video.process import DEFAULT_TIMEOUT


def scan(
    videos: VideosLike,
    output: str | Path = 'scan',
    *,
    num_workers: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Outcome:
    """Decodes every frame of every video, and lists the good videos and the bad ones.

    Args:
        videos: The videos to check.
        output: A folder for clean.txt, the list of good videos, and bad.tsv.
        num_workers: The number of decoder processes. By default there is one for each core.
        timeout: A video is bad once its decoder has made no progress for this many seconds.
    """
    videos = Videos.of(videos)
    list_file = Path(output, 'clean.txt')
    reasons_file = Path(output, 'bad.tsv')
    with Outputs('scan', [list_file, reasons_file], inputs=[videos]) as outputs:
        results = scan_videos(videos.read(), num_workers, timeout)
        results.write(outputs.draft(list_file), outputs.draft(reasons_file))
    return results.outcome(list_file, reasons_file)
