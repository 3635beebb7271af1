"""The files behind some rows of a list: what is in them, and which parts of them are listed."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from mmvi2clr.footage.fingerprints import Fingerprint, fingerprints
from mmvi2clr.lists.sources import numbered
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.ranks import from_all_ranks, rank_and_count
from mmvi2clr.video.identity import content_hash
from mmvi2clr.video.process import in_parallel
from mmvi2clr.video.segments import Segment

Item = TypeVar('Item')
Result = TypeVar('Result')


class ListedFiles:
    """With `distributed`, all ranks must ask for the same things, and they share the reading.

    Attributes:
        rows: The list's rows, by default all.
        of_row: The number of each of those rows' file.
        paths: Each file's path.
        stretches: The listed parts of the files. Rows that overlap or touch make one stretch.
        of_stretch: The number of each stretch's file.
    """

    def __init__(
        self, videos: VideoList, rows: Iterable[int] | None = None, distributed: bool = False
    ) -> None:
        self.rows = list(range(len(videos)) if rows is None else map(int, rows))
        self._distributed = distributed
        segments = [Segment.at(videos.address(row)) for row in self.rows]
        self.of_row = numbered(segment.path for segment in segments)
        self.paths = list(dict.fromkeys(segment.path for segment in segments))
        self.stretches: list[Segment] = []
        self.of_stretch: list[int] = []
        for file, segment in sorted(zip(self.of_row.tolist(), segments, strict=True)):
            last = self.stretches[-1] if self.stretches else None
            if last and last.path == segment.path and segment.start <= last.end:
                self.stretches[-1] = last._replace(end=max(last.end, segment.end))
            else:
                self.stretches.append(segment)
                self.of_stretch.append(file)

    @cached_property
    def hashes(self) -> list[str]:
        """The `content_hash` of each file."""
        return shared_map(_hashes, self.paths, self._distributed)

    @cached_property
    def fingerprints(self) -> dict[int, Fingerprint]:
        """By the number of each readable stretch."""
        found = shared_map(fingerprints, self.stretches, self._distributed)
        return {number: each for number, each in enumerate(found) if each}

    @cached_property
    def moving(self) -> dict[int, np.ndarray]:
        """The thumbnails of those stretches in which something moves."""
        return {at: each.thumbnails for at, each in self.fingerprints.items() if each.moves}


def shared_map(
    function: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item], distributed: bool
) -> list[Result]:
    """A result for each item. If `distributed`, each rank calls `function` with its own share."""
    if not distributed:
        return list(function(items))
    # By place in the list, as each node may keep the videos in a folder of its own.
    rank, ranks = rank_and_count()
    parts = from_all_ranks(list(function(items[rank::ranks])))
    return [parts[place % ranks][place // ranks] for place in range(len(items))]


def _hashes(paths: Sequence[str]) -> Iterable[str]:
    return map(str, in_parallel(content_hash, paths))
