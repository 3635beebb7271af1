"""Finding a model that is published on the Hugging Face Hub, and reading what it expects."""

import hashlib
import json
import os
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from huggingface_hub import HfApi, snapshot_download
from huggingface_hub.errors import GatedRepoError, LocalEntryNotFoundError
from torch import Tensor

from mmvi2clr.utils.checkpoint import read_checkpoint
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.hub_names import is_on_hub, is_published, name_and_revision

_FILES = ['*.json', '*.safetensors']
_SECONDS_TO_ANSWER = 15


def model_folder(weights: str) -> Path:
    """The local copy of `hf-hub:NAME` or `hf-hub:NAME@REVISION`, or a model's folder as it is."""
    folder = _snapshot(weights) if is_on_hub(weights) else Path(weights)
    if not _has_weights(folder):
        raise InputError(f'{weights}: needs a config.json and weights in a .safetensors file.')
    return folder


def _snapshot(weights: str) -> Path:
    """The Hub is asked only if the cache lacks something, and by one rank of a machine."""
    name, revision = name_and_revision(weights)
    lock_name = f'mmvi2clr-{os.getuid()}-{hashlib.sha256(weights.encode()).hexdigest()[:16]}.lock'
    cached = None
    try:
        with FileLock(Path(tempfile.gettempdir(), lock_name)):
            with suppress(LocalEntryNotFoundError):
                cached = _download(name, revision or None, local_files_only=True)
            # Another library may have cached the weights without their processor.
            if cached and _has_weights(cached) and _normalisation(cached):
                return cached
            # Unlike a download, this request takes a time-out.
            HfApi().model_info(name, revision=revision or None, timeout=_SECONDS_TO_ANSWER)
            return _download(name, revision or None, local_files_only=False)
    except Exception as error:  # the Hub's errors and its HTTP client's share no base
        if cached and _has_weights(cached):
            return cached
        if isinstance(error, GatedRepoError) or isinstance(error.__cause__, GatedRepoError):
            raise InputError(
                f'{weights}: is gated. Accept its terms at huggingface.co/{name}, and run '
                '`hf auth login`.'
            ) from error
        raise InputError(
            f'{weights}: cannot be downloaded ({type(error).__name__}). Check the name. '
            f'Without a network, run `hf download {name} --local-dir FOLDER` on a machine '
            'that has one, copy FOLDER here, and give it as the weights.'
        ) from error


def _download(name: str, revision: str | None, local_files_only: bool) -> Path:
    folder = snapshot_download(
        name, revision=revision, allow_patterns=_FILES, local_files_only=local_files_only
    )
    return Path(folder)


def _has_weights(folder: Path) -> bool:
    shards = _read_json(folder / 'model.safetensors.index.json').get('weight_map', {}).values()
    has_all_shards = all((folder / shard).is_file() for shard in set(shards))
    return (folder / 'config.json').is_file() and has_all_shards and any(folder.glob(_FILES[1]))


def _read_json(file: Path) -> dict[str, Any]:
    if not file.is_file():
        return {}
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        raise InputError(f'{file}: is not JSON ({error}). Download the model again.') from error


def read_folder(folder: Path) -> dict[str, Tensor]:
    files = sorted(folder.glob('model*.safetensors')) or sorted(folder.glob('*.safetensors'))
    return {name: tensor for file in files for name, tensor in read_checkpoint(file).items()}


def published_settings(
    parts: dict[str, dict], video_weights: str | None, image_weights: str | None
) -> dict[str, Any]:
    """The keys of a model's config that published weights complete.

    Those are a `HubEncoder`'s architecture, the normalisation that the weights expect, and their
    name with the revision that was used.
    """
    completed: dict[str, Any] = {}
    streams = [
        (video_weights, 'video_weights', 'backbone', ''),
        (image_weights, 'image_weights', 'image_backbone', 'image_'),
    ]
    for weights, weights_key, backbone_key, prefix in streams:
        if not (weights and is_published(weights)):
            continue
        folder = model_folder(weights)
        if is_on_hub(weights):
            completed[weights_key] = f'{weights.partition("@")[0]}@{folder.name}'
        if parts[backbone_key].get('type') == 'HubEncoder':
            architecture = json.dumps(_architecture(folder))
            completed[backbone_key] = {'architecture': architecture, **parts[backbone_key]}
        for name, expected in _normalisation(folder).items():
            preprocessor = completed.get('data_preprocessor', parts['data_preprocessor'])
            given = preprocessor.get(prefix + name) or expected
            if not np.allclose(given, expected, atol=0.01):
                raise InputError(
                    f'{weights}: expects model.data_preprocessor.{prefix}{name}={expected}, and '
                    f'this config has {list(given)}. Set it to that, or to None.'
                )
            completed['data_preprocessor'] = {**preprocessor, prefix + name: expected}
    return completed


def _architecture(folder: Path) -> dict[str, Any]:
    """Its config.json. Of a model with a text tower, such as CLIP, only the image tower's."""
    config = _read_json(folder / 'config.json')
    if 'vision_config' not in config:
        return config
    both_towers = import_module('transformers').AutoConfig.for_model(**config)
    return both_towers.vision_config.to_dict()


def _normalisation(folder: Path) -> dict[str, list[float]]:
    """The `mean` and `std`, for RGB from 0 to 255, that do what the model's processor does."""
    timm = _read_json(folder / 'config.json').get('pretrained_cfg', {})
    settings = {f'image_{name}': timm[name] for name in ('mean', 'std') if name in timm}
    for file in sorted(folder.glob('*processor_config.json')):
        saved = _read_json(file)
        settings |= saved.get('image_processor') or saved.get('video_processor') or saved
    if not settings.get('do_normalize', True):
        settings |= {'image_mean': 0, 'image_std': 1}
    if 'image_mean' not in settings or 'image_std' not in settings:
        return {}
    mean = np.broadcast_to(settings['image_mean'], 3)
    std = np.broadcast_to(settings['image_std'], 3)
    scale = 1.0
    if settings.get('do_rescale', True):
        scale = settings.get('rescale_factor', 1 / 255)
        if settings.get('offset'):  # ViViT's subtracts 1 after scaling
            mean = mean + 1
    return {'mean': (mean / scale).round(4).tolist(), 'std': (std / scale).round(4).tolist()}
