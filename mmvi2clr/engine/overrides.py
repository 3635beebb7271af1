"""Applying --cfg-options."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from mmengine import Config

from mmvi2clr.config.check import TOP_LEVEL, check_config, flattened, mentions
from mmvi2clr.models.encoders import CLIP_KEYS, clip_readers
from mmvi2clr.utils.errors import InputError


def apply_options(cfg: Config, options: Mapping[str, Any]) -> None:
    """Merges dotted keys into `cfg`. Raises an `InputError` for one that would have no effect."""
    undescribed, values = check_config(cfg), dict(flattened(cfg.to_dict()))
    before = _clip_shapes(cfg)
    for key, value in options.items():
        _require_effect(cfg, key)
        kinds = {type(value), type(values.get(key))}
        if key in undescribed and str in kinds and kinds & {bool, int, float}:
            raise InputError(
                f'--cfg-options {key} is {value!r}; give a value like {values[key]!r}.'
            )
        if key.startswith('model.backbone.') and cfg.model.get('backbone', {}) is None:
            cfg.model.backbone = {}  # changes to the one that a checkpoint will give
        try:
            cfg.merge_from_dict({key: value})
        except (TypeError, KeyError, IndexError, ValueError) as error:
            parent = _deepest_known(cfg, key)
            raise InputError(f'--cfg-options {key}: {parent} holds no such key.') from error
    check_config(cfg)
    _score_as_trained(cfg, before)


def _require_effect(cfg: Config, key: str) -> None:
    name = key.split('.')[0]
    if name in TOP_LEVEL or (name in cfg and mentions(cfg, name) < 2):
        return  # a component of the user's may read such a variable from the runner
    real = [each for each, _ in flattened(cfg.to_dict()) if each.split('.')[0] in TOP_LEVEL]
    near = [each for each in real if each.endswith(f'.{key}')]
    near += [top + key.removeprefix(name) for top in get_close_matches(name, TOP_LEVEL, 1)]
    near += get_close_matches(key, real, 1, 0.4)
    cause = 'was used up while the config was read' if name in cfg else 'is used by nothing'
    hint = f' Did you mean {near[0]}?' if near else ''
    raise InputError(f'--cfg-options {key}: {name} {cause}.{hint}')


def _deepest_known(cfg: Config, key: str) -> str:
    known = (each for each, _ in flattened(cfg.to_dict()) if key.startswith(f'{each}.'))
    return max(known, key=len, default=key)


def _clip_shapes(cfg: Config) -> list[dict[str, Any]]:
    return [{name: reader.get(name) for name in CLIP_KEYS} for reader in clip_readers(cfg)]


def _score_as_trained(cfg: Config, before: list[dict[str, Any]]) -> None:
    """A classifier's other clips follow a change to those of training, if they were alike."""
    readers, after = clip_readers(cfg), _clip_shapes(cfg)
    for reader, old, new in (
        zip(readers, before, after, strict=False) if len(before) == len(after) else ()
    ):
        reader.update(
            {n: after[0][n] for n in CLIP_KEYS if new[n] == old[n] == before[0][n] != after[0][n]}
        )
