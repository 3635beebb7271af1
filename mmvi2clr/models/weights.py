"""Reading any model that a user names, and loading all of a backbone's tensors or none."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mmengine.logging import print_log
from torch import Tensor, nn

from mmvi2clr.config.encoder_spec import FPS, IMAGENET_MEAN, IMAGENET_STD, STILLS, EncoderSpec
from mmvi2clr.config.files import load_config, shipped_configs
from mmvi2clr.config.recognizers import is_recognizer, recognizer_spec
from mmvi2clr.models.backbones import HubEncoder
from mmvi2clr.models.hub import (
    model_folder,
    published_settings,
    read_folder,
)
from mmvi2clr.models.inflation import are_2d_for_3d, inflate
from mmvi2clr.utils.checkpoint import FORMAT_VERSION, KEY, read_checkpoint
from mmvi2clr.utils.compat import ignoring_pickled_logs
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.hub_names import is_published

_NECK = 'neck.'
_TORCHVISION_HEADS = ('fc.', 'classifier.', 'head.', 'heads.')
# Older files lack this counter, and BatchNorm with a momentum never reads it.
_OPTIONAL = 'num_batches_tracked'
# DINOv2 takes any size. This is what the guided recipe shows it, at a tenth of the cost of its 518.
_DINOV2_SIDE = 168
_MOST_FRAMES = 16  # for a video encoder that takes any number


def read_weights(source: str | Path, config: str | Path | None = None) -> dict[str, Any]:
    """Opens a work directory, a checkpoint, an export, a model's folder or `hf-hub:NAME`.

    The result has a checkpoint's layout. A published model comes as an export of ours would, so
    that nothing else needs to tell the two apart. So does a checkpoint of MMAction2, given the
    `config` that it was trained with. Any other config only imports the user's components.
    """
    cfg = {} if config is None else load_config(config)
    if is_published(str(source)):
        spec = _published_spec(str(source))
        folder = model_folder(str(source))
        encoder = HubEncoder(spec.backbone['architecture'])
        return as_export(spec, encoder.own_tensors(folder, read_folder(folder)))
    with ignoring_pickled_logs():  # MMEngine's stock files have them
        checkpoint = read_checkpoint(source)
    if KEY in checkpoint or not is_recognizer(cfg):
        return checkpoint
    return as_export(recognizer_spec(cfg, config), tensors_of(checkpoint, 'video'))


def read_spec(
    source: str | Path, stream: str = 'video', config: str | None = None
) -> EncoderSpec | None:
    """The encoder of a config, or of whatever `read_weights` opens, if the file says."""
    if str(source).endswith('.py') or str(source) in shipped_configs():
        return EncoderSpec.from_config(load_config(source), stream)
    if is_published(str(source)):  # its weights need not be read
        return EncoderSpec.from_checkpoint(as_export(_published_spec(str(source)), {}), stream)
    return EncoderSpec.from_checkpoint(read_weights(source, config), stream)


def as_export(spec: EncoderSpec, tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    """The content of a file that holds one encoder, under the names that a recogniser has."""
    state = {
        name if name.startswith(_NECK) else f'backbone.{name}': tensor
        for name, tensor in tensors.items()
    }
    return {
        'state_dict': state,
        KEY: {'format_version': FORMAT_VERSION, 'encoder': asdict(spec)},
    }


def _published_spec(source: str) -> EncoderSpec:
    parts: dict[str, Any] = {'backbone': {'type': 'HubEncoder'}, 'data_preprocessor': {}}
    parts |= published_settings(parts, source, None)
    clip = published_clip(json.loads(parts['backbone']['architecture']))
    return EncoderSpec(
        backbone=parts['backbone'],
        clip=clip,
        mean=list(parts['data_preprocessor'].get('mean', IMAGENET_MEAN)),
        std=list(parts['data_preprocessor'].get('std', IMAGENET_STD)),
        stills=None if 'clip_len' in clip else STILLS['count'],
    )


def published_clip(config: Mapping[str, Any]) -> dict[str, int]:
    """The frames that the network of this config.json was made for."""
    timm_side = config.get('pretrained_cfg', {}).get('input_size', [None])[-1]
    side = timm_side or config.get('crop_size') or config.get('image_size') or STILLS['size']
    frames = config.get('num_frames') or min(_MOST_FRAMES, config.get('frames_per_clip', 0))
    if frames:
        return {'clip_len': frames, 'frame_interval': 4, 'size': side, 'fps': FPS}
    if 'dinov2' in f'{config.get("model_type")} {config.get("architecture")}':
        side = min(side, _DINOV2_SIDE)
    return {'size': side}


def load_backbone(backbone: nn.Module, path: str | Path, stream: str) -> None:
    """Loads the 'video' or 'image' encoder of a pretraining checkpoint, or the backbone of an
    export, an MMAction2 or MMPreTrain checkpoint, a file of bare keys such as torchvision's, or
    a published model. An image ResNet's weights are inflated for a video ResNet.

    Raises `InputError` if a tensor is missing, misshapen or left over.
    """
    path = str(path)
    remedy = ''
    if not is_published(path):
        tensors = tensors_of(read_weights(path), stream)
    elif isinstance(backbone, HubEncoder):
        folder = model_folder(path)
        tensors = backbone.own_tensors(folder, read_folder(folder))
    else:
        tensors = tensors_of(read_folder(model_folder(path)), stream)
        remedy = " For the network that they belong to, use dict(_delete_=True, type='HubEncoder')."
    if are_2d_for_3d(tensors, backbone.state_dict()):
        path = f'{path}, inflated to 3D'
    load_tensors(backbone, inflate(tensors, backbone.state_dict()), path, remedy)


def tensors_of(checkpoint: Mapping[str, Any], stream: str) -> dict[str, Tensor]:
    """The stream's tensors, under the names that the backbone itself gives them, and any neck's."""
    saved = {
        str(name).removeprefix('module.'): tensor
        for name, tensor in checkpoint.get('state_dict', checkpoint).items()
        if isinstance(tensor, Tensor)
    }
    if stream == 'video':
        warn_of_motion_view(saved)
    prefixes = ['image_backbone.', 'backbone.'] if stream == 'image' else ['backbone.']
    for prefix in prefixes:
        if found := {k.removeprefix(prefix): v for k, v in saved.items() if k.startswith(prefix)}:
            return found | {k: v for k, v in saved.items() if k.startswith(_NECK)}
    return {k: v for k, v in saved.items() if not k.startswith(_TORCHVISION_HEADS)}


def warn_of_motion_view(state: Mapping[str, Tensor]) -> None:
    if state.get('data_preprocessor.background', 1) < 1:
        logging.getLogger('mmvi2clr').warning(
            'This checkpoint is from before the background had faded in: its video encoder has '
            'not seen plain clips yet, and does badly on them. Prefer the last checkpoint.'
        )


def load_tensors(
    backbone: nn.Module, tensors: Mapping[str, Tensor], origin: str | Path, remedy: str = ''
) -> None:
    name = type(backbone).__name__
    tensors = without_other_necks(tensors, backbone)
    if mismatch := describe_mismatch(backbone, tensors):
        raise InputError(f"{origin}: does not fit this config's {name}: {mismatch}.{remedy}")
    backbone.load_state_dict({**backbone.state_dict(), **tensors})
    print_log(f'Loaded all {len(tensors)} backbone tensors of {name} from {origin}', 'current')


def without_other_necks(tensors: Mapping[str, Tensor], backbone: nn.Module) -> dict[str, Tensor]:
    """A recogniser's neck may be left behind with its head, and so may the neck's classifier."""
    wanted = backbone.state_dict()
    return {k: v for k, v in tensors.items() if k in wanted or not k.startswith(_NECK)}


def describe_mismatch(backbone: nn.Module, tensors: Mapping[str, Tensor]) -> str:
    """'' if they fit. Leftovers count: every tensor of a ResNet-18 is also in a ResNet-34."""
    wanted = backbone.state_dict()
    misshapen = [
        f'{name} is {tuple(tensors[name].shape)} there and {tuple(tensor.shape)} here'
        for name, tensor in wanted.items()
        if name in tensors and tensors[name].shape != tensor.shape
    ]
    missing = [name for name in wanted if name not in tensors and not name.endswith(_OPTIONAL)]
    left_over = [name for name in tensors if name not in wanted]
    faults = {'of another shape': misshapen, 'missing': missing, 'left over': left_over}
    descriptions = []
    for kind, found in faults.items():
        if found:
            noun = 'tensor' if len(found) == 1 else 'tensors'
            descriptions.append(f'{len(found)} {noun} {kind} (first: {found[0]})')
    return '; '.join(descriptions)
