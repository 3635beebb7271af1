"""Recognising the videos that a model was trained on, so that no score is taken on them."""

import hashlib
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mmvi2clr.footage.copies import copies_between
from mmvi2clr.lists.sources import match_in
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.process import in_parallel

KEEP_IN_VALIDATION = 'give --cfg-options val_dataloader.dataset.keep_seen=True'
_SAMPLE_BYTES = 4096

logger = logging.getLogger('mmvi2clr')


@dataclass(frozen=True)
class SeenVideos:
    """Training videos as short hashes, which hold when the files are moved, renamed or copied.

    Attributes:
        files: A hash of each file's content. A segment counts as its whole file.
        sources: A hash of each recording that the list named.
        groups: The patterns that found those recordings in file names.
    """

    files: frozenset[str] = frozenset()
    sources: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls, videos: VideoList, rows: Iterable[int] | None = None, distributed: bool = False
    ) -> 'SeenVideos':
        """Those rows of the list, or all. With `distributed`, all ranks call it and share it."""
        rows = list(range(len(videos)) if rows is None else rows)
        files = _file_hashes([videos.path(row) for row in rows], distributed)
        names = {videos.source(row) for row in range(len(videos))}
        # One name throughout, such as 'youtube', is no recording.
        sources = {videos.source(row) for row in rows} - {''} if len(names) > 1 else set()
        groups = [videos.groups] if videos.groups else []
        return cls(frozenset(files), frozenset(map(_hash, sources)), frozenset(groups))

    @classmethod
    def from_plain_data(cls, stored: Mapping[str, Any] | None) -> 'SeenVideos':
        """What a checkpoint holds as `trained_on`. One without that record has seen nothing."""
        if not stored:
            return cls()
        files, sources = (frozenset(stored[name].split()) for name in ('files', 'sources'))
        return cls(files, sources, frozenset(stored['groups']))

    def as_plain_data(self) -> dict[str, Any]:
        return {
            'files': ' '.join(sorted(self.files)),
            'sources': ' '.join(sorted(self.sources)),
            'groups': sorted(self.groups),
        }

    def __or__(self, other: 'SeenVideos') -> 'SeenVideos':
        return SeenVideos(
            self.files | other.files, self.sources | other.sources, self.groups | other.groups
        )

    def rows_to_score(
        self,
        videos: VideoList,
        remedy: str,
        may_be_same_list: bool = False,
        originals: Sequence[str] = (),
    ) -> list[int]:
        """The rows that are no training video and share no source with one. It logs the others.

        With `may_be_same_list`, the very list of training is taken as a wish to score on it.
        Otherwise a list with nothing left is refused, and `remedy` says how to score it anyway.
        Trimmed or re-encoded copies of `originals` are found too, by decoding them all.
        """
        rows = list(range(len(videos)))
        if not self.files:
            return rows
        files = _file_hashes([videos.path(row) for row in rows])
        if may_be_same_list and self.files == set(files):
            logger.warning(
                f'{videos.origin}: these are the training videos, so their scores say nothing '
                'about new ones. `mmvi2clr split` sets some videos aside.'
            )
            return rows

        sources = [self._sources_of(videos, row) for row in rows]
        seen_sources = set(self.sources)
        if len({videos.source(row) for row in rows}) > 1:
            # This list may know the source of a training video where the training list did not.
            for row in rows:
                if files[row] in self.files:
                    seen_sources |= sources[row]
        seen = {row for row in rows if files[row] in self.files or sources[row] & seen_sources}
        if originals:
            seen |= {each.copy for each in copies_between(originals, videos.addresses())}
        what = 'were trained on, or share a recording with one that was'
        if len(seen) == len(rows):
            raise InputError(
                f'{videos.origin}: all {len(rows)} videos {what}, so their scores would say '
                'nothing about new ones. Set some aside before training, with `mmvi2clr split`. '
                f'To score these anyway, {remedy}.'
            )
        if seen:
            logger.warning(
                f'{videos.origin}: leaving out {len(seen)} of {len(rows)} videos that {what}, '
                f'such as {videos.name(min(seen))}.'
            )
        return sorted(set(rows) - seen)

    def _sources_of(self, videos: VideoList, row: int) -> set[str]:
        names = [videos.source(row), *(match_in(videos.path(row), each) for each in self.groups)]
        return {_hash(name) for name in names if name}


def _hash(content: str | bytes) -> str:
    return hashlib.blake2b(os.fsencode(content), digest_size=8).hexdigest()


def _file_hashes(paths: list[str], distributed: bool = False) -> list[Any]:
    unique = list(dict.fromkeys(paths))
    if not distributed:
        hashes = list(in_parallel(_file_hash, unique))
    else:
        from mmengine import dist  # slow to import, and `fit` on stored features does without it

        rank, ranks = dist.get_dist_info()
        # By place in the list, as each node may keep the videos in a folder of its own.
        parts = dist.all_gather_object(_file_hashes(unique[rank::ranks]))
        hashes = [parts[place % ranks][place // ranks] for place in range(len(unique))]
    found = dict(zip(unique, hashes, strict=True))
    return [found[path] for path in paths]


def _file_hash(path: str) -> str:
    """Of the size and three samples of the bytes. Of a folder of frames, three of the frames."""
    try:
        if os.path.isdir(path):
            frames = sorted(each.path for each in os.scandir(path) if each.is_file())
            samples = [_file_hash(frames[len(frames) * third // 3]) for third in range(3)]
            return _hash(f'{len(frames)} {samples}')
        size = os.path.getsize(path)
        content = str(size).encode()
        with open(path, 'rb') as file:
            for quarter in (1, 2, 3):
                file.seek(size * quarter // 4)
                content += file.read(_SAMPLE_BYTES)
        return _hash(content)
    except (OSError, ValueError, IndexError):  # Its reader will say what is wrong with it.
        return _hash(os.path.abspath(path))
