"""The baseline that shows what pretraining added: the same network with its initial weights."""

import logging
from dataclasses import replace

import torch
from torch.utils.data import DataLoader

from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.engine.embedding import calibrate_batch_norm
from mmvi2clr.features.stills import fit_image_head
from mmvi2clr.models.pretrained import Pretrained, build_network

_CALIBRATION_CLIPS = 32


def random_twin(
    pretrained: Pretrained, dataset: VideoClips, seed: int = 0, image_weights: str | None = None
) -> Pretrained:
    """The same network with random weights, and BatchNorm calibrated on `dataset`.

    With `image_weights`, the image encoder has those.
    """
    assert pretrained.config is not None
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = build_network(pretrained.config, 'the checkpoint')
        model.image_weights = image_weights
        logging.disable(logging.INFO)  # MMEngine would list every parameter
        try:
            model.init_weights()
        finally:
            logging.disable(logging.NOTSET)

        # Twice over, so that even one video makes a batch that BatchNorm accepts.
        order = torch.randperm(len(dataset)).tolist() * 2
        batch_size = min(len(order), max(2, _CALIBRATION_CLIPS // dataset.clips.spec.num_clips))
        fit_image_head(model, dataset)
        calibrate_batch_norm(model, DataLoader(dataset, batch_size, sampler=order, drop_last=True))
    return replace(pretrained, model=model)
