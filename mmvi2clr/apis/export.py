"""The Python API of `mmvi2clr export`."""

import logging
import os
from pathlib import Path
from typing import Any

import torch

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.classifier import Classifier, classifier_in
from mmvi2clr.collection.export import HUB_FILES, exported, hub_files
from mmvi2clr.collection.onnx_export import CLIENT, as_onnx, with_smaller_weights
from mmvi2clr.footage.seen import record_for_export
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.models.pretrained import Pretrained
from mmvi2clr.models.weights import read_weights, warn_of_motion_view
from mmvi2clr.utils.checkpoint import KEY
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.work_dir import checkpoint_file


def export(
    model: str | Path,
    *,
    video: str | Path | None = None,
    image: str | Path | None = None,
    torchvision: str | Path | None = None,
    onnx: str | Path | None = None,
    hub: str | Path | None = None,
    weights: str = 'fp32',
    check_on: VideosLike | None = None,
    config: str | Path | None = None,
) -> dict[str, dict[str, Any]]:
    """Writes the encoders as files for other libraries.

    Args:
        model: A work directory, a checkpoint or `hf-hub:NAME`. For `onnx`, also a classifier.
        video: A file for the video encoder, which MMAction2's `load_from` takes.
        image: A file for the image encoder, which MMPreTrain's `load_from` takes.
        torchvision: A file for a ResNet image encoder, under torchvision's names.
        onnx: A file for the classifier, or else the video encoder, for ONNX Runtime. Beside a
            classifier's NAME.onnx goes NAME_client.py, which labels videos with it.
        hub: A folder for an encoder that came from timm or transformers, in that library's format.
        weights: 'fp16' halves a classifier's ONNX file, and 'int8' quarters it.
        check_on: The videos that must keep their labels with those weights.
        config: A config that imports your own components, or that of a checkpoint of MMAction2.

    Returns:
        For each file, under its argument's name, what is needed to use it: `backbone`,
        `channels`, `clip`, `mean` and `std`. The entry for `torchvision` also has `model`, the
        constructor that fits, or None. The entry for `onnx` is the file's metadata.
    """
    named = {'video': video, 'image': image, 'torchvision': torchvision, 'onnx': onnx}
    paths = {kind: path for kind, path in named.items() if path}
    if not (paths or hub):
        raise InputError('Name what to write: --video, --image, --torchvision, --onnx or --hub.')
    if len({os.path.realpath(path) for path in paths.values()}) < len(paths):
        raise InputError('One file is named twice. Give each export a file of its own.')
    if weights not in ('fp32', 'fp16', 'int8'):
        raise InputError(f"weights is {weights!r}. Give 'fp32', 'fp16' or 'int8'.")
    if (weights == 'fp32') != (check_on is None):
        raise InputError('Give --weights fp16 or int8 together with --check-on VIDEOS.')
    origin = checkpoint_file(model)
    client = Path(onnx).with_name(f'{Path(onnx).stem}_client.py') if onnx else None
    in_hub = [Path(hub, name) for name in HUB_FILES] if hub else []
    outputs = Outputs('export', [*paths.values(), client, *in_hub], inputs=[origin, config])
    checkpoint = read_weights(origin, config)
    network = classifier_in(checkpoint, origin, config)
    if check_on is not None and not (onnx and network):
        raise InputError("--weights is for a classifier's --onnx. Drop it and --check-on.")
    source = network or Pretrained.from_checkpoint(checkpoint, origin)
    if video or onnx:
        warn_of_motion_view(checkpoint['state_dict'])

    usage: dict[str, dict[str, Any]] = {}
    with outputs:
        for kind, path in paths.items():
            if kind == 'onnx':
                continue
            tensors, usage[kind] = exported(_encoders_of(source, origin), kind, origin)
            if kind != 'torchvision':
                tensors[KEY]['trained_on'] = record_for_export(checkpoint.get(KEY, {}))
            with outputs.draft(path).open('wb') as file:
                torch.save(tensors, file)
        if hub:
            for name, content in hub_files(_encoders_of(source, origin), origin).items():
                outputs.draft(Path(hub, name)).write_bytes(content)
            usage['hub'] = {'files': list(HUB_FILES)}
        if onnx:
            content, usage['onnx'] = as_onnx(source, onnx)
            if check_on is not None:
                content = with_smaller_weights(content, usage['onnx'], weights, Videos.of(check_on))
            outputs.draft(onnx).write_bytes(content)
        if client and network:
            outputs.draft(client).write_bytes(CLIENT.read_bytes())
            logging.getLogger('mmvi2clr').info(f'To label videos: python {client} {onnx} VIDEO...')
    return usage


def _encoders_of(network: object, origin: str | Path) -> Pretrained:
    if isinstance(network, Classifier):
        return network.pretrained
    if not isinstance(network, Pretrained):
        raise InputError(f'{origin}: not a pretraining checkpoint. A fine-tuned one takes --onnx.')
    return network
