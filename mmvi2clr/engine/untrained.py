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


def untrained_network(
    pretrained: Pretrained, addresses: list[str], num_clips: int, seed: int
) -> Pretrained:
    """With random weights, and BatchNorm calibrated on those videos.

    A frozen image encoder keeps its weights, since pretraining began with them.
    """
    assert pretrained.config is not None
    dataset = VideoClips(addresses, pretrained.views(num_clips)['clips'])
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = build_network(pretrained.config, 'the checkpoint')
        model.image_weights = None
        logging.disable(logging.INFO)  # MMEngine would list every parameter
        try:
            model.init_weights()
        finally:
            logging.disable(logging.NOTSET)
        if model.stills:
            model.image_backbone.load_state_dict(pretrained.model.image_backbone.state_dict())

        # Twice over, so that even one video makes a batch that BatchNorm accepts.
        order = torch.randperm(len(dataset)).tolist() * 2
        batch_size = min(len(order), max(2, _CALIBRATION_CLIPS // num_clips))
        fit_image_head(model, dataset)
        calibrate_batch_norm(model, DataLoader(dataset, batch_size, sampler=order, drop_last=True))
    return replace(pretrained, model=model)
