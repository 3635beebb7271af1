"""How good a checkpoint's encoders are, next to the same network untrained and to public ones."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader

from mmvi2clr.apis.embed import embed_all, fixed_clips
from mmvi2clr.apis.pretrained import Pretrained, build_network, load_pretrained
from mmvi2clr.collection.embeddings import ENCODERS
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.datasets.labelled import ScoredVideos
from mmvi2clr.datasets.lists import read_videos
from mmvi2clr.engine.embedding import calibrate_batch_norm
from mmvi2clr.engine.stills import fit_image_head
from mmvi2clr.evaluation.leaks import warn_of_copies
from mmvi2clr.evaluation.scores import STREAMS, Score, score
from mmvi2clr.models.public import Network, PublicEncoder
from mmvi2clr.utils.errors import InputError

_CALIBRATION_CLIPS = 32


def evaluate(
    checkpoint: str | Path,
    videos: str | Path,
    val_videos: str | Path,
    *,
    video_root: str | Path | None = None,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
    groups: str | None = None,
    val_video_root: str | Path | None = None,
    baselines: Sequence[str | Path] = (),
    max_gallery: int | None = None,
    **listing: Any,
) -> dict[str, dict[str, dict[str, Score]]]:
    """Scores in percent, as `result[encoder][weights][name]`, each with its `low` and `high`.

    `encoder` is 'video' or 'image', and `weights` is 'pretrained', 'random' or one of `baselines`,
    such as `hf-hub:NAME`. Retrieval leaves out a query's own source, which `groups` finds in file
    names, or else the lists give. Other arguments are `embed`'s.
    """
    models = {'pretrained': load_pretrained(checkpoint, config)}
    gallery = read_videos(videos, video_root, **listing)
    queries = read_videos(val_videos, val_video_root or video_root, **listing)
    scored = ScoredVideos(queries, gallery, groups, max_gallery)
    others = {str(name): load_pretrained(name, config) for name in baselines}
    if not isinstance((own := models['pretrained']).model, PublicEncoder):
        clip = asdict(fixed_clips(own, num_clips))
        dataset = VideoClips(str(videos), clip, {'video': video_root}, **listing)
        models['random'] = replace(own, model=random_twin(own, dataset))

    result: dict[str, dict] = {stream: {} for stream in STREAMS}
    for weights, pretrained in (models | others).items():
        # As in validation, so that the two agree to the last pixel.
        decoder = pretrained.config['train_dataloader']['dataset']['clip'].get('decoder', 'decord')
        spec = replace(fixed_clips(pretrained, num_clips), decoder=decoder)
        embedded, read = embed_all(pretrained, spec, scored.addresses, str(val_videos), num_workers)
        is_query = read < scored.num_queries
        if not is_query.any():
            raise InputError(f'{val_videos}: none of its videos can be read.')
        streams = {name: getattr(embedded, name) for name in ENCODERS}
        streams = {name: features for name, features in streams.items() if features.size}
        if weights == 'pretrained':
            encoders = [torch.from_numpy(features) for features in streams.values()]
            paths = [scored.addresses[row] for row in read]
            warn_of_copies(encoders, torch.from_numpy(is_query), paths)
        if len(streams) > 1:
            streams['joint'] = embedded.joint
        labels, sources = scored.labels[read], scored.sources[read]
        for name, features in streams.items():
            result[name][weights] = score(
                features, labels, sources, is_query, rescale=name != 'joint'
            )
    return result


def random_twin(
    pretrained: Pretrained, dataset: VideoClips, seed: int = 0, image_weights: str | None = None
) -> Network:
    """The same network with its initial weights, and BatchNorm calibrated on `dataset`."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = build_network(pretrained.config, 'the checkpoint')
        model.image_weights = image_weights
        logging.disable(logging.INFO)  # MMEngine would list every parameter
        model.init_weights()
        logging.disable(logging.NOTSET)
        # Twice over, so that even one video makes a batch that BatchNorm accepts.
        order = torch.randperm(len(dataset)).tolist() * 2
        batch_size = min(len(order), max(2, _CALIBRATION_CLIPS // dataset.clips.spec.num_clips))
        fit_image_head(model, dataset)
        calibrate_batch_norm(model, DataLoader(dataset, batch_size, sampler=order, drop_last=True))
    return model
