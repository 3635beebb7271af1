"""Putting every video of a collection through a job, and recording how each fared."""

from collections.abc import Callable, Iterable, Sequence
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

Entries = list[tuple[str, str, str]]
"""The address, label and source of a good video, or of each of its windows."""

_NAMED_IN_SUMMARY = 10


@dataclass(frozen=True)
class Outcome:
    """How the videos fared in `scan` or `prepare`.

    Args:
        good: The number of videos in `list_file`.
        bad: The others, each with its `path` and its `reason`.
        list_file: The list of the good videos, with their labels.
        reasons_file: The bad videos and their reasons, parted by tabs.
        ranks_left: How many other ranks have yet to finish. Until none has, the files are not
            written, and the counts are of this rank's share.
    """

    good: int
    bad: list[UnreadableVideo]
    list_file: Path
    reasons_file: Path
    ranks_left: int = 0

    def __str__(self) -> str:
        lines = [str(error) for error in self.bad[:_NAMED_IN_SUMMARY]]
        if self.ranks_left:
            lines.append(
                f"This rank's {self.good} good videos are done. The last of the "
                f'{self.ranks_left} other ranks to finish will write {self.list_file}'
            )
            return '\n'.join(lines)
        lines.append(f'{self.good} good videos are listed in {self.list_file}')
        if self.bad:
            lines.append(f'{len(self.bad)} bad ones, with the reasons, in {self.reasons_file}')
        return '\n'.join(lines)


@dataclass(frozen=True)
class Results:
    """The entries of the good videos, and the error of each bad one."""

    good: Entries
    bad: list[UnreadableVideo]

    @classmethod
    def of(cls, results: Iterable[Entries | UnreadableVideo]) -> 'Results':
        collected = cls([], [])
        for result in results:
            if isinstance(result, UnreadableVideo):
                collected.bad.append(result)
            else:
                collected.good.extend(result)
        return collected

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


def process_rows(
    videos: VideoList,
    rows: Sequence[int],
    job: Callable[[int], Entries],
    what: str,
    num_workers: int | None,
) -> list[Entries | UnreadableVideo]:
    """For each row, what `job(row)` returns or raises."""
    for row in rows:
        check_listable(videos.path(row))
    if videos.label_fault:
        warn_once(f'The new list will have no labels. {videos.label_fault}.')
    return list(track(in_parallel(job, rows, num_workers), what, len(rows)))
