"""The Python API of `mmvi2clr prepare`."""

from pathlib import Path

from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.outcome import Entries, Outcome, Results, process_rows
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
    rank: int = 0,
    ranks: int = 1,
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
        rank: Which share of the videos to prepare, from 0.
        ranks: How many calls share the work, at once or in turn. The last to finish writes the
            whole list.
    """
    if short_side < 2:
        raise InputError(f'the short side is {short_side}; give at least 2 pixels')
    if not 1 <= crf <= 51:
        raise InputError(f'the CRF is {crf}; give 1 (best) to 51 (smallest)')
    if not 0 <= rank < ranks:
        raise InputError(f'the rank is {rank} of {ranks}; give one from 0 to {ranks - 1}')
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
    share = work.share(rank, ranks)
    # Each copy takes its place by itself, so that a stopped run can go on. All are checked now.
    Outputs('prepare', (work.copies[row] for row in share.rows if not work.is_done(row)))
    lists = Outputs('prepare', [list_file, reasons_file], inputs=[videos])

    def convert(row: int) -> Entries:
        if not work.is_done(row):
            with Outputs('prepare', [work.copies[row]]) as copy:
                work.encode(row, copy.draft(work.copies[row]), timeout)
        return work.entries(row)

    work.claim_folder()
    own = process_rows(work.videos, share.rows, convert, 'Preparing', num_workers)
    results = Results.of(own)
    if ranks > 1:
        if ranks_left := share.finish(own):
            return Outcome(len(results.good), results.bad, list_file, reasons_file, ranks_left)
        results = Results.of(share.of_all_ranks())
    with lists:
        results.write(lists.draft(list_file), lists.draft(reasons_file))
    return results.outcome(list_file, reasons_file)
