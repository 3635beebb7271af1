"""The frozen image stream: one row per video, computed once."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from mmengine import dist
from torch.utils.data import DataLoader

from mmvi2clr.datasets.dataset import ClipSource, Samples, VideoClips
from mmvi2clr.engine.feature_cache import FeatureCache
from mmvi2clr.gather import gather_rows
from mmvi2clr.progress import track

_FRAMES_AT_ONCE = 24
# A kill loses at most this many, and no rank waits longer than they take.
_VIDEOS_PER_ROUND = 256


def attach_image_features(
    model: Any, clips: ClipSource, paths: Sequence[str], num_workers: int = 0
) -> None:
    """Makes `clips` give each video's image features. All ranks must call it, and share the work.

    It does nothing for a model without `stills`.
    """
    if not model.stills:
        return
    cache, (rank, ranks) = FeatureCache(_identity(model)), dist.get_dist_info()
    keys = {row: cache.key(paths[row]) for row in range(rank, len(paths), ranks)}
    known = cache.read(list(keys.values()))
    missing = [row for row, key in keys.items() if key not in known]
    counts = dist.all_gather_object(len(missing))
    if rank == 0 and len(paths) > 1:
        logging.getLogger('mmvi2clr').info(
            f'Image features: {len(paths) - sum(counts)} of {len(paths)} videos are in '
            f'{cache.folder}.'
        )

    errors = {}
    encoded = _encode(model, clips, [paths[row] for row in missing], num_workers)
    results = zip(missing, track(encoded, 'Image features', len(missing), rank == 0), strict=True)
    for _ in range(0, max(counts), _VIDEOS_PER_ROUND):
        new = {}
        for row, (features, error) in islice(results, _VIDEOS_PER_ROUND):
            if error:
                errors[row] = error
            else:
                new[keys[row]] = features
        cache.write(new)
        known |= new
        dist.barrier()
    next(results, None)  # ends the loader and the progress bar

    blank = np.zeros(model.widths['image'], np.float32)
    own = np.array([known.get(key, blank) for key in keys.values()], np.float32)
    index = torch.tensor(list(keys), dtype=torch.long)
    _, clips.image_features = gather_rows(index, torch.from_numpy(own).view(-1, len(blank)))
    clips.errors = {
        row: why for each in dist.all_gather_object(errors) for row, why in each.items()
    }


def fit_image_head(model: Any, dataset: VideoClips, num_workers: int = 0) -> None:
    """Attaches the training videos' image features, and fits a head that is not yet fitted."""
    attach_image_features(model, dataset.clips, dataset.paths, num_workers)
    if model.stills and not model.image_head.directions.any():
        model.image_head.fit(dataset.clips.readable_image_features())


def _encode(
    model: Any, clips: ClipSource, paths: list[str], num_workers: int
) -> Iterator[tuple[np.ndarray, str]]:
    """Each video's mean over its stills, in fp32 whatever the run's precision, and its error."""
    stills = model.stills
    spec = {'clip_len': 1, 'frame_interval': 1, 'size': stills.size, 'num_clips': stills.count}
    source = ClipSource({**spec, 'decoder': clips.spec.decoder}, clips.reader.timeout, 0, ())
    batches = DataLoader(
        Samples(source, paths),
        max(1, _FRAMES_AT_ONCE // stills.count),
        num_workers=num_workers if paths else 0,
        generator=torch.Generator(),
    )
    for batch in batches:
        frames = model.data_preprocessor.cast_data(batch['inputs']).flatten(0, 2)
        frames = model.data_preprocessor.for_image_encoder(frames.permute(0, 3, 1, 2).float())
        with torch.no_grad():
            features = model.encode_frames(frames).unflatten(0, (-1, stills.count)).mean(1)
        yield from zip(features.cpu().numpy(), batch['error'], strict=True)


def _identity(model: Any) -> str:
    """Changes with anything that changes the features: weights, layers, frames, normalisation."""
    encoder, preprocessor = model.image_backbone, model.data_preprocessor
    layers = json.dumps(model.image_settings, sort_keys=True, default=str)
    digest = hashlib.sha256(f'{model.stills} {layers}'.encode())
    for tensor in (preprocessor.image_mean, preprocessor.image_std, *encoder.state_dict().values()):
        digest.update(tensor.cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()[:16]
