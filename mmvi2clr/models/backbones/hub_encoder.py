"""Networks as they are published on the Hugging Face Hub, built by timm or by transformers."""

import json
import math
import re
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmvi2clr.config.arguments import checked
from mmvi2clr.models.backbones.outputs import pool
from mmvi2clr.utils.errors import InputError

# Settings by which either library would open a file, or fetch and run code.
_LOADING_SETTINGS = re.compile(
    '^_|implementation|auto_map|quantization|backbone|pretrained(?!_window)|checkpoint|kernels'
)
# By `model_type` in transformers.
_TAKES_ONE_SIZE = ('clip_vision_model', 'siglip_vision_model', 'ijepa', 'vit_mae')
_TOKENS_FRAME_BY_FRAME = ('videomae', 'vjepa2')
_CALL_OPTIONS: dict[str, dict[str, bool]] = {
    'vit': {'interpolate_pos_encoding': True},
    'deit': {'interpolate_pos_encoding': True},
    'beit': {'interpolate_pos_encoding': True},
    'vjepa2': {'skip_predictor': True},
}


@MODELS.register_module()
class HubEncoder(nn.Module):
    """The network that `image_weights` or `video_weights` names, as its own library builds it.

    It maps frames of B × 3 × H × W, or clips of B × 3 × T × H × W, to B × C. A transformer gives
    the mean of its patches, after its class token if it has one. An image network averages a
    clip's frames, and one that takes only its own size gets them resized.

    Args:
        architecture: Its config.json as text, which `Vi2CLR` fills in and checkpoints keep.
        class_token: Whether a network of transformers gives its first token apart. By default it
            does if that is a class token.
    """

    @checked
    def __init__(self, architecture: str | None = None, class_token: bool | None = None) -> None:
        super().__init__()
        if architecture is None:
            raise InputError(
                "HubEncoder takes its network from the weights. Give them as 'hf-hub:NAME'."
            )
        config = json.loads(architecture, object_hook=_without_loading_settings)
        self.model_type = config.get('model_type')
        self.takes_clips = 'num_frames' in config or 'frames_per_clip' in config
        self.fixed_size: int | None = None
        if self.model_type is None:
            self.network = _timm_network(config)
            self.prefix_tokens = getattr(self.network, 'num_prefix_tokens', 0)
            if self.network.pretrained_cfg.get('fixed_input_size') and not _is_timm_vit(config):
                self.fixed_size = self.network.pretrained_cfg['input_size'][-1]
        else:
            self.network = _transformers_network(config)
            if class_token is None:
                names = self.network.state_dict()
                class_token = any(re.search('cls_token|class_embedding', name) for name in names)
            self.prefix_tokens = 1 + config.get('num_register_tokens', 0) if class_token else 0
            if self.model_type in _TAKES_ONE_SIZE:
                self.fixed_size = self.network.config.image_size

    def own_tensors(self, folder: Path, saved: dict[str, Tensor]) -> dict[str, Tensor]:
        """The tensors `saved` in a model's folder, under this module's names, less any head's."""
        if self.model_type is None:
            heads = self.network.pretrained_cfg.get('classifier') or []
            if isinstance(heads, str):
                heads = [heads]
            unused = tuple(f'{head}.' for head in heads)
        else:
            # The library renames tensors as it loads them, and makes up those that it lacks.
            is_xclip = self.model_type == 'xclip_vision_model'
            loaded, report = type(self.network).from_pretrained(
                folder,
                config=self.network.config,
                key_mapping={r'^vision_model\.': ''} if is_xclip else None,
                output_loading_info=True,
                use_safetensors=True,
            )
            saved = loaded.state_dict()
            for name in report['missing_keys']:
                saved.pop(name, None)
            unused = ('pooler.',)
        return {
            f'network.{name}': tensor
            for name, tensor in saved.items()
            if not name.startswith(unused)
        }

    def forward(self, inputs: Tensor) -> Tensor:
        return self.pooled_and_maps(inputs)[0]

    def pooled_and_maps(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """For square frames, or clips: a summary B × C, and the patches or the last map.

        Those are B × C' × h × w, where a clip's are averaged over time.
        """
        if inputs.dim() == 4:
            return self._of_frames(inputs)
        clips = inputs.transpose(1, 2)
        # X-CLIP takes a clip's frames as rows of the batch, as an image network does.
        if not self.takes_clips or self.model_type == 'xclip_vision_model':
            pooled, maps = (
                rows.reshape(-1, clips.shape[1], *rows.shape[1:]).mean(1)
                for rows in self._of_frames(clips.flatten(0, 1))
            )
            return pooled, maps
        tokens = self._last_hidden_state(clips)
        if self.model_type not in _TOKENS_FRAME_BY_FRAME:
            return pool(tokens), pool(tokens)[:, :, None, None]
        height, width = (int(side) // self.network.config.patch_size for side in clips.shape[3:])
        grid = tokens.reshape(tokens.shape[0], -1, height, width, tokens.shape[2]).mean(1)
        return pool(tokens), grid.permute(0, 3, 1, 2)

    def _of_frames(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        if self.fixed_size and frames.shape[-1] != self.fixed_size:
            frames = nn.functional.interpolate(frames, self.fixed_size, mode='bilinear')
        if self.model_type is None:
            output = self.network.forward_features(frames)
            if output.dim() != 3 or not hasattr(self.network, 'num_prefix_tokens'):
                is_channels_last = getattr(self.network, 'output_fmt', '') == 'NHWC'
                maps = output.permute(0, 3, 1, 2) if is_channels_last else output
                return self.network.forward_head(output, pre_logits=True), maps
        else:
            output = self._last_hidden_state(frames)
        if output.dim() != 3:
            return pool(output), output
        patches = output[:, self.prefix_tokens :]
        pooled = patches.mean(1)
        if self.prefix_tokens:
            pooled = torch.cat([output[:, 0], pooled], 1)
        side = math.isqrt(int(patches.shape[1]))
        grid = patches[:, -side * side :].transpose(1, 2)
        return pooled, grid.reshape(-1, int(patches.shape[2]), side, side)

    def _last_hidden_state(self, pixels: Tensor) -> Tensor:
        options: dict[str, Any] = dict(_CALL_OPTIONS.get(self.model_type, {}))
        if self.model_type == 'vit_mae':  # it orders the patches by this noise
            count = (pixels.shape[-1] // self.network.config.patch_size) ** 2
            options['noise'] = torch.arange(count).to(pixels).expand(pixels.shape[0], -1)
        elif self.model_type == 'siglip2_vision_model':
            pixels, options = _as_patches(pixels, self.network.config.patch_size)
        return self.network(pixels, **options).last_hidden_state


def _as_patches(frames: Tensor, size: int) -> tuple[Tensor, dict[str, Tensor]]:
    """SigLIP 2 takes B × patches × values, with the shape of their grid."""
    grid = frames.unfold(2, size, size).unfold(3, size, size).permute(0, 2, 3, 4, 5, 1)
    patches = grid.flatten(3).flatten(1, 2)
    return patches, {
        'pixel_attention_mask': torch.ones_like(patches[..., 0], dtype=torch.long),
        'spatial_shapes': torch.tensor(grid.shape[1:3]).expand(frames.shape[0], 2),
    }


def _without_loading_settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if not _LOADING_SETTINGS.search(key)}


def _is_timm_vit(config: dict[str, Any]) -> bool:
    names = import_module('timm').list_models(module=['vision_transformer', 'deit', 'eva'])
    return config['architecture'] in names


def _timm_network(config: dict[str, Any]) -> Any:
    timm = import_module('timm')
    name = str(config.get('architecture'))
    if ':' in name or not timm.is_model(name):
        raise InputError(f'timm has no network {name!r}. Upgrade it, or choose another model.')
    options = {**config.get('model_args', {}), 'num_classes': 0}
    if _is_timm_vit(config):
        options['dynamic_img_size'] = True
    return timm.create_model(name, pretrained=False, **options)


def _transformers_network(config: dict[str, Any]) -> Any:
    transformers = import_module('transformers')
    if config['model_type'] == 'vit_mae':
        config = {**config, 'mask_ratio': 0.0}  # or it hides most patches at random
    try:
        if config['model_type'] == 'xclip_vision_model':  # the Auto classes do not know it
            network = transformers.XCLIPVisionModel(transformers.XCLIPVisionConfig(**config))
        else:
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
