"""The frozen image stream: one row per video, computed once."""

from collections.abc import Mapping, Sequence

from torch import Tensor

from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.dataset import ClipSource, VideoClips
from mmvi2clr.datasets.fixed_views import SegmentGroup
from mmvi2clr.features.passes import Results, computed_in_batches, rows_for
from mmvi2clr.features.record import stills_record
from mmvi2clr.models.pretrained import Network
from mmvi2clr.models.vi2clr import Vi2CLR
from mmvi2clr.utils.cache import RowCache

FRAMES_AT_ONCE = 24


def attach_image_features(
    model: Vi2CLR, clips: ClipSource, addresses: Sequence[str], num_workers: int = 0
) -> None:
    """Makes `clips` give each video's image features. All ranks must call it, and share the work.

    It does nothing for a model without `stills`.
    """
    if not model.stills:
        return
    specs = model.pooling.views(model.stills, clips.spec.decoder)
    batch_size = max(1, FRAMES_AT_ONCE // model.stills.count)

    def encode(rows: list[int], views: dict[str, Tensor]) -> Tensor:
        return model.encode_stills(model.data_preprocessor.cast_data(views))

    def compute(groups: list[SegmentGroup]) -> Results:
        timeout = clips.reader.timeout
        return computed_in_batches(groups, specs, encode, batch_size, num_workers, timeout)

    clips.image_features, clips.errors = rows_for(
        addresses, model.widths['image'], compute, stills_cache(model, specs), 'Image features'
    )


def fit_image_head(model: Vi2CLR, dataset: VideoClips, num_workers: int = 0) -> None:
    """Attaches the training videos' image features, and fits a head that is not yet fitted."""
    attach_image_features(model, dataset.clips, dataset.addresses, num_workers)
    if model.stills and not model.image_head.directions.any():
        model.image_head.fit(dataset.clips.readable_image_features())


def stills_cache(model: Network, specs: Mapping[str, ClipSpec]) -> RowCache:
    """Runs with one teacher share it with each other, and with that teacher on its own."""
    return RowCache('image_features', stills_record(model, specs))
