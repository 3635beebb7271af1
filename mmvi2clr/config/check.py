"""Checking a config's keys and values against the components that will receive them."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from typing import Any

from mmengine import Config
from mmengine.registry import Registry

from mmvi2clr.config.sections import READ_FIRST, REGISTRY_OF, top_level
from mmvi2clr.config.signatures import DICT, NONE, Option, Signature, signature_of
from mmvi2clr.utils.errors import InputError

TOP_LEVEL = signature_of(top_level).options
_SCOPE_OF = {'image_backbone': 'mmpretrain'}
_ANYWHERE = ('type', '_scope_', '_delete_')
_TYPO = 0.75  # difflib's ratio, from which an unknown key is taken for a slip
_TOP_LEVEL_TYPO = 0.85  # higher, since helper variables stand there too

_warn_once = cache(logging.getLogger('mmvi2clr').warning)


def check_config(cfg: Config) -> list[str]:
    """Raises an `InputError` that names the first key that is unknown or has a wrong value.

    Returns the keys for which a signature of OpenMMLab's or ours does not say what they take.
    """
    config = cfg.to_dict()
    undescribed: list[str] = []
    try:
        for key, value in config.items():
            if key in TOP_LEVEL:
                undescribed += _check(
                    [key], value, TOP_LEVEL[key], None, config.get('default_scope')
                )
            elif (near := get_close_matches(key, TOP_LEVEL, 1, _TOP_LEVEL_TYPO)) and _is_stray(
                cfg, key
            ):
                raise InputError(f'{key} is used by nothing. Did you mean {near[0]}?')
    except InputError as error:
        raise InputError(f'{cfg.filename or "The config"}: {error}') from None
    return undescribed


def mentions(cfg: Config, name: str) -> int:
    """How often the config's files name a variable, outside comments and as no dict's key."""
    code = re.sub(r'#.*', '', cfg.text or '')
    keywords = re.findall(rf'(?:[(,]\s*|^[ \t]+){re.escape(name)}\s*=(?!=)', code, re.MULTILINE)
    return len(re.findall(rf'(?<![\'"])\b{re.escape(name)}\b', code)) - len(keywords)


def flattened(value: object, path: str = '') -> Iterator[tuple[str, Any]]:
    """Every dotted key with its value, a dict's or list's before its items."""
    items = enumerate(value) if isinstance(value, list | tuple) else ()
    for key, item in value.items() if isinstance(value, Mapping) else items:
        inner = f'{path}.{key}' if path else str(key)
        yield inner, item
        yield from flattened(item, inner)


def _is_stray(cfg: Config, key: str) -> bool:
    """A helper variable is used again, or, in a resolved config, has left its value elsewhere."""

    def holds(value: Any) -> bool:
        items = value.values() if isinstance(value, Mapping) else value
        is_nested = isinstance(value, Mapping | list | tuple)
        return is_nested and any(item == cfg[key] or holds(item) for item in items)

    count, is_nested = mentions(cfg, key), isinstance(cfg[key], Mapping | list)
    return count == 0 or (
        count == 1 and not (is_nested and any(map(holds, map(cfg.get, TOP_LEVEL))))
    )


def _check(
    path: list[str], value: object, option: Option, registry: Registry | None, scope: str | None
) -> Iterator[str]:
    if fault := option.fault(value):
        raise InputError(f'{".".join(path)} is {value!r}; give {fault}.')
    role = _role(path)
    registry, scope = REGISTRY_OF.get(role, registry), _SCOPE_OF.get(role, scope)
    if isinstance(value, list | tuple):
        inner = Option(receivers=option.receivers)
        for place, item in enumerate(value):
            yield from _check([*path, str(place)], item, inner, registry, scope)
    elif isinstance(value, Mapping):
        if isinstance(value.get('type'), int | float | list | dict):
            raise InputError(f'{".".join(path)}.type is {value["type"]!r}; give a registered name.')
        scope = value.get('_scope_', scope)
        signature = _signature(path, value, option, registry, scope)
        for key, item in value.items():
            if path == ['default_hooks'] and isinstance(item, Mapping) and 'type' not in item:
                hint = _suggestion(key, value.keys() - {key})
                raise InputError(f'default_hooks.{key} has no type.{hint}')
            if key in _ANYWHERE:
                continue
            inner = _option_named(str(key), signature, path, 'type' in value)
            if signature.is_users and not inner.receivers and isinstance(item, dict | list):
                item = type(item)()  # what lies inside is the affair of the user's component
            if not (inner.kinds or inner.choices or signature.is_users):
                yield '.'.join([*path, str(key)])
            yield from _check([*path, str(key)], item, inner, registry, scope)


def _role(path: list[str]) -> str:
    """The last key, or `PARENT.*` where the keys are names that the user is free to choose."""
    parent, key = ['', *(part for part in path if not part.isdigit())][-2:]
    return f'{parent}.*' if f'{parent}.*' in READ_FIRST else key


def _signature(
    path: list[str], value: Mapping, option: Option, registry: Registry | None, scope: str | None
) -> Signature:
    role = _role(path)
    if 'metrics' in value or 'constructor' in value:
        return Signature(is_open=True)  # MMEngine hands these to an evaluator or a constructor
    wanted = [value['type']] if 'type' in value else option.receivers
    receivers = [_registered(each, registry, scope) for each in wanted]
    is_part = path[0] == 'model' and len(path) <= 3 and role != 'init_cfg'
    is_built = role in (*REGISTRY_OF, 'default_hooks.*') or (is_part and _role(path[:2]) == role)
    if 'type' in value and is_built and not receivers[0]:
        known = [name for each in _registries(registry) for name in each.module_dict]
        raise InputError(
            f'{".".join(path)}.type is {value["type"]!r}, which is not registered.'
            f'{_suggestion(str(value["type"]), known)} Your own go in custom_imports.'
        )
    signature = signature_of(*filter(None, [READ_FIRST.get(role), *receivers]))
    return signature if receivers and all(receivers) else replace(signature, is_open=True)


def _option_named(key: str, signature: Signature, path: list[str], has_type: bool) -> Option:
    if key in signature.options:
        return signature.options[key]
    known = [*signature.options, 'type']
    is_slip = get_close_matches(key, known, 1, _TYPO) and not (signature.is_users and has_type)
    if not signature.is_open or is_slip:
        hint = _suggestion(key, known) or f' It has {", ".join(sorted(signature.options))}.'
        raise InputError(f'{".".join([*path, key])}: {".".join(path)} has no such option.{hint}')
    if has_type and signature.options and not signature.is_users:
        _warn_once(f'{".".join([*path, key])}: no such option is known, so it may have no effect.')
    return Option({DICT, NONE}) if _role([*path, key]).endswith('.*') else Option()


def _suggestion(name: str, known: Iterable[str]) -> str:
    return ''.join(
        f' Did you mean {near}?' for near in get_close_matches(name, list(known), 1, 0.5)
    )


def _registries(registry: Registry | None) -> list[Registry]:
    return [registry, *registry.children.values()] if registry is not None else []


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
