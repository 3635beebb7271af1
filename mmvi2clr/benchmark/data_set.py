"""The labelled videos of a benchmark: those to pretrain on, and those to score."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from mmvi2clr.collection.split import split_rows
from mmvi2clr.footage.scored import ScoredVideos, labels_of
from mmvi2clr.footage.seen import SeenVideos
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.lists.writing import entry_of, write_list
from mmvi2clr.utils.errors import InputError

_UCF101_GROUPS = r'^v_.+_g\d+'
_HELD_OUT_SHARE = 0.25
_PROTOCOL = 2  # Raise it when `score` changes, so that finished runs are scored again.

Guard = Callable[[Iterable[Path]], Any]
"""Makes the `apis.outputs.Outputs` of these files."""


@dataclass(frozen=True)
class DataSet:
    """`val_videos` query `videos`."""

    videos: Videos
    val_videos: Videos

    @cached_property
    def training_list(self) -> VideoList:
        return _read_with_sources(self.videos)

    @cached_property
    def scored(self) -> ScoredVideos:
        """The queries that share no recording with the training videos, and then those."""
        queries = _read_with_sources(self.val_videos)
        seen = SeenVideos.of(self.training_list)
        rows = seen.rows_to_score(queries, 'use `mmvi2clr evaluate --keep-seen`')
        return ScoredVideos(queries, self.training_list, rows=rows)

    def check(self) -> None:
        """Raises now what scoring would raise after the first run."""
        if len(set(self.training_list.source_names())) == 1:
            raise InputError(f'{self.videos}: --groups or its sources put all videos in one group.')
        self.digest()

    def digest(self) -> str:
        """Of all that the scores depend on in the lists. It stays the same if the videos move."""
        scored = self.scored
        names = [os.path.basename(address) for address in scored.addresses]
        content = (names, scored.labels.tolist(), scored.sources.tolist(), scored.num_queries)
        return hashlib.sha256(repr((_PROTOCOL, content)).encode()).hexdigest()


def hold_out(videos: Videos, folder: Path, guard: Guard) -> DataSet:
    """Sets a quarter of each class aside, by whole sources, and lists both parts in `folder`."""
    with_sources = _read_with_sources(videos)
    labels_of(with_sources)
    parts = split_rows(with_sources, _HELD_OUT_SHARE, seed=0)
    listed = videos.replace(groups=None).read()  # so that `groups` does not reach pretraining
    files = {name: folder / f'{name}.csv' for name in ('train', 'val')}
    with guard(files.values()) as outputs:
        for name, file in files.items():
            write_list(outputs.draft(file), [entry_of(listed, row) for row in parts[name]])
    return DataSet(*(Videos(file, groups=videos.groups) for file in files.values()))


def _read_with_sources(videos: Videos) -> VideoList:
    """UCF101's names give the sources, unless `groups` or the list does."""
    listed = videos.read()
    is_ucf101 = re.match(_UCF101_GROUPS, os.path.basename(listed.path(0)))
    if is_ucf101 and listed.sources is None:
        return videos.replace(groups=_UCF101_GROUPS).read()
    return listed
