"""The frozen image stream: one row per video, computed once."""

import json
from collections.abc import Sequence

import torch
from torch import Tensor

from mmvi2clr.datasets.dataset import ClipSource, VideoClips
from mmvi2clr.datasets.sweep import Stretch
from mmvi2clr.engine.passes import Results, computed_in_batches, fingerprint, rows_for
from mmvi2clr.models.public import Network
from mmvi2clr.utils.cache import RowCache

FRAMES_AT_ONCE = 24


def attach_image_features(
    model: Network, clips: ClipSource, addresses: Sequence[str], num_workers: int = 0
) -> None:
    """Makes `clips` give each video's image features. All ranks must call it, and share the work.

    It does nothing for a model without `stills`.
    """
    if not (stills := model.stills):
        return

    def compute(parts: list[Stretch]) -> Results:
        return computed_in_batches(
            parts,
            {'stills': stills.as_clips(clips.spec.decoder)},
            lambda _, views: encode_stills(model, views['stills']),
            max(1, FRAMES_AT_ONCE // stills.count),
            num_workers,
            clips.reader.timeout,
        )

    clips.image_features, clips.errors = rows_for(
        addresses, model.widths['image'], compute, stills_cache(model), 'Image features'
    )


def fit_image_head(model: Network, dataset: VideoClips, num_workers: int = 0) -> None:
    """Attaches the training videos' image features, and fits a head that is not yet fitted."""
    attach_image_features(model, dataset.clips, dataset.addresses, num_workers)
    if model.stills and not model.image_head.directions.any():
        model.image_head.fit(dataset.clips.readable_image_features())


def encode_stills(model: Network, stills: Tensor) -> Tensor:
    """Each video's mean over its stills, in fp32 whatever the run's precision."""
    frames = model.data_preprocessor.cast_data(stills).flatten(0, 2).permute(0, 3, 1, 2)
    frames = model.data_preprocessor.for_image_encoder(frames.float())
    features = [model.encode_frames(some) for some in frames.split(FRAMES_AT_ONCE)]
    return torch.cat(features).unflatten(0, (len(stills), -1)).mean(1)


def stills_cache(model: Network) -> RowCache:
    """Another for anything that changes the features: weights, layers, frames, normalisation."""
    norm, weights = model.data_preprocessor, model.image_backbone.state_dict().values()
    settings = f'{model.stills} {json.dumps(model.image_settings, sort_keys=True, default=str)}'
    tensors = (norm.image_mean, norm.image_std, *weights)
    return RowCache('image_features', fingerprint(settings, tensors))
