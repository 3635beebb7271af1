"""The twin of `mmvi2clr export`."""

import os
from pathlib import Path
from typing import Any

import torch

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.collection.export import exported
from mmvi2clr.collection.finetuned import FineTuned, is_finetuned
from mmvi2clr.collection.onnx_export import write_encoder, write_finetuned
from mmvi2clr.config.files import load_config
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.models.weights import read_weights, warn_of_motion_view
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write, check_writable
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
    named = {'video': video, 'image': image, 'torchvision': torchvision}
    paths = {kind: path for kind, path in named.items() if path}
    origin = checkpoint_file(model)
    _check_outputs([*paths.values(), *filter(None, [onnx])], origin, config)
    if config is not None:
        load_config(config)
    checkpoint = read_weights(origin)
    if onnx and not paths and is_finetuned(checkpoint):
        return {'onnx': write_finetuned(FineTuned.from_checkpoint(checkpoint, origin), onnx)}

    pretrained = Pretrained.from_checkpoint(checkpoint, origin)
    pretrained.model.cpu()
    if video or onnx:
        warn_of_motion_view(checkpoint['state_dict'])
    contents = {}
    usage = {}
    for kind in paths:
        contents[kind], usage[kind] = exported(pretrained, kind, origin)
    if onnx:
        usage['onnx'] = write_encoder(pretrained, onnx)
    for kind, path in paths.items():
        with atomic_write(path) as file:
            torch.save(contents[kind], file)
    return usage


def _check_outputs(
    outputs: list[str | Path], checkpoint: str | Path, config: str | Path | None
) -> None:
    if not outputs:
        raise InputError('Name a file to write, with --video, --image, --torchvision or --onnx.')
    taken = {os.path.realpath(checkpoint)}
    for path in outputs:
        if os.path.realpath(path) in taken:
            raise InputError(f'{path}: is named twice. Give each export a file of its own.')
        taken.add(os.path.realpath(path))
        check_writable(path, [config])
