"""Differences between two encoders that the shapes of their tensors do not reveal."""

import logging

import numpy as np
import torch
from mmengine.logging import print_log
from mmengine.registry import MODELS
from torch import nn

from mmvi2clr.config.encoder_spec import SCOPES, EncoderSpec
from mmvi2clr.models.backbones import pool
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.utils.errors import InputError


def check_inputs(stored: EncoderSpec, wanted: EncoderSpec, origin: str) -> None:
    """Another normalisation is an error. Another clip shape is often meant, so it is logged."""
    if not np.allclose(stored.mean + stored.std, wanted.mean + wanted.std, atol=0.01):
        raise InputError(
            f'{origin}: was trained with mean={stored.mean}, std={stored.std}, and this config has '
            f'mean={wanted.mean}, std={wanted.std}. Set them in its data_preprocessor.'
        )
    if wanted.clip and stored.clip != wanted.clip:
        message = f'{origin}: was trained on clips of {stored.clip}. This run uses {wanted.clip}.'
        print_log(message, 'current', logging.WARNING)


def check_features(
    backbone: nn.Module, stored: EncoderSpec, wanted: EncoderSpec, stream: str, origin: str
) -> None:
    """Where the two configs differ, compares the loaded backbone with one built as stored.

    Only the outputs can tell a harmful difference, such as a stride, from a harmless one, such as
    a drop rate.
    """
    if stored.backbone == wanted.backbone:
        return
    theirs = safe_to_build(stored.backbone, origin)
    ours = wanted.backbone
    device = next(backbone.parameters()).device
    as_stored = MODELS.build({'_scope_': SCOPES[stream], **theirs}).to(device)
    as_stored.load_state_dict(backbone.state_dict())

    size = stored.clip.get('size', 224)
    frames = [stored.clip.get('clip_len', 8)] if stream == 'video' else []
    inputs = torch.randn(1, 3, *frames, size, size, generator=torch.Generator().manual_seed(0))
    expected = _features(as_stored, inputs.to(device))
    found = _features(backbone, inputs.to(device))
    if found.shape != expected.shape or (found - expected).norm() > 1e-3 * expected.norm():
        differences = ', '.join(
            f'{name} is {theirs.get(name, "unset")} there and {ours.get(name, "unset")} here'
            for name in sorted({*theirs, *ours})
            if theirs.get(name) != ours.get(name)
        )
        raise InputError(f'{origin}: gives other features in this backbone: {differences}.')


@torch.no_grad()
def _features(backbone: nn.Module, inputs: torch.Tensor) -> torch.Tensor:
    was_training = backbone.training
    backbone.eval()
    features = pool(backbone(inputs))
    backbone.train(was_training)
    return features
