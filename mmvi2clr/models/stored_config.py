"""Making the model config in a checkpoint safe to build."""

from importlib import import_module
from pathlib import Path
from typing import Any

from mmvi2clr.utils.errors import InputError

_SCOPES = ('mmaction', 'mmpretrain')
# Other OpenMMLab components, such as the Hugging Face wrapper, can fetch and run code.
_PLAIN_PARTS = ('backbones', 'common', 'utils', 'losses')
_CLASSIFIER_PARTS = ('recognizers', 'heads', 'necks', 'data_preprocessors')
_LOADING_OPTIONS = ('init_cfg', 'compile_backbones', 'video_weights', 'image_weights')


def safe_to_build(value: Any, origin: str | Path, registry: str = 'MODELS') -> Any:
    """A config that opens no file, and imports nothing: MMEngine would import an unknown `type`."""
    if isinstance(value, list | tuple):
        return type(value)(safe_to_build(item, origin, registry) for item in value)
    if not isinstance(value, dict):
        return value
    if value.get('_scope_', 'mmengine') not in ('mmengine', *_SCOPES) or (
        'type' in value and not _is_registered(str(value['type']), registry)
    ):
        raise InputError(
            f'{origin}: needs the component {value.get("type")!r}, which a checkpoint never '
            'imports by itself. Give the config it was trained with as --config or, to fine-tune, '
            "add the component's module to custom_imports."
        )
    return {
        key: _without_source(key, safe_to_build(item, origin, registry))
        for key, item in value.items()
        if key not in _LOADING_OPTIONS
    }


def _without_source(key: Any, value: Any) -> Any:
    if str(key).startswith(('pretrain', 'checkpoint')) and isinstance(value, str):
        return None
    return False if key in ('pretrained', 'clip_pretrained') and value is True else value


def _is_registered(name: str, registry: str) -> bool:
    """Whether a registry already has this component, so that building it imports nothing."""
    if registry == 'MODELS':
        subpackages = {scope: f'{scope}.models' for scope in _SCOPES}
    else:
        subpackages = {'mmaction': 'mmaction.datasets'}
    for scope, subpackage in subpackages.items():
        import_module(subpackage)
        name = name.removeprefix(f'{scope}.')
    modules = []
    for scope in ('mmengine', *subpackages):
        components = getattr(import_module(f'{scope}.registry'), registry).module_dict
        if name in components:
            modules.append(components[name].__module__)
    if registry == 'MODELS' and not all(map(_only_computes, modules)):
        return False
    return bool(modules)


def _only_computes(module: str) -> bool:
    """`module` is a name such as 'mmaction.models.backbones.resnet'."""
    scope = module.partition('.')[0]
    if scope not in _SCOPES:
        return True
    allowed = _PLAIN_PARTS + _CLASSIFIER_PARTS if scope == 'mmaction' else _PLAIN_PARTS
    return module.removeprefix(f'{scope}.models.').partition('.')[0] in allowed
