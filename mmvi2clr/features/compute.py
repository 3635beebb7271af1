"""A finished network's features for any videos, with each file decoded once."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.fixed_views import SegmentGroup
from mmvi2clr.features.passes import Results, computed_in_batches, only_rows, read_cached, rows_for
from mmvi2clr.features.stills import FRAMES_AT_ONCE, stills_cache
from mmvi2clr.models.bank import STREAMS
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.utils.cache import RowCache
from mmvi2clr.utils.machine import available_cores
from mmvi2clr.video.process import DEFAULT_TIMEOUT

_CLIPS_AT_ONCE = 32
_PIXELS_AT_ONCE = 32 * 32 * 128 * 128
_MOST_WORKERS = 8


def features_for(
    pretrained: Pretrained,
    addresses: Sequence[str],
    num_clips: int = 4,
    num_workers: int | None = None,
    cache: RowCache | None = None,
) -> tuple[dict[str, Tensor], dict[int, str]]:
    """N rows for each of `STREAMS`, and the reasons of the unreadable. All ranks must call it."""
    specs = pretrained.views(num_clips)
    batch_size = _videos_at_once(specs)
    if num_workers is None:
        num_workers = min(_MOST_WORKERS, available_cores() - 1, len(addresses) // batch_size)
    in_batches = partial(
        computed_in_batches, batch_size=batch_size, num_workers=num_workers, timeout=DEFAULT_TIMEOUT
    )

    def compute(groups: list[SegmentGroup]) -> Results:
        if cache and groups and pretrained.model.stills:
            return _with_cached_stills(pretrained, groups, specs, in_batches)
        return in_batches(groups, specs, lambda _, views: feature_rows(pretrained, views))

    widths = [pretrained.widths[stream] for stream in STREAMS]
    table, errors = rows_for(addresses, sum(widths), compute, cache, 'Embedding')
    return dict(zip(STREAMS, table.split(widths, 1), strict=True)), errors


def feature_rows(
    pretrained: Pretrained, views: Mapping[str, Tensor], image_features: Tensor | None = None
) -> Tensor:
    """The features of `STREAMS` in one row for each video, from views on any device."""
    device = next(pretrained.model.parameters()).device
    views = {name: view.to(device) for name, view in views.items()}
    if image_features is not None:
        image_features = image_features.to(device)
    features = pretrained.features(views, image_features)
    return torch.cat([features[stream] for stream in STREAMS], 1)


def _videos_at_once(specs: Mapping[str, ClipSpec]) -> int:
    limits = []
    if clips := specs.get('clips'):
        count = min(_CLIPS_AT_ONCE, _PIXELS_AT_ONCE // (clips.clip_len * clips.size**2))
        limits.append(count // clips.num_clips)
    if stills := specs.get('stills'):
        limits.append(FRAMES_AT_ONCE // (stills.num_clips * stills.clip_len))
    return max(1, min(limits))


def _with_cached_stills(
    pretrained: Pretrained,
    groups: list[SegmentGroup],
    specs: Mapping[str, ClipSpec],
    in_batches: Callable[..., Results],
) -> Results:
    """A frozen image encoder costs the most, and training has often cached its features."""
    still_specs = pretrained.still_views()
    other_specs = {name: spec for name, spec in specs.items() if name not in still_specs}
    cache = stills_cache(pretrained.model, still_specs)
    keys, known = read_cached(groups, cache)
    start = pretrained.widths['video']
    image_columns = slice(start, start + pretrained.widths['image'])

    def with_known(rows: list[int], views: dict[str, Tensor]) -> Tensor:
        image_features = torch.from_numpy(np.stack([known[row] for row in rows]))
        return feature_rows(pretrained, views, image_features)

    def with_new(rows: list[int], views: dict[str, Tensor]) -> Tensor:
        features = feature_rows(pretrained, views)
        for row, values in zip(rows, features[:, image_columns].cpu().numpy(), strict=True):
            cache.add(keys[row], values)
        return features

    try:
        yield from in_batches(only_rows(groups, lambda row: row in known), other_specs, with_known)
        yield from in_batches(only_rows(groups, lambda row: row not in known), specs, with_new)
    finally:
        cache.flush()
