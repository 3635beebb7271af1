"""A published encoder, used as it is wherever a checkpoint would be."""

import json
from dataclasses import asdict
from typing import Any

import torch
from mmengine.model import BaseModule
from torch import Tensor
from torch.nn.functional import normalize

from mmvi2clr.datasets.clip_plans import Stills
from mmvi2clr.models.hub import HubEncoder, is_published, published_settings
from mmvi2clr.models.preprocessor import ClipPreprocessor
from mmvi2clr.models.vi2clr import Vi2CLR
from mmvi2clr.models.weights import load_backbone, read_weights
from mmvi2clr.utils.checkpoint import KEY

# DINOv2 takes any size. This is what the guided recipe shows it, at a tenth of the cost of its 518.
_DINOV2_SIDE = 168
_MOST_FRAMES = 16  # for a video encoder that takes any number


class PublicEncoder(BaseModule):
    """It has one of `Vi2CLR`'s two streams, and the other has no features.

    An image encoder averages a few stills, and a video encoder some clips. `config` describes it
    as a pretraining config would, with the encoder in both places.
    """

    def __init__(self, weights: str) -> None:
        super().__init__()
        hub = {'type': 'HubEncoder'}
        parts: dict[str, Any] = {'backbone': hub, 'image_backbone': hub, 'data_preprocessor': {}}
        parts |= published_settings(parts, weights, weights)
        self.image_settings, architecture = (
            parts['image_backbone'],
            parts['backbone']['architecture'],
        )
        self.data_preprocessor = ClipPreprocessor(**parts['data_preprocessor'])
        self.backbone = self.image_backbone = HubEncoder(architecture)
        load_backbone(self.backbone, weights, 'video')
        self.eval()

        clip = _clip_for(json.loads(architecture))
        is_video = self.backbone.takes_clips
        self.stills = None if is_video else Stills(size=clip['size'])
        frames = [clip['clip_len']] * is_video
        width = getattr(getattr(self.backbone.network, 'config', None), 'hidden_size', 0) * is_video
        with torch.no_grad():
            width = width or self.backbone(torch.zeros(1, 3, *frames, *[clip['size']] * 2)).shape[1]
        self.stream, self.video_share = ('video', 1.0) if is_video else ('image', 0.0)
        self.widths = {'video': 0, 'image': 0, self.stream: width, 'joint': width}
        model = {**parts, 'stills': self.stills and asdict(self.stills)}
        self.config = {'model': model, 'train_dataloader': {'dataset': {'clip': clip}}}

    def encode_frames(self, frames: Tensor) -> Tensor:
        return self.backbone(frames)

    def embed(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        if self.stills:
            features = batch['image_features']
        else:
            clips = self.data_preprocessor(batch)['clips']
            features = self.backbone(clips).unflatten(0, (len(batch['index']), -1)).mean(1)
        outputs = dict.fromkeys(('video_features', 'image_features'), features[:, :0])
        return {
            **outputs,
            f'{self.stream}_features': features,
            'joint_features': normalize(features),
        }


Network = Vi2CLR | PublicEncoder
"""Whatever embeds videos."""


def _clip_for(config: dict[str, Any]) -> dict[str, int]:
    timm_side = config.get('pretrained_cfg', {}).get('input_size', [None])[-1]
    side = timm_side or config.get('crop_size') or config.get('image_size') or 224
    if frames := config.get('num_frames') or min(_MOST_FRAMES, config.get('frames_per_clip', 0)):
        return {'clip_len': frames, 'frame_interval': 4, 'size': side}
    if 'dinov2' in f'{config.get("model_type")} {config.get("architecture")}':
        side = min(side, _DINOV2_SIDE)
    return {'clip_len': Stills().count, 'frame_interval': 16, 'size': side}


def read_encoder(path: str) -> dict[str, Any]:
    """`read_weights`, for which a published model is a checkpoint too."""
    if not is_published(path):
        return read_weights(path)
    encoder = PublicEncoder(path)
    tensors = {f'backbone.{name}': each for name, each in encoder.backbone.state_dict().items()}
    return {'state_dict': tensors, KEY: {'config': encoder.config}}
