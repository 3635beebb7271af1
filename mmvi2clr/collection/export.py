"""Each encoder as a file that MMAction2, MMPreTrain or torchvision loads."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mmvi2clr.config.encoder_spec import EncoderSpec
from mmvi2clr.models.backbones import pool
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.models.weights import as_export, describe_mismatch
from mmvi2clr.utils.errors import InputError

_TORCHVISION_DEPTHS = (18, 34, 50, 101, 152)


def exported(
    pretrained: Pretrained, kind: str, origin: str | Path
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The content of a 'video', 'image' or 'torchvision' file, and the facts needed to use it."""
    stream = 'video' if kind == 'video' else 'image'
    spec = EncoderSpec.from_checkpoint(pretrained.as_checkpoint(), stream)
    if spec is None or spec.stream != stream:
        raise InputError(f'{origin}: has no {stream} encoder. Leave out --{kind}.')
    spec = replace(spec, backbone=safe_to_build(spec.backbone, origin))
    model = pretrained.model.cpu()
    backbone = model.backbone if stream == 'video' else model.image_backbone
    tensors = {name: tensor.contiguous() for name, tensor in backbone.state_dict().items()}
    facts = {**asdict(spec), 'channels': pretrained.widths[stream] or pretrained.widths['joint']}
    if kind == 'torchvision':
        return tensors, {**facts, 'model': _torchvision_model(backbone, tensors, origin)}
    return as_export(spec, tensors), facts


@torch.no_grad()
def _torchvision_model(backbone: Any, tensors: dict[str, Tensor], origin: str | Path) -> str | None:
    """The stock model that takes these tensors and gives the same features, if there is one."""
    from torchvision.models import get_model

    if type(backbone).__name__ != 'ResNet' or backbone.deep_stem or backbone.avg_down:
        raise InputError(
            f'{origin}: its image encoder, a {type(backbone).__name__}, is not a plain ResNet, '
            'so torchvision has no names for it. Use --image.'
        )
    if backbone.depth not in _TORCHVISION_DEPTHS:
        return None
    name = f'resnet{backbone.depth}'
    twin = get_model(name).eval()
    twin.fc = nn.Identity()
    if describe_mismatch(twin, tensors):
        return None
    twin.load_state_dict(tensors)
    images = torch.randn(1, 3, 64, 64)
    expected, found = pool(backbone(images)), twin(images)
    same = found.shape == expected.shape and (found - expected).norm() <= 1e-3 * expected.norm()
    return name if same else None
