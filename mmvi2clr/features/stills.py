"""The frozen image stream of a run: one row per video, computed once."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mmvi2clr.datasets.dataset import ClipSource, VideoClips
from mmvi2clr.datasets.fixed_views import SegmentGroup
from mmvi2clr.features.compute import computed_in_batches, still_rows, videos_at_once
from mmvi2clr.features.passes import Results, rows_for
from mmvi2clr.features.record import stills_key
from mmvi2clr.models.vi2clr import Vi2CLR
from mmvi2clr.utils.cache import RowCache


def attach_image_features(
    model: Vi2CLR, clips: ClipSource, addresses: Sequence[str], num_workers: int = 0
) -> None:
    """Makes `clips` give each video's image features. All ranks must call it, and share the work.

    It does nothing for a model without `stills`.
    """
    if not model.stills:
        return
    specs = model.pooling.views(model.stills, clips.spec.decoder)

    def encode(rows: list[int], views: dict[str, Tensor]) -> Tensor:
        return still_rows(model, views)

    def compute(groups: list[SegmentGroup]) -> Results:
        batch_size = videos_at_once(specs)
        timeout = clips.reader.timeout
        return computed_in_batches(groups, specs, encode, batch_size, num_workers, timeout)

    cache = RowCache('image_features', stills_key(model, specs))
    width = model.widths['image']
    table, clips.errors = rows_for(addresses, width, compute, cache, 'Image features')
    clips.image_features = torch.from_numpy(table)


def fit_image_head(model: Vi2CLR, dataset: VideoClips, num_workers: int = 0) -> None:
    """Attaches the training videos' image features, and fits a head that is not yet fitted."""
    attach_image_features(model, dataset.clips, dataset.addresses, num_workers)
    if model.stills and not model.image_head.directions.any():
        model.image_head.fit(dataset.clips.readable_image_features())
