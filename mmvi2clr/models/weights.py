"""Finding one backbone's tensors in a checkpoint, and loading all of them or none."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.logging import print_log
from torch import Tensor, nn

from mmvi2clr.models.hub import HubEncoder, is_published, model_folder, read_folder
from mmvi2clr.models.inflation import are_2d_for_3d, inflate
from mmvi2clr.utils.checkpoint import read_checkpoint
from mmvi2clr.utils.compat import ignoring_pickled_logs
from mmvi2clr.utils.errors import InputError

_TORCHVISION_HEADS = ('fc.', 'classifier.', 'head.', 'heads.')
# Older files lack this counter, and BatchNorm with a momentum never reads it.
_OPTIONAL = 'num_batches_tracked'


def load_backbone(backbone: nn.Module, path: str | Path, stream: str) -> None:
    """Loads the 'video' or 'image' encoder of a pretraining checkpoint, or the backbone of an
    export, an MMAction2 or MMPreTrain checkpoint, a file of bare keys such as torchvision's, or
    a published model. An image ResNet's weights are inflated for a video ResNet.

    Raises `InputError` if a tensor is missing, misshapen or left over.
    """
    path, remedy = str(path), ''
    if not is_published(path):
        tensors = tensors_of(read_weights(path), stream)
    elif isinstance(backbone, HubEncoder):
        tensors = backbone.published_tensors(path)
    else:
        tensors = tensors_of(read_folder(model_folder(path)), stream)
        remedy = " For the network that they belong to, use dict(_delete_=True, type='HubEncoder')."
    if are_2d_for_3d(tensors, backbone.state_dict()):
        tensors, path = inflate(tensors, backbone.state_dict()), f'{path}, inflated to 3D'
    load_tensors(backbone, tensors, path, remedy)


def read_weights(path: str | Path) -> dict[str, Any]:
    """`read_checkpoint`, which here also opens MMEngine's stock files, less their logs."""
    with ignoring_pickled_logs():
        return read_checkpoint(path)


def tensors_of(checkpoint: Mapping[str, Any], stream: str) -> dict[str, Tensor]:
    """The stream's tensors, under the names that the backbone itself gives them."""
    saved = {
        str(name).removeprefix('module.'): tensor
        for name, tensor in checkpoint.get('state_dict', checkpoint).items()
        if isinstance(tensor, Tensor)
    }
    if stream == 'video':
        warn_of_motion_view(saved)
    for prefix in ('image_backbone.', 'backbone.') if stream == 'image' else ('backbone.',):
        if found := {k.removeprefix(prefix): v for k, v in saved.items() if k.startswith(prefix)}:
            return found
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
    if mismatch := describe_mismatch(backbone, tensors):
        raise InputError(f"{origin}: does not fit this config's {name}: {mismatch}.{remedy}")
    backbone.load_state_dict({**backbone.state_dict(), **tensors})
    print_log(f'Loaded all {len(tensors)} backbone tensors of {name} from {origin}', 'current')


def describe_mismatch(backbone: nn.Module, tensors: Mapping[str, Tensor]) -> str:
    """'' if they fit. Leftovers count: every tensor of a ResNet-18 is also in a ResNet-34."""
    wanted = backbone.state_dict()
    faults = {
        'of another shape': [
            f'{name} is {tuple(tensors[name].shape)} there and {tuple(tensor.shape)} here'
            for name, tensor in wanted.items()
            if name in tensors and tensors[name].shape != tensor.shape
        ],
        'missing': [n for n in wanted if n not in tensors and not n.endswith(_OPTIONAL)],
        'left over': [name for name in tensors if name not in wanted],
    }
    return '; '.join(
        f'{len(found)} tensor{"s" * (len(found) > 1)} {kind} (first: {found[0]})'
        for kind, found in faults.items()
        if found
    )
