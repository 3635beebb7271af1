"""The twin of `mmvi2clr prepare`."""

from pathlib import Path

from mmvi2clr.collection.outcome import Outcome
from mmvi2clr.collection.prepare import prepare_videos
from mmvi2clr.datasets.videos import Videos, VideosLike
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.process import DEFAULT_TIMEOUT
from mmvi2clr.video.segments import Segment
from mmvi2clr.video.writing import DEFAULT_CRF, DEFAULT_SHORT_SIDE


def prepare(
    videos: VideosLike,
    output: str | Path,
    *,
    short_side: int = DEFAULT_SHORT_SIDE,
    crf: int = DEFAULT_CRF,
    num_workers: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Outcome:
    """Re-encodes videos once, so that they are small and quick to seek in.

    A video that an earlier call finished is skipped, unless its original has changed since. A
    listed segment becomes a file of its own. Windows are not copied: the new list cuts the copies.

    Args:
        videos: The originals, which are left as they are.
        output: A folder for the copies, and for their list. That has the name of your list, or
            else is videos.txt.
        short_side: Larger videos are scaled down until their short side has this many pixels.
        crf: H.264's quality, from 1 (best) to 51 (smallest).
        num_workers: The number of processes. By default there is one for each core.
        timeout: A video is bad once its decoder has made no progress for this many seconds.

    Example:
        >>> prepare('train.csv', 'small', short_side=128).list_file
        PosixPath('small/train.txt')
    """
    if short_side < 2:
        raise InputError(f'the short side is {short_side}; give at least 2 pixels')
    if not 1 <= crf <= 51:
        raise InputError(f'the CRF is {crf}; give 1 (best) to 51 (smallest)')
    videos = Videos.of(videos)
    output = Path(output)
    paths = [Path(Segment.at(path).path) for path, _ in videos.named_paths()]
    stem = paths[0].stem if len(paths) == 1 and paths[0].is_file() else 'videos'
    list_file = output / f'{stem}.txt'
    for path in paths:
        if output.resolve().is_relative_to(path.resolve()):
            raise InputError(f'{output} is inside {path}, which would then hold each video twice')
        if list_file.resolve() == path.resolve():
            raise InputError(f'{path} would be overwritten; move it out of {output}')
    reasons_file = output / f'{stem}.bad.tsv'
    return prepare_videos(videos, list_file, reasons_file, short_side, crf, num_workers, timeout)
