"""Encoders as they are published on the Hugging Face Hub, for timm or for transformers."""

import json
import math
import re
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.registry import MODELS
from torch import Tensor, cat, nn

from mmvi2clr.models.backbones import pool
from mmvi2clr.utils.checkpoint import read_checkpoint
from mmvi2clr.utils.compat import download_snapshot
from mmvi2clr.utils.errors import InputError

PREFIX = 'hf-hub:'
# Settings by which either library would open a file, or fetch and run code.
_LOADING_SETTINGS = re.compile(
    '^_|implementation|auto_map|quantization|backbone|pretrained|checkpoint|kernels'
)


def is_published(weights: str) -> bool:
    return weights.startswith(PREFIX) or Path(weights, 'config.json').is_file()


def model_folder(weights: str) -> Path:
    """The local copy of `hf-hub:NAME`, which is downloaded the first time, or a folder of one."""
    folder = Path(weights)
    if weights.startswith(PREFIX):
        name = weights.removeprefix(PREFIX)
        try:
            folder = Path(download_snapshot(name, ['*.json', '*.safetensors']))
        except Exception as error:  # the hub's errors and its HTTP client's share no base
            raise InputError(
                f'{weights}: cannot be downloaded ({type(error).__name__}). Check the name. '
                f'Without a network, run `hf download {name} --local-dir FOLDER` on a machine '
                'that has one, copy FOLDER here, and give it as the weights.'
            ) from error
    if not (folder / 'config.json').is_file() or not any(folder.glob('*.safetensors')):
        raise InputError(f'{weights}: needs a config.json and weights in a .safetensors file.')
    return folder


def read_folder(folder: Path) -> dict[str, Tensor]:
    files = sorted(folder.glob('model*.safetensors')) or sorted(folder.glob('*.safetensors'))
    return {name: tensor for file in files for name, tensor in read_checkpoint(file).items()}


def published_settings(
    parts: dict[str, dict], video_weights: str | None, image_weights: str | None
) -> dict[str, dict]:
    """Those `parts` of a model's config that published weights complete: a `HubEncoder`'s
    architecture, and the normalisation that the weights expect."""
    settled = {}
    streams = ('backbone', video_weights, ''), ('image_backbone', image_weights, 'image_')
    for part, weights, prefix in streams:
        if not (weights and is_published(str(weights))):
            continue
        folder = model_folder(str(weights))
        config = json.loads((folder / 'config.json').read_bytes())
        if parts[part].get('type') == 'HubEncoder':
            settled[part] = {'architecture': json.dumps(config), **parts[part]}
        inputs = dict(config.get('pretrained_cfg', {}))
        for file in folder.glob('*preprocessor_config.json'):
            inputs |= {
                k.removeprefix('image_'): v for k, v in json.loads(file.read_bytes()).items()
            }
        preprocessor = settled.get('data_preprocessor', parts['data_preprocessor'])
        for name in ('mean', 'std'):
            if name not in inputs:
                continue
            expected = [round(255 * value, 4) for value in inputs[name]]
            given = preprocessor.get(prefix + name) or expected
            if not np.allclose(given, expected, atol=0.01):
                raise InputError(
                    f'{weights}: expects model.data_preprocessor.{prefix}{name}={expected}, and '
                    f'this config has {list(given)}. Set it to that, or to None.'
                )
            preprocessor = settled['data_preprocessor'] = {**preprocessor, prefix + name: expected}
    return settled


@MODELS.register_module()
class HubEncoder(nn.Module):
    """The network that `image_weights` or `video_weights` names, as its own library builds it.

    `architecture` is its config.json, which `Vi2CLR` fills in and checkpoints keep. Tokens give
    the first beside the mean of the rest. An image encoder that gets clips averages their frames.
    """

    def __init__(self, architecture: str | None = None) -> None:
        super().__init__()
        if architecture is None:
            raise InputError(
                f"HubEncoder takes its network from the weights. Give them as '{PREFIX}NAME'."
            )
        config = json.loads(architecture, object_hook=_without_loading_settings)
        self.is_timm = 'model_type' not in config
        self.takes_clips = bool({'num_frames', 'frames_per_clip'} & config.keys())
        self.network = _timm_network(config) if self.is_timm else _transformers_network(config)
        self.prefix_tokens = getattr(
            self.network, 'num_prefix_tokens', 1 + config.get('num_register_tokens', 0)
        )
        # A ViT that was trained at another size refuses ours unless it is told to interpolate.
        is_vit = config.get('model_type') in ('vit', 'deit', 'beit')
        self.options = {'interpolate_pos_encoding': True} if is_vit else {}
        if config.get('model_type') == 'vjepa2':
            self.options['skip_predictor'] = True

    def published_tensors(self, weights: str) -> dict[str, Tensor]:
        """Under this module's names, less those of a classifier."""
        folder = model_folder(weights)
        if self.is_timm:
            head = self.network.pretrained_cfg.get('classifier') or ()
            heads = tuple(f'{name}.' for name in ([head] if isinstance(head, str) else head))
            tensors = {k: v for k, v in read_folder(folder).items() if not k.startswith(heads)}
        else:
            # The library renames tensors as it loads them, and makes up those that it lacks.
            loaded, report = type(self.network).from_pretrained(
                folder, config=self.network.config, output_loading_info=True, use_safetensors=True
            )
            tensors = {
                name: tensor
                for name, tensor in loaded.state_dict().items()
                if name not in report['missing_keys'] and not name.startswith('pooler.')
            }
        return {f'network.{name}': tensor for name, tensor in tensors.items()}

    def forward(self, inputs: Tensor) -> Tensor:
        if self.takes_clips:
            return pool(self.network(inputs.transpose(1, 2), **self.options).last_hidden_state)
        if inputs.dim() == 5:
            frames = self(inputs.transpose(1, 2).flatten(0, 1))
            return frames.reshape(-1, inputs.shape[2], frames.shape[1]).mean(1)
        return self.pooled_and_maps(inputs)[0]

    def pooled_and_maps(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """For square frames: a summary B × C, and the patches or the last map, B × C' × h × w."""
        if self.is_timm:
            output = self.network.forward_features(frames)
            if output.dim() != 3 or not hasattr(self.network, 'num_prefix_tokens'):
                is_channels_last = getattr(self.network, 'output_fmt', '') == 'NHWC'
                maps = output.permute(0, 3, 1, 2) if is_channels_last else output
                return self.network.forward_head(output, pre_logits=True), maps
        else:
            output = self.network(frames, **self.options).last_hidden_state
        if output.dim() != 3:
            return pool(output), output
        patches = output[:, self.prefix_tokens :]
        pooled = patches.mean(1)
        if self.prefix_tokens:
            pooled = cat([output[:, 0], pooled], 1)
        side = math.isqrt(int(patches.shape[1]))
        grid = patches[:, -side * side :].transpose(1, 2)
        return pooled, grid.reshape(-1, int(patches.shape[2]), side, side)


def _without_loading_settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if not _LOADING_SETTINGS.search(key)}


def _timm_network(config: dict[str, Any]) -> Any:
    timm, name = import_module('timm'), str(config.get('architecture'))
    if ':' in name or not timm.is_model(name):
        raise InputError(f'timm has no network {name!r}. Upgrade it, or choose another model.')
    options = {**config.get('model_args', {}), 'num_classes': 0}
    if name in timm.list_models(module=['vision_transformer', 'deit', 'eva']):
        options['dynamic_img_size'] = True
    return timm.create_model(name, pretrained=False, **options)


def _transformers_network(config: dict[str, Any]) -> Any:
    transformers = import_module('transformers')
    try:
        settings = transformers.AutoConfig.for_model(**config)
        network = transformers.AutoModel.from_config(settings, trust_remote_code=False)
    except ValueError as error:
        raise InputError(
            f'transformers cannot build a {config["model_type"]!r}. Upgrade it, or choose another '
            'model.'
        ) from error
    if any(name.startswith('pooler.') for name in network.state_dict()):
        network.pooler = None  # never used, and absent from most published weights
    return network.float()
