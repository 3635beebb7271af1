"""How good a checkpoint's encoders are, beside the same network untrained."""

import logging
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from mmvi2clr.apis.embed import embed_dataset, fixed_clips
from mmvi2clr.apis.pretrained import Pretrained, build_network, load_pretrained
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.datasets.labelled import shared_labels
from mmvi2clr.datasets.sources import source_names, told_apart
from mmvi2clr.engine.embedding import calibrate_batch_norm
from mmvi2clr.engine.stills import fit_image_head
from mmvi2clr.evaluation.probes import split_scores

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
) -> dict[str, dict[str, dict[str, float]]]:
    """Scores in percent, as `result[encoder][weights][name]`.

    `encoder` is 'video' or 'image', and `weights` is 'pretrained' or 'random'. Retrieval leaves
    out a query's own source, which `groups` finds in file names, or else the lists give.
    """
    pretrained = load_pretrained(checkpoint, config)
    sides = [
        fixed_clips(pretrained, source, video_root, num_clips) for source in (videos, val_videos)
    ]
    labels = shared_labels(*sides)
    sources = _sources(sides, groups)
    models = {'pretrained': pretrained.model, 'random': random_twin(pretrained, sides[0])}
    result: dict[str, dict] = {'video': {}, 'image': {}}
    for weights, model in models.items():
        embedded, rows = zip(
            *(embed_dataset(model, side, num_workers) for side in sides), strict=True
        )
        train_labels, val_labels = (torch.from_numpy(labels[side][rows[side]]) for side in (0, 1))
        kept = sources and [sources[side][rows[side]] for side in (0, 1)]
        for encoder, scores in result.items():
            train, val = (torch.from_numpy(getattr(side, encoder)) for side in embedded)
            scores[weights] = split_scores(train, train_labels, val, val_labels, kept)
    return result


def _sources(sides: list[VideoClips], groups: str | None) -> list[Tensor] | None:
    if groups is None and all(side.sources is None for side in sides):
        return None
    names = [name for side in sides for name in source_names(side.videos, groups)]
    return list(torch.from_numpy(told_apart(names)).split([len(side) for side in sides]))


def random_twin(
    pretrained: Pretrained, dataset: VideoClips, seed: int = 0, image_weights: str | None = None
) -> Any:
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
