"""From videos to their features."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine import dist

from mmvi2clr.apis.pretrained import Pretrained, load_pretrained
from mmvi2clr.collection.embeddings import EQUAL_SHARE, Embeddings
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.lists import VideoList, read_videos
from mmvi2clr.engine.features import features_for
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.durations import durations
from mmvi2clr.video.segments import columns_of

Model = str | Path | Pretrained
"""A checkpoint, a work directory, `hf-hub:NAME`, or one of them loaded."""

_LONG_SECONDS = 60
_LARGE_BYTES = 1_000_000

logger = logging.getLogger('mmvi2clr')


def embed(
    checkpoint: Model,
    source: str | Path,
    *,
    video_root: str | Path | None = None,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
    **listing: Any,
) -> Embeddings:
    """Embeds a folder, a list or one video, averaging `num_clips` evenly spaced central clips.

    `listing` takes `window`, `hop`, `path_column` and `label_column`. Rows are cached, so a second
    call computes only those of new or changed files. In a process group the ranks share the
    work, and each gets the whole result.
    """
    pretrained = loaded(checkpoint, config)
    videos = read_videos(source, video_root, **listing)
    _suggest_windows(videos)
    spec = fixed_clips(pretrained, num_clips)
    return embed_all(pretrained, spec, videos.addresses(), str(source), num_workers, True)[0]


def loaded(checkpoint: Model, config: str | Path | None) -> Pretrained:
    return checkpoint if isinstance(checkpoint, Pretrained) else load_pretrained(checkpoint, config)


def fixed_clips(pretrained: Pretrained, num_clips: int) -> ClipSpec:
    return ClipSpec(**pretrained.clip, num_clips=num_clips)


def embed_all(
    pretrained: Pretrained,
    spec: ClipSpec,
    addresses: Sequence[str],
    origin: str,
    num_workers: int | None = None,
    is_cached: bool = False,
) -> tuple[Embeddings, np.ndarray]:
    """The embeddings, and each row's place in `addresses`."""
    model, settings = pretrained.model, pretrained.config['model'] if is_cached else None
    features, errors = features_for(model, spec, addresses, num_workers, settings)
    skipped = {addresses[row]: reason for row, reason in errors.items()}
    if len(errors) == len(addresses):
        address, reason = next(iter(skipped.items()))
        nothing = '' if address == origin else f'{origin}: no video can be read. '
        raise InputError(f'{nothing}{address}: {reason}')
    for address, reason in skipped.items() if dist.is_main_process() else ():
        logger.warning(f'Skipping {address}: {reason}')
    rows = np.delete(np.arange(len(addresses)), list(errors))
    arrays: Any = {stream: table[rows].numpy() for stream, table in features.items()}
    arrays |= columns_of(addresses[row] for row in rows.tolist())
    share = EQUAL_SHARE if model.video_share is None else model.video_share
    return Embeddings(**arrays, skipped=skipped, video_share=share), rows


def _suggest_windows(videos: VideoList) -> None:
    """Going by the largest of the first hundred whole files."""
    files = [Path(videos.address(row)) for row in range(min(100, len(videos)))]
    size, largest = max(((f.stat().st_size, f) for f in files if f.is_file()), default=(0, None))
    if size > _LARGE_BYTES and dist.is_main_process():
        seconds = durations([str(largest)]).get(str(largest), 0)
        if seconds > _LONG_SECONDS:
            logger.warning(
                f'{largest} lasts {seconds:.0f} s, and gets one row from a few clips. To cover all '
                'of a recording, give --window SECONDS.'
            )
