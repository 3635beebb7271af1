"""Rebuilding the network in a pretraining checkpoint, without running code from the checkpoint."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from mmengine.device import get_device
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import MODELS

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.checkpoint import KEY, read_checkpoint
from mmvi2clr.config_files import load_config
from mmvi2clr.errors import InputError

_SCOPES = ('mmaction', 'mmpretrain')
# Other OpenMMLab components, such as the Hugging Face wrapper, can fetch and run code.
_PLAIN_PARTS = ('backbones', 'common', 'utils')
_LOADING_OPTIONS = ('init_cfg', 'compile_backbones', 'video_weights', 'image_weights')


@dataclass(frozen=True)
class Pretrained:
    """A `Vi2CLR` in eval mode, and the resolved config that it was trained with."""

    model: Any
    config: dict[str, Any]

    @property
    def clip(self) -> dict[str, int]:
        """`clip_len`, `frame_interval` and `size`."""
        clip = self.config['train_dataloader']['dataset']['clip']
        return {name: clip[name] for name in ('clip_len', 'frame_interval', 'size')}


def load_pretrained(checkpoint: str | Path, config: str | Path | None = None) -> Pretrained:
    """Loads a checkpoint onto the GPU, if there is one. `config` imports your own components."""
    if config is not None:
        load_config(config)
    content = read_checkpoint(checkpoint)
    stored = content.get(KEY, {}).get('config', {})
    if 'image_backbone' not in stored.get('model', {}):
        raise InputError(f'{checkpoint}: not a pretraining checkpoint. Give an epoch_N.pth of one.')
    model = build_network(stored, checkpoint)
    try:
        model.load_state_dict(content['state_dict'])
    except RuntimeError as error:
        mismatch = ' '.join(str(error).split())[:400]
        raise InputError(f'{checkpoint}: its weights do not fit its config: {mismatch}') from error
    return Pretrained(model, stored)


def build_network(stored_config: dict[str, Any], origin: str | Path) -> Any:
    """The network of a stored config, with no weights loaded, in eval mode on the device."""
    model = MODELS.build(_inert(stored_config['model'], origin))
    return revert_sync_batchnorm(model).to(get_device()).eval()


def _inert(value: Any, origin: str | Path) -> Any:
    """A config that opens no file, and imports nothing: MMEngine would import an unknown `type`."""
    if isinstance(value, list | tuple):
        return type(value)(_inert(item, origin) for item in value)
    if not isinstance(value, dict):
        return value
    if value.get('_scope_', 'mmengine') not in ('mmengine', *_SCOPES) or (
        'type' in value and not _is_registered(str(value['type']))
    ):
        raise InputError(
            f'{origin}: needs the component {value.get("type")!r}, which a checkpoint never '
            'imports by itself. Give the config it was trained with as --config.'
        )
    return {
        key: _without_source(key, _inert(item, origin))
        for key, item in value.items()
        if key not in _LOADING_OPTIONS
    }


def _without_source(key: Any, value: Any) -> Any:
    if str(key).startswith(('pretrain', 'checkpoint')) and isinstance(value, str):
        return None
    return False if key in ('pretrained', 'clip_pretrained') and value is True else value


def _is_registered(name: str) -> bool:
    registries = [MODELS]
    for scope in _SCOPES:
        import_module(f'{scope}.models')
        registries.append(import_module(f'{scope}.registry').MODELS)
        name = name.removeprefix(f'{scope}.')
    homes = [
        registry.module_dict[name].__module__.split('.')
        for registry in registries
        if name in registry.module_dict
    ]
    return bool(homes) and all(home[0] not in _SCOPES or home[2] in _PLAIN_PARTS for home in homes)
