"""From videos to their `Embeddings`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import dist

from mmvi2clr.datasets.cropping import clips_of
from mmvi2clr.datasets.in_memory import Frames, named_videos
from mmvi2clr.features.compute import feature_rows, features_for
from mmvi2clr.features.embeddings import EQUAL_SHARE, Embeddings
from mmvi2clr.features.passes import stack_views
from mmvi2clr.features.record import record_of
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.models.bank import STREAMS
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.utils.cache import RowCache
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.durations import durations
from mmvi2clr.video.segments import columns_of

_LONG_SECONDS = 60
_LARGE_BYTES = 1_000_000

logger = logging.getLogger('mmvi2clr')


def embed_videos(
    pretrained: Pretrained, videos: VideoList, *, num_clips: int = 4, num_workers: int | None = None
) -> Embeddings:
    """A row for each readable video of a user's list, from the cache where it has one."""
    if dist.is_main_process():
        _suggest_windows(videos)
    options: Any = {'num_clips': num_clips, 'num_workers': num_workers, 'cached': True}
    return embed_addresses(pretrained, videos.addresses(), videos.origin, **options)[0]


def embed_addresses(
    pretrained: Pretrained,
    addresses: Sequence[str],
    origin: str,
    *,
    num_clips: int = 4,
    num_workers: int | None = None,
    cached: bool = False,
) -> tuple[Embeddings, np.ndarray]:
    """The embeddings of the readable videos, and each row's place in `addresses`.

    `origin` names the videos in messages. Only `cached` embeddings record what made them.
    """
    made_by = record_of(pretrained, num_clips) if cached else {}
    cache = RowCache('embeddings', made_by) if cached else None
    features, errors = features_for(pretrained, addresses, num_clips, num_workers, cache)
    skipped = {addresses[row]: reason for row, reason in errors.items()}
    if len(errors) == len(addresses):
        address, reason = next(iter(skipped.items()))
        nothing = '' if address == origin else f'{origin}: no video can be read. '
        raise InputError(f'{nothing}{address}: {reason}')
    if dist.is_main_process():
        for address, reason in skipped.items():
            logger.warning(f'Skipping {address}: {reason}')

    rows = np.delete(np.arange(len(addresses)), list(errors))
    arrays: Any = {stream: table[rows].numpy() for stream, table in features.items()}
    arrays |= columns_of(addresses[row] for row in rows.tolist())
    share = _share_of(pretrained)
    return Embeddings(**arrays, skipped=skipped, video_share=share, made_by=made_by), rows


@torch.no_grad()
def embed_frames(pretrained: Pretrained, frames: Frames, num_clips: int = 4) -> Embeddings:
    """A row for each video in memory, from the views that its file would give."""
    specs = pretrained.views(num_clips)
    videos = named_videos(frames)
    rows = []
    for video in videos.values():
        views = {name: clips_of(video, spec) for name, spec in specs.items()}
        rows.append(feature_rows(pretrained, stack_views([views])).cpu())
    streams = torch.cat(rows).split([pretrained.widths[stream] for stream in STREAMS], 1)
    arrays: Any = {name: table.numpy() for name, table in zip(STREAMS, streams, strict=True)}
    return Embeddings(np.array(list(videos)), **arrays, video_share=_share_of(pretrained))


def _share_of(pretrained: Pretrained) -> float:
    return EQUAL_SHARE if pretrained.video_share is None else pretrained.video_share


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
