"""The twin of `mmvi2clr export`."""

import os
from pathlib import Path
from typing import Any

import torch

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.classifier import Classifier, classifier_in
from mmvi2clr.collection.export import exported
from mmvi2clr.collection.onnx_export import as_onnx
from mmvi2clr.config.files import load_config
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.models.weights import read_weights, warn_of_motion_view
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.work_dir import checkpoint_file


def export(
    model: str | Path,
    *,
    video: str | Path | None = None,
    image: str | Path | None = None,
    torchvision: str | Path | None = None,
    onnx: str | Path | None = None,
    config: str | Path | None = None,
) -> dict[str, dict[str, Any]]:
    """Writes the encoders as files for other libraries.

    Args:
        model: A work directory, a checkpoint or `hf-hub:NAME`. For `onnx`, also a classifier.
        video: A file for the video encoder, which MMAction2's `load_from` takes.
        image: A file for the image encoder, which MMPreTrain's `load_from` takes.
        torchvision: A file for a ResNet image encoder, under torchvision's names.
        onnx: A file for the classifier, or else the video encoder, for ONNX Runtime.
        config: A config that imports your own components.

    Returns:
        For each file, under its argument's name, what is needed to use it: `backbone`,
        `channels`, `clip`, `mean` and `std`. The entry for `torchvision` also has `model`, the
        constructor that fits, or None. The entry for `onnx` is the file's metadata.

    Example:
        >>> export('work_dirs/vi2clr_tiny', video='video.pth')['video']['clip']
        {'clip_len': 8, 'frame_interval': 4, 'size': 48}
    """
    named = {'video': video, 'image': image, 'torchvision': torchvision, 'onnx': onnx}
    paths = {kind: path for kind, path in named.items() if path}
    if not paths:
        raise InputError('Name a file to write, with --video, --image, --torchvision or --onnx.')
    if len({os.path.realpath(path) for path in paths.values()}) < len(paths):
        raise InputError('One file is named twice. Give each export a file of its own.')
    origin = checkpoint_file(model)
    outputs = Outputs(paths.values(), inputs=[origin, config])
    if config is not None:
        load_config(config)
    checkpoint = read_weights(origin)
    network = classifier_in(checkpoint, origin) or Pretrained.from_checkpoint(checkpoint, origin)
    if video or onnx:
        warn_of_motion_view(checkpoint['state_dict'])

    usage = {}
    with outputs:
        for kind, path in paths.items():
            if kind == 'onnx':
                content, usage[kind] = as_onnx(network, path)
                outputs.draft(path).write_bytes(content)
            else:
                tensors, usage[kind] = exported(_encoders_of(network, origin), kind, origin)
                with outputs.draft(path).open('wb') as file:
                    torch.save(tensors, file)
    return usage


def _encoders_of(network: object, origin: str | Path) -> Pretrained:
    if isinstance(network, Classifier):
        return network.pretrained
    if not isinstance(network, Pretrained):
        raise InputError(f'{origin}: not a pretraining checkpoint. A fine-tuned one takes --onnx.')
    return network
