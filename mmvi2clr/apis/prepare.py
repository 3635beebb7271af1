"""The twin of `mmvi2clr prepare`."""

from pathlib import Path

from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.outcome import Outcome, process_all
from mmvi2clr.collection.prepare import Preparation
from mmvi2clr.lists.videos import Videos, VideosLike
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
    for path in paths:
        if output.resolve().is_relative_to(path.resolve()):
            raise InputError(f'{output} is inside {path}, which would then hold each video twice')
    list_file = output / f'{stem}.txt'
    reasons_file = output / f'{stem}.bad.tsv'
    work = Preparation(videos, output, short_side, crf)
    # Each copy takes its place by itself, so that a stopped run can go on. All are checked now.
    Outputs(copy for row, copy in enumerate(work.copies) if not work.is_done(row))

    def convert(row: int) -> list[tuple[str, str, str]]:
        if not work.is_done(row):
            with Outputs([work.copies[row]]) as copy:
                work.encode(row, copy.draft(work.copies[row]), timeout)
        return work.entries(row)

    with Outputs([list_file, reasons_file], inputs=[videos]) as outputs:
        work.claim_folder()
        results = process_all(work.videos, convert, 'Preparing', num_workers)
        results.write(outputs.draft(list_file), outputs.draft(reasons_file))
    return results.outcome(list_file, reasons_file)
