"""Putting every video of a collection through a job, and recording how each fared."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mmvi2clr.lists.folders import warn_once
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.writing import check_listable, write_lines, write_list
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import path_from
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


@dataclass(frozen=True)
class Results:
    """The address, label and source of each good video, and the error of each bad one."""

    good: list[tuple[str, str, str]]
    bad: list[UnreadableVideo]

    def write(self, list_file: Path, reasons_file: Path) -> None:
        write_list(list_file, self.good)
        lines = (f'{path_from(reasons_file, error.path)}\t{error.reason}' for error in self.bad)
        write_lines(reasons_file, lines)

    def outcome(self, list_file: Path, reasons_file: Path) -> Outcome:
        if not self.good:
            raise InputError(
                f'no video is readable ({self.bad[0]}); all reasons are in {reasons_file}'
            )
        return Outcome(len(self.good), self.bad, list_file, reasons_file)


def process_all(
    videos: VideoList,
    job: Callable[[int], list[tuple[str, str, str]]],
    what: str,
    num_workers: int | None,
) -> Results:
    """Collects the entries that `job(index)` returns, or the `UnreadableVideo` that it raises."""
    for index in range(len(videos)):
        check_listable(videos.path(index))
    if videos.label_fault:
        warn_once(f'The new list will have no labels. {videos.label_fault}.')
    results = Results([], [])
    for result in track(in_parallel(job, range(len(videos)), num_workers), what, len(videos)):
        if isinstance(result, UnreadableVideo):
            results.bad.append(result)
        else:
            results.good.extend(result)
    return results
