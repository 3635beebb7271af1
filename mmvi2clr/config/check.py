"""Checking a config's keys and values before any work, by the components that will receive them."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from typing import Any

from mmengine import Config
from mmengine.registry import OPTIM_WRAPPER_CONSTRUCTORS, RUNNERS, Registry
from pydantic import TypeAdapter, ValidationError

from mmvi2clr.config.arguments import RULES, explain, suggestion, unknown_key
from mmvi2clr.config.sections import SECTIONS, TOP_LEVEL, Section
from mmvi2clr.config.signatures import Signature, dataclass_in, signature_of
from mmvi2clr.utils.errors import InputError

_ALLOWED_ANYWHERE = ('type', '_scope_', '_delete_')
_PLAIN_CONSTRUCTORS = (
    None,
    'DefaultOptimWrapperConstructor',
    'PortablePrecisionConstructor',
    'LayerDecayConstructor',
)
_NAMES_OF_COMPONENTS = {
    'runner_type': RUNNERS,
    'optim_wrapper.constructor': OPTIM_WRAPPER_CONSTRUCTORS,
}
_TYPO = 0.75  # difflib's ratio, from which an unknown key is taken for a slip
_TOP_LEVEL_TYPO = 0.85  # higher, since helper variables stand there too

_warn_once = cache(logging.getLogger('mmvi2clr').warning)


def check_config(cfg: Config) -> None:
    """Raises an `InputError` that names the first key that is unknown or has a wrong value."""
    try:
        for key, value in cfg.to_dict().items():
            if key in TOP_LEVEL:
                _check(cfg, key, value, TOP_LEVEL[key], None, cfg.get('default_scope'))
                continue
            near = get_close_matches(key, TOP_LEVEL, 1, _TOP_LEVEL_TYPO)
            if near and not _is_helper_variable(cfg, key):
                raise InputError(f'{key} is used by nothing. Did you mean {near[0]}?')
    except InputError as error:
        raise InputError(f'{cfg.filename or "The config"}: {error}') from None


def flattened(value: object, path: str = '') -> Iterator[tuple[str, Any]]:
    """Every dotted key with its value, a dict's or list's before its items."""
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for key, item in value.items():
            inner = f'{path}.{key}' if path else str(key)
            yield inner, item
            yield from flattened(item, inner)


def mentions(cfg: Config, name: str) -> int:
    """How often the config's files name a variable, outside comments and as no dict's key."""
    code = re.sub(r'#.*', '', cfg.text or '')
    keywords = re.findall(rf'(?:[(,]\s*|^[ \t]+){re.escape(name)}\s*=(?!=)', code, re.MULTILINE)
    return len(re.findall(rf'(?<![\'"])\b{re.escape(name)}\b', code)) - len(keywords)


def _is_helper_variable(cfg: Config, name: str) -> bool:
    """One is named again after it is set or, in a saved config, has left its value elsewhere."""
    if mentions(cfg, name) != 1:
        return mentions(cfg, name) > 1
    real = flattened({key: cfg[key] for key in cfg if key in TOP_LEVEL})
    is_nested = isinstance(cfg[name], Mapping | list)
    return is_nested and any('.' in key and value == cfg[name] for key, value in real)


def _check(
    cfg: Config, key: str, value: Any, annotation: Any, registry: Registry | None, scope: str | None
) -> None:
    """Checks what lies inside `value` first, since that finds the more exact name for a fault."""
    if isinstance(value, list | tuple):
        for place, item in enumerate(value):
            _check(cfg, f'{key}.{place}', item, Any, registry, scope)
    elif isinstance(value, Mapping):
        _check_dict(cfg, key, value, annotation, registry, scope)
    elif key in _NAMES_OF_COMPONENTS and isinstance(value, str):
        component = _registered(value, _NAMES_OF_COMPONENTS[key], scope)
        if component is None:
            raise _not_registered(key, value, _NAMES_OF_COMPONENTS[key])
    try:
        # Pydantic would read the text 'no' as False, but MMEngine would not.
        _adapter(annotation).validate_python((value,), strict=isinstance(value, str))
    except ValidationError as error:
        raise InputError(explain(error, key, error.errors()[0]['loc'])) from None


@cache
def _adapter(annotation: Any) -> TypeAdapter:
    return TypeAdapter(tuple[annotation], config=RULES)  # a bare dataclass would take no rules


def _check_dict(
    cfg: Config,
    key: str,
    value: Mapping,
    annotation: Any,
    registry: Registry | None,
    scope: str | None,
) -> None:
    if isinstance(value.get('type'), int | float | list | dict):
        raise InputError(f'{key}.type is {value["type"]!r}; it should be a registered name.')
    section = _section_at(key)
    if section.registry is not None:
        registry = section.registry
    scope = value.get('_scope_', 'mmpretrain' if key.endswith('.image_backbone') else scope)
    if section.is_named:
        _check_names(cfg, key, value)
    signature = _signature_at(key, value, annotation, registry, scope)
    options = signature.options | section.keys

    for name, item in value.items():
        if name in _ALLOWED_ANYWHERE:
            continue
        if name not in options:
            if signature.is_users and signature.is_open:
                continue
            is_slip = get_close_matches(str(name), [*options, 'type'], 1, _TYPO)
            if is_slip or not signature.is_open:
                raise InputError(unknown_key(f'{key}.{name}', [*options, 'type']))
            if 'type' in value and signature.options:
                _warn_once(f'{key}.{name}: no such option is known, so it may have no effect.')
        if signature.is_users and isinstance(item, dict | list):
            continue  # what lies inside is the affair of the user's component
        _check(cfg, f'{key}.{name}', item, options.get(name, Any), registry, scope)


def _check_names(cfg: Config, key: str, components: Mapping) -> None:
    """A misspelt name makes a new entry, and leaves the one that was meant as it is."""
    for name, component in components.items():
        others = [other for other in components if other != name]
        if isinstance(component, Mapping) and 'type' not in component:
            raise InputError(f'{key}.{name} has no type.{suggestion(name, others)}')
        if component is None and (near := get_close_matches(name, others, 1, _TYPO)):
            was_set = re.search(rf'\b{re.escape(name)}\W+(dict|type)\b', cfg.text)
            is_saved_config = name in cfg.text and '_base_' not in cfg.text
            if not (was_set or is_saved_config):
                raise InputError(f'{key}.{name}=None removes nothing. Did you mean {near[0]}?')


def _section_at(key: str) -> Section:
    parent, name = ['', *(part for part in key.split('.') if not part.isdigit())][-2:]
    for pattern in (f'{parent}.{name}', f'{parent}.*', name):
        if pattern in SECTIONS:
            return SECTIONS[pattern]
    return Section()


def _signature_at(
    key: str, value: Mapping, annotation: Any, registry: Registry | None, scope: str | None
) -> Signature:
    section = _section_at(key)
    if 'metrics' in value or value.get('constructor') not in _PLAIN_CONSTRUCTORS:
        return Signature(is_open=True)  # MMEngine hands these to an evaluator or a constructor
    default = dataclass_in(annotation) or section.default
    component = _registered(value.get('type', default), registry, scope)
    if component is not None:
        return signature_of(component)
    if 'type' in value and section.registry is not None:
        raise _not_registered(f'{key}.type', value['type'], section.registry)
    is_described = section.keys and section.registry is None and 'type' not in value
    return Signature(is_open=section.is_open or not is_described)


def _not_registered(key: str, name: Any, registry: Registry) -> InputError:
    known = [name for each in (registry, *registry.children.values()) for name in each.module_dict]
    return InputError(
        f'{key} is {name!r}, which is not registered.{suggestion(str(name), known)} Your own go in '
        'custom_imports, and CHANGELOG.md lists the names that have changed.'
    )


def _registered(name: Any, registry: Registry | None, scope: str | None) -> Any:
    """The component, found as building it would find it, or None."""
    if not isinstance(name, str):
        return name if callable(name) else None
    if registry is None:
        return None
    with suppress(ImportError, TypeError):
        import_module(f'{scope}.registry')
    for each in (registry.children.get(str(scope), registry), registry):
        with suppress(ImportError, AttributeError, RuntimeError):  # a scope's modules may be absent
            return each.get(name)
    return None
