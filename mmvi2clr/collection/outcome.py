"""Putting every video of a collection through a job, and recording how each fared."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mmvi2clr.datasets.folders import warn_once
from mmvi2clr.datasets.list_writing import check_listable, write_lines, write_list
from mmvi2clr.datasets.lists import VideoList
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.progress import track
from mmvi2clr.video.base import UnreadableVideo
from mmvi2clr.video.process import in_parallel

_NAMED_IN_SUMMARY = 10


@dataclass(frozen=True)
class Outcome:
    """How the videos fared in `scan` or `prepare`.

    Args:
        good: The number of videos in `list_file`.
        bad: The others, each with its `path` and its `reason`.
        list_file: The list of the good videos, with their labels.
        reasons_file: The bad videos and their reasons, parted by tabs.

    Example:
        >>> [(each.path, each.reason) for each in scan('videos').bad]
        [('/data/videos/empty.mp4', 'it is empty')]
    """

    good: int
    bad: list[UnreadableVideo]
    list_file: Path
    reasons_file: Path

    def __str__(self) -> str:
        lines = [str(error) for error in self.bad[:_NAMED_IN_SUMMARY]]
        lines.append(f'{self.good} good videos are listed in {self.list_file}')
        if self.bad:
            lines.append(f'{len(self.bad)} bad ones, with the reasons, in {self.reasons_file}')
        return '\n'.join(lines)


def process_all(
    videos: VideoList,
    job: Callable[[int], list[tuple[str, str, str]]],
    what: str,
    list_file: Path,
    reasons_file: Path,
    workers: int | None,
) -> Outcome:
    """Lists the entries that `job(index)` returns, or the reason in its `UnreadableVideo`."""
    for index in range(len(videos)):
        check_listable(videos.path(index))
    if videos.label_fault:
        warn_once(f'{list_file} will have no labels. {videos.label_fault}.')
    list_file.parent.mkdir(parents=True, exist_ok=True)  # Fail now, not after hours.
    good = []
    bad = []
    results = in_parallel(job, range(len(videos)), workers)
    for result in track(results, what, len(videos)):
        if isinstance(result, UnreadableVideo):
            bad.append(result)
        else:
            good += result
    write_lines(reasons_file, (f'{error.path}\t{error.reason}' for error in bad))
    write_list(list_file, good)
    if not good:
        raise InputError(f'no video is readable ({bad[0]}); all reasons are in {reasons_file}')
    return Outcome(len(good), bad, list_file, reasons_file)
