"""From videos to their `Embeddings`."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mmvi2clr.datasets.fixed_views import SegmentGroup
from mmvi2clr.datasets.in_memory import Frames, named_videos
from mmvi2clr.features.embeddings import EQUAL_SHARE, STREAMS, Embeddings
from mmvi2clr.features.model_files import ModelFiles, checkpoint_of
from mmvi2clr.features.passes import Results, rows_for
from mmvi2clr.features.record import Description
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.cache import RowCache, cache_write
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.ranks import rank_and_count
from mmvi2clr.video.durations import durations
from mmvi2clr.video.segments import columns_of

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Pretrained

_LONG_SECONDS = 60
_LARGE_BYTES = 1_000_000

logger = logging.getLogger('mmvi2clr')


@dataclass(frozen=True)
class Encoder:
    """A frozen network, and how it is run. It is built only for rows that are not in the cache.

    Attributes:
        load: Gives the network, the same at every call.
        files: Where it comes from. None for a network that was given in memory.
        changes: The names that `changed` was given.
        num_clips: How many clips of each video are averaged.
        num_workers: How many processes decode. By default that goes by the cores.
    """

    load: Callable[[], 'Pretrained']
    files: ModelFiles | None = None
    changes: tuple[str, ...] = ()
    num_clips: int = 4
    num_workers: int | None = None

    @classmethod
    def in_files(cls, files: ModelFiles) -> 'Encoder':
        return cls(lambda: files.pretrained, files)

    @classmethod
    def loaded(cls, pretrained: 'Pretrained') -> 'Encoder':
        return cls(lambda: pretrained)

    def using(self, num_clips: int, num_workers: int | None) -> 'Encoder':
        return replace(self, num_clips=num_clips, num_workers=num_workers)

    def changed(self, name: str, change: Callable[['Pretrained'], 'Pretrained']) -> 'Encoder':
        """The encoder that `change` makes of this one. `name` must tell it from every other."""
        return replace(self, load=cache(lambda: change(self.load())), changes=(*self.changes, name))

    def with_one_still(self) -> 'Encoder':
        """For windows that overlap: each gives only its middle still and clip."""
        changed = self.changed('one still', lambda pretrained: pretrained.with_one_still())
        return replace(changed, num_clips=1)

    def checkpoint(self) -> dict[str, Any]:
        """The network's tensors and config, and the record of its training videos."""
        return self.files.checkpoint() if self.files else checkpoint_of(self.load())

    @cached_property
    def description(self) -> Description:
        if file := self._description_file():
            with suppress(OSError, ValueError, TypeError):
                return Description(**json.loads(file.read_bytes()))
        description = Description.of(self.load(), self.num_clips)
        if file := self._description_file():
            with suppress(OSError), cache_write(file) as opened:
                opened.write(json.dumps(asdict(description)).encode())
        return description

    def _description_file(self) -> Path | None:
        if self.files is None:
            return None
        return self.files.place_for([self.changes, self.num_clips], '.json')

    def embed(self, videos: VideoList) -> Embeddings:
        """A row for each readable video of a user's list."""
        if rank_and_count()[0] == 0:
            _suggest_windows(videos)
        return self.embed_addresses(videos.addresses(), videos.origin)[0]

    def covering(self, addresses: Sequence[str], origin: str) -> Embeddings:
        """The rows that are at hand once those of `addresses` are."""
        return self.embed_addresses(addresses, origin)[0]

    def windows_of(self, recordings: Videos) -> tuple[Embeddings, float, float]:
        """A row for each window, and the seconds of a window and of a hop."""
        assert recordings.window and recordings.hop
        return self.embed(recordings.read()), recordings.window, recordings.hop

    def embed_addresses(
        self, addresses: Sequence[str], origin: str
    ) -> tuple[Embeddings, np.ndarray]:
        """The embeddings of the readable videos, and each row's place in `addresses`.

        `origin` names the videos in messages.
        """
        features, errors = self.features(addresses)
        skipped = {addresses[row]: reason for row, reason in errors.items()}
        if len(errors) == len(addresses):
            address, reason = next(iter(skipped.items()))
            nothing = '' if address == origin else f'{origin}: no video can be read. '
            raise InputError(f'{nothing}{address}: {reason}')
        if rank_and_count()[0] == 0:
            for address, reason in skipped.items():
                logger.warning(f'Skipping {address}: {reason}')

        rows = np.delete(np.arange(len(addresses)), list(errors))
        arrays: Any = {stream: table[rows] for stream, table in features.items()}
        arrays |= columns_of(addresses[row] for row in rows.tolist())
        share = _share_or_equal(self.description.video_share)
        made_by = self.description.made_by
        return Embeddings(**arrays, skipped=skipped, video_share=share, made_by=made_by), rows

    def features(self, addresses: Sequence[str]) -> tuple[dict[str, np.ndarray], dict[int, str]]:
        """N rows for each of `STREAMS`, and the reasons of the unreadable, whose rows are zeros.

        All ranks must call it.
        """
        description = self.description

        def compute(groups: list[SegmentGroup]) -> Results:
            from mmvi2clr.features.compute import computed_rows

            return computed_rows(groups, description, self.load, self.num_workers)

        rows = RowCache('embeddings', description.rows_key)
        width = sum(description.widths[stream] for stream in STREAMS)
        table, errors = rows_for(addresses, width, compute, rows, 'Embedding')
        return _by_stream(table, description.widths), errors

    def embed_frames(self, frames: Frames) -> Embeddings:
        """A row for each video in memory, from the views that its file would give."""
        from mmvi2clr.datasets.cropping import clips_of
        from mmvi2clr.features.compute import feature_rows, stack_views

        pretrained = self.load()
        specs = pretrained.views(self.num_clips)
        videos = named_videos(frames)
        rows = []
        for video in videos.values():
            views = {name: clips_of(video, spec) for name, spec in specs.items()}
            rows.append(feature_rows(pretrained, stack_views([views])).cpu().numpy())
        arrays: Any = _by_stream(np.concatenate(rows), pretrained.widths)
        share = _share_or_equal(pretrained.video_share)
        return Embeddings(np.array(list(videos)), **arrays, video_share=share)


def _by_stream(table: np.ndarray, widths: dict[str, int]) -> dict[str, np.ndarray]:
    borders = np.cumsum([widths[stream] for stream in STREAMS])[:-1]
    return dict(zip(STREAMS, np.split(table, borders, axis=1), strict=True))


def _share_or_equal(video_share: float | None) -> float:
    return EQUAL_SHARE if video_share is None else video_share


def _suggest_windows(videos: VideoList) -> None:
    """Warns if the largest of the first hundred whole files is a long recording."""
    paths = [Path(videos.address(row)) for row in range(min(100, len(videos)))]
    sizes = {str(path): path.stat().st_size for path in paths if path.is_file()}
    if not sizes or max(sizes.values()) <= _LARGE_BYTES:
        return
    largest = max(sizes, key=lambda path: sizes[path])
    seconds = durations([largest]).get(largest, 0)
    if seconds > _LONG_SECONDS:
        logger.warning(
            f'{largest} lasts {seconds:.0f} s, and gets one row from a few clips. To cover all '
            'of a recording, give --window SECONDS.'
        )
