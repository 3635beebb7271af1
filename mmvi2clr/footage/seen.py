"""Recognising the videos that a model was trained on, so that no score is taken on them."""

import base64
import logging
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmvi2clr.config.files import is_pretraining
from mmvi2clr.footage.copies import compare_with
from mmvi2clr.footage.files import ListedFiles, shared_map
from mmvi2clr.footage.fingerprints import SIDE, fingerprints, liveliest_part
from mmvi2clr.lists.sources import match_in, whole_match_in
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.ranks import from_all_ranks, rank_and_count
from mmvi2clr.video.identity import short_hash
from mmvi2clr.video.segments import Segment

KEEP_IN_TEST = 'give --keep-seen'
KEEP_IN_VALIDATION = 'give --cfg-options val_dataloader.dataset.keep_seen=True'
_NOTABLE_SHARE = 0.1
_STRETCHES_AT_ONCE = 5000  # on each rank, which bounds the memory and the wait for other ranks

logger = logging.getLogger('mmvi2clr')


@dataclass(frozen=True)
class SeenVideos:
    """Training videos, in a form that holds when the files are moved, renamed or copied.

    Attributes:
        files: The `content_hash` of each file. A segment counts as its whole file.
        sources: A hash of each recording that the list named.
        groups: The patterns that found those recordings in file names.
        at_hand: The videos themselves, where their list was given. Copies are found by them.
        excerpts: Else copies are found by these parts of their thumbnails, packed as text.
    """

    files: frozenset[str] = frozenset()
    sources: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    at_hand: tuple[Segment, ...] = ()
    excerpts: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls, videos: VideoList, rows: Iterable[int] | None = None, distributed: bool = False
    ) -> 'SeenVideos':
        """Those rows of the list, or all. With `distributed`, all ranks call it and share it."""
        files = ListedFiles(videos, rows, distributed)
        sources = {videos.source(row) for row in files.rows} if _has_sources(videos) else set()
        return cls(
            frozenset(files.hashes),
            frozenset(short_hash(source) for source in sources if source),
            frozenset([videos.groups] if videos.groups else []),
            tuple(files.stretches),
        )

    @classmethod
    def from_plain_data(cls, stored: Mapping[str, Any] | None) -> 'SeenVideos':
        """What a checkpoint holds as `trained_on`. One without that record has seen nothing."""
        stored = stored or {}
        files, sources, excerpts = (
            frozenset(stored.get(name, '').split()) for name in ('files', 'sources', 'excerpts')
        )
        return cls(files, sources, frozenset(stored.get('groups', ())), (), excerpts)

    @classmethod
    def labelled_in(cls, ours: Mapping[str, Any]) -> 'SeenVideos':
        """The videos whose labels shaped a checkpoint's encoders: a fine-tune's or its export's."""
        record = ours.get('trained_on') or {}
        is_fine_tune = 'config' in ours and not is_pretraining(ours['config'])
        return cls.from_plain_data(record if record.get('fine_tuned', is_fine_tune) else None)

    def as_plain_data(self, with_frames: bool = False, distributed: bool = False) -> dict[str, Any]:
        """`with_frames` adds an excerpt of each video at hand, of about a kilobyte a second."""
        excerpts = set(self.excerpts)
        if with_frames:
            excerpts.update(filter(None, shared_map(_excerpts, self.at_hand, distributed)))
        return {
            'files': ' '.join(sorted(self.files)),
            'sources': ' '.join(sorted(self.sources)),
            'groups': sorted(self.groups),
            'excerpts': ' '.join(sorted(excerpts)),
        }

    def __or__(self, other: 'SeenVideos') -> 'SeenVideos':
        return SeenVideos(
            self.files | other.files,
            self.sources | other.sources,
            self.groups | other.groups,
            self.at_hand + other.at_hand,
            self.excerpts | other.excerpts,
        )

    def rows_to_score(
        self,
        videos: VideoList,
        remedy: str,
        may_be_same_list: bool = False,
        distributed: bool = False,
    ) -> list[int]:
        """The rows that are no training video or copy of one, and share no source with those.

        With `may_be_same_list`, the very list of training is taken as a wish to score on it.
        Otherwise a list with nothing left is refused, and `remedy` says how to score it anyway.
        """
        if not self.files:
            return list(range(len(videos)))
        files = ListedFiles(videos, distributed=distributed)
        if may_be_same_list and self._is_same_list(files):
            logger.warning(
                f'{videos.origin}: these are the training videos, so their scores say nothing '
                'about new ones. `mmvi2clr split` sets some videos aside.'
            )
            return files.rows

        seen_files, same_view = self._compare_frames(files, distributed)
        seen_files |= {file for file, each in enumerate(files.hashes) if each in self.files}
        seen = {row for row in files.rows if files.of_row[row] in seen_files}
        sources = [self._sources_of(videos, row) for row in files.rows]
        seen_sources = self.sources
        if _has_sources(videos):  # It may know a training video's source, where training did not.
            seen_sources = seen_sources.union(*(sources[row] for row in seen))
        seen |= {row for row in files.rows if sources[row] & seen_sources}

        kept = sorted(set(files.rows) - seen)
        _report_left_out(videos, seen, remedy)
        # They may also be new footage of a fixed camera, so they are scored.
        alike = [row for row in kept if files.of_row[row] in same_view and not sources[row]]
        if len(alike) > _NOTABLE_SHARE * len(kept):
            logger.warning(
                f'{videos.origin}: {len(alike)} of {len(kept)} videos show the very scene of a '
                f'training video, such as {videos.name(alike[0])}, so their scores do not hold for '
                'other scenes. To keep recordings apart, give --groups, or use `mmvi2clr split`.'
            )
        return kept

    def _is_same_list(self, files: ListedFiles) -> bool:
        """Copies are not, nor are other parts of the files: the user may take those for new."""

        def starts(stretches: Iterable[Segment]) -> set[tuple[str, float]]:
            return {(os.path.realpath(each.path), each.start) for each in stretches}

        if self.files != set(files.hashes):
            return False
        return not self.at_hand or starts(self.at_hand) == starts(files.stretches)

    def _compare_frames(self, files: ListedFiles, distributed: bool) -> tuple[set[int], set[int]]:
        """The files that have frames of a training video, and those that have its background."""
        results = []
        if self.excerpts:
            results.append(compare_with(files.moving, list(map(_unpacked, sorted(self.excerpts)))))
        rank, ranks = rank_and_count() if distributed else (0, 1)
        at_once = _STRETCHES_AT_ONCE * ranks
        for start in range(0, len(self.at_hand), at_once):
            found = fingerprints(self.at_hand[start + rank : start + at_once : ranks])
            own = compare_with(files.moving, [one.thumbnails for one in found if one and one.moves])
            results += from_all_ranks(own) if distributed else [own]
        copies = {files.of_stretch[at] for result in results for at in result[0]}
        return copies, {files.of_stretch[at] for result in results for at in result[1]}

    def _sources_of(self, videos: VideoList, row: int) -> set[str]:
        names = [videos.source(row)]
        for pattern in self.groups:  # A record may hold either reading of a pattern with brackets.
            names += [read(videos.path(row), pattern) for read in (match_in, whole_match_in)]
        return {short_hash(name) for name in names if name}


def record_for_export(ours: Mapping[str, Any]) -> dict[str, Any]:
    """The `trained_on` of an encoder that is taken out of a checkpoint. It holds no pictures."""
    is_fine_tuned = bool(SeenVideos.labelled_in(ours).files)
    return {**ours.get('trained_on', {}), 'excerpts': '', 'fine_tuned': is_fine_tuned}


def _report_left_out(videos: VideoList, seen: set[int], remedy: str) -> None:
    what = 'were trained on, or share a recording with one that was'
    if len(seen) == len(videos):
        raise InputError(
            f'{videos.origin}: all {len(videos)} videos {what}, so their scores would say '
            'nothing about new ones. Set some aside before training, with `mmvi2clr split`. '
            f'To score these anyway, {remedy}.'
        )
    if seen:
        logger.warning(
            f'{videos.origin}: leaving out {len(seen)} of {len(videos)} videos that {what}, '
            f'such as {videos.name(min(seen))}.'
        )


def _has_sources(videos: VideoList) -> bool:
    """One name throughout, such as 'youtube', is no recording."""
    return len({videos.source(row) for row in range(len(videos))}) > 1


def _excerpts(stretches: Sequence[Segment]) -> list[str]:
    return [
        _packed(liveliest_part(each.thumbnails)) if each and each.moves else ''
        for each in fingerprints(stretches)
    ]


def _packed(thumbnails: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(thumbnails.tobytes())).decode()


def _unpacked(text: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8).reshape(-1, SIDE**2)
