"""Making the model config in a checkpoint safe to build."""

from importlib import import_module
from pathlib import Path
from typing import Any

from mmengine.registry import MODELS

from mmvi2clr.errors import InputError

_SCOPES = ('mmaction', 'mmpretrain')
# Other OpenMMLab components, such as the Hugging Face wrapper, can fetch and run code.
_PLAIN_PARTS = ('backbones', 'common', 'utils')
_LOADING_OPTIONS = ('init_cfg', 'compile_backbones', 'video_weights', 'image_weights')


def inert(value: Any, origin: str | Path) -> Any:
    """A config that opens no file, and imports nothing: MMEngine would import an unknown `type`."""
    if isinstance(value, list | tuple):
        return type(value)(inert(item, origin) for item in value)
    if not isinstance(value, dict):
        return value
    if value.get('_scope_', 'mmengine') not in ('mmengine', *_SCOPES) or (
        'type' in value and not _is_registered(str(value['type']))
    ):
        raise InputError(
            f'{origin}: needs the component {value.get("type")!r}, which a checkpoint never '
            'imports by itself. Give the config it was trained with as --config or, to fine-tune, '
            "add the component's module to custom_imports."
        )
    return {
        key: _without_source(key, inert(item, origin))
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
