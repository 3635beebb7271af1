"""Each encoder as a file that MMAction2, MMPreTrain, torchvision or ONNX Runtime loads."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mmvi2clr.apis.classifier import is_classifier, load_classifier
from mmvi2clr.apis.onnx_files import write_classifier, write_encoder
from mmvi2clr.apis.pretrained import load_pretrained
from mmvi2clr.models.backbones import pool
from mmvi2clr.models.encoders import configured_encoder
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.models.weights import describe_mismatch, warn_of_motion_view
from mmvi2clr.utils.checkpoint import KEY
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write, check_writable
from mmvi2clr.utils.work_dir import checkpoint_file

FORMAT_VERSION = 1
_TORCHVISION_DEPTHS = (18, 34, 50, 101, 152)


def export(
    checkpoint: str | Path,
    *,
    video: str | Path | None = None,
    image: str | Path | None = None,
    torchvision: str | Path | None = None,
    config: str | Path | None = None,
    onnx: str | Path | None = None,
) -> dict[str, dict[str, Any]]:
    """Writes the files that are named, and returns for each what is needed to use it:
    `backbone`, `channels`, `clip`, `mean` and `std`.

    The entry for `torchvision` also has `model`, the constructor that fits, or None. `onnx`
    also takes a fine-tuned checkpoint, and its entry is the file's metadata.
    """
    named = {'video': video, 'image': image, 'torchvision': torchvision}
    targets = {kind: path for kind, path in named.items() if path}
    checkpoint = checkpoint_file(checkpoint)
    _check_targets(checkpoint, [*targets.values(), *filter(None, [onnx])], config)
    if onnx and not targets and is_classifier(checkpoint):
        return {'onnx': write_classifier(load_classifier(checkpoint, config), onnx)}
    pretrained = load_pretrained(checkpoint, config)
    model = pretrained.model.cpu()
    if video or onnx:
        warn_of_motion_view(model.state_dict())
    contents: dict[str, Any] = {}
    usage = {}
    for kind in targets:
        stream = 'video' if kind == 'video' else 'image'
        backbone = model.backbone if kind == 'video' else model.image_backbone
        encoder = asdict(configured_encoder(pretrained.config, stream))
        encoder['backbone'] = safe_to_build(encoder['backbone'], checkpoint)
        usage[kind] = {**encoder, 'channels': model.widths[stream] or model.widths['joint']}
        tensors = {name: tensor.contiguous() for name, tensor in backbone.state_dict().items()}
        if kind == 'torchvision':
            usage[kind]['model'] = _torchvision_model(backbone, tensors, checkpoint)
            contents[kind] = tensors
        else:
            contents[kind] = {
                'state_dict': {f'backbone.{name}': tensor for name, tensor in tensors.items()},
                KEY: {'format_version': FORMAT_VERSION, 'encoder': encoder},
            }
    if onnx:
        usage['onnx'] = write_encoder(pretrained, onnx)
    for kind, path in targets.items():
        with atomic_write(path) as file:
            torch.save(contents[kind], file)
    return usage


def _check_targets(
    checkpoint: str | Path, targets: list[str | Path], config: str | Path | None
) -> None:
    if not targets:
        raise InputError('Name a file to write, with --video, --image, --torchvision or --onnx.')
    taken = {os.path.realpath(checkpoint)}
    for path in targets:
        if os.path.realpath(path) in taken:
            raise InputError(f'{path}: is named twice. Give each export a file of its own.')
        taken.add(os.path.realpath(path))
        check_writable(path, [config])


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
