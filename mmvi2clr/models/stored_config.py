"""Making the model config in a checkpoint safe to build."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

from mmvi2clr.config.check import flattened
from mmvi2clr.config.recognizers import without_weights
from mmvi2clr.utils.errors import InputError

_SCOPES = ('mmaction', 'mmpretrain')
# Other OpenMMLab components, such as the Hugging Face wrapper, can fetch and run code.
_PLAIN_PARTS = ('backbones', 'common', 'utils', 'losses')
_CLASSIFIER_PARTS = ('recognizers', 'heads', 'necks', 'data_preprocessors')


def safe_to_build(value: Any, origin: str | Path, registry: str = 'MODELS') -> Any:
    """A config that opens no file, and imports nothing: MMEngine would import an unknown `type`."""
    value = without_weights(value)
    for key, part in flattened({'config': value}):
        if isinstance(part, dict) and not _is_safe(key, part, registry):
            raise InputError(
                f'{origin}: needs the component {part.get("type")!r}, which a checkpoint never '
                'imports by itself. Give the config it was trained with as --config or, to '
                "fine-tune, add the component's module to custom_imports."
            )
    return value


def _is_safe(key: str, part: dict[str, Any], registry: str) -> bool:
    if part.get('_scope_', 'mmengine') not in ('mmengine', *_SCOPES):
        return False
    if 'type' not in part:
        return True
    name = str(part['type'])
    if key.endswith('_pathway') and name == 'resnet3d':  # SlowFast looks this name up itself
        return True
    if re.fullmatch(r'(timm|torchvision)\.\w+', name):  # and a recogniser these
        options = (value for key, value in part.items() if key not in ('type', 'feature_shape'))
        return all(isinstance(value, int | float | None) for value in options)  # so no file
    return _is_registered(name, registry)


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
