"""Each encoder as a file that MMAction2, MMPreTrain, torchvision or its own library loads."""

import json
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor, nn

from mmvi2clr.config.encoder_spec import EncoderSpec
from mmvi2clr.models.backbones import HubEncoder, pool
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.models.weights import as_export, describe_mismatch
from mmvi2clr.utils.errors import InputError

_TORCHVISION_DEPTHS = (18, 34, 50, 101, 152)
HUB_FILES = ('config.json', 'model.safetensors', 'preprocessor_config.json')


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


def hub_files(pretrained: Pretrained, origin: str | Path) -> dict[str, bytes]:
    """The content of each of `HUB_FILES`, for the `HubEncoder` that has been trained."""
    model = pretrained.model.cpu()
    stream = 'video' if 'video' in pretrained.specs else 'image'
    is_frozen = getattr(model, 'freeze_image_backbone', True)
    if not (isinstance(model.backbone, HubEncoder) or is_frozen):
        stream = 'image'
    spec = pretrained.specs[stream]
    backbone = model.backbone if stream == 'video' else model.image_backbone
    if not isinstance(backbone, HubEncoder):
        raise InputError(f'{origin}: trained no network of timm or transformers. Use --video.')
    mean, std = ([value / 255 for value in values] for values in (spec.mean, spec.std))
    if backbone.model_type is None:
        config = json.loads(spec.backbone['architecture']) | {'num_classes': 0}
        config['pretrained_cfg'] = {**config.get('pretrained_cfg', {}), 'mean': mean, 'std': std}
        tensors = {name: each.contiguous() for name, each in backbone.network.state_dict().items()}
        contents = [json.dumps(config).encode(), save(tensors)]
    else:
        with tempfile.TemporaryDirectory() as folder:
            network = backbone.network.to(memory_format=torch.contiguous_format)
            network.save_pretrained(folder, max_shard_size='1000GB')
            contents = [Path(folder, name).read_bytes() for name in HUB_FILES[:2]]
    contents.append(json.dumps({'image_mean': mean, 'image_std': std}).encode())
    return dict(zip(HUB_FILES, contents, strict=True))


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
    stock = get_model(name).eval()
    stock.fc = nn.Identity()
    if describe_mismatch(stock, tensors):
        return None
    stock.load_state_dict(tensors)
    images = torch.randn(1, 3, 64, 64)
    expected, found = pool(backbone(images)), stock(images)
    same = found.shape == expected.shape and (found - expected).norm() <= 1e-3 * expected.norm()
    return name if same else None
