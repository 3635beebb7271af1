"""A finished network's features for any videos, with each file decoded once."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.sweep import MIDDLES, Stretch
from mmvi2clr.engine.passes import Results, computed_in_batches, fingerprint, rows_for
from mmvi2clr.engine.stills import encode_stills, stills_cache
from mmvi2clr.models.bank import STREAMS
from mmvi2clr.models.public import Network
from mmvi2clr.utils.cache import RowCache, cache_key
from mmvi2clr.utils.machine import available_cores
from mmvi2clr.video.process import DEFAULT_TIMEOUT

_CLIPS_AT_ONCE = 32
_PIXELS_AT_ONCE = 32 * 32 * 128 * 128
_MOST_WORKERS = 8


def features_for(
    model: Network,
    spec: ClipSpec,
    addresses: Sequence[str],
    num_workers: int | None = None,
    settings: Any = None,
) -> tuple[dict[str, Tensor], dict[int, str]]:
    """N rows for each of `STREAMS`, and the reasons of the unreadable. All ranks must call it.

    With the `settings` that the model was built from, the rows are cached.
    """
    clips = min(_CLIPS_AT_ONCE, _PIXELS_AT_ONCE // (spec.clip_len * spec.size**2))
    batch_size = max(1, clips // spec.num_clips)
    if num_workers is None:
        num_workers = min(_MOST_WORKERS, available_cores() - 1, len(addresses) // batch_size)
    specs = {'inputs': spec} if model.widths['video'] else {}
    if spec.image_size and not model.stills:
        specs[MIDDLES] = spec
    in_batches = partial(
        computed_in_batches, batch_size=batch_size, num_workers=num_workers, timeout=DEFAULT_TIMEOUT
    )

    def compute(parts: list[Stretch]) -> Results:
        if not model.stills:
            yield from in_batches(parts, specs, lambda _, views: _embedded(model, views))
            return
        cache = stills_cache(model)
        keys = {row: cache_key(segment.address) for part in parts for row, segment in part}
        known = cache.read(list(keys.values()))

        def with_stills(rows: list[int], views: dict[str, Tensor]) -> Tensor:
            if 'stills' not in views:
                features = torch.from_numpy(np.stack([known[keys[row]] for row in rows]))
                return _embedded(model, {**views, 'image_features': features})
            features = encode_stills(model, views.pop('stills')).cpu()
            for row, values in zip(rows, features.numpy(), strict=True):
                cache.add(keys[row], values)
            return _embedded(model, {**views, 'image_features': features})

        def those(are_known: bool) -> Iterator[Stretch]:
            kept = (
                [each for each in part if (keys[each[0]] in known) == are_known] for part in parts
            )
            return filter(None, kept)

        try:
            yield from in_batches(list(those(True)), specs, with_stills)
            stills = {'stills': model.stills.as_clips(spec.decoder)}
            yield from in_batches(list(those(False)), specs | stills, with_stills)
        finally:
            cache.flush()

    cache = None
    if settings is not None and specs:
        text = f'{spec} {json.dumps(settings, sort_keys=True, default=str)}'
        cache = RowCache('embeddings', fingerprint(text, model.state_dict().values()))
    widths = [model.widths[stream] for stream in STREAMS]
    was_training = model.training
    try:
        model.eval()
        table, errors = rows_for(addresses, sum(widths), compute, cache, 'Embedding')
    finally:
        model.train(was_training)
    return dict(zip(STREAMS, table.split(widths, 1), strict=True)), errors


def _embedded(model: Network, views: dict[str, Tensor]) -> Tensor:
    count = len(next(iter(views.values())))
    known = {'index': torch.arange(count), 'readable': torch.ones(count, dtype=torch.bool)}
    outputs = model.embed({**views, **known, 'error': [''] * count})
    return torch.cat([outputs[f'{stream}_features'] for stream in STREAMS], 1)
