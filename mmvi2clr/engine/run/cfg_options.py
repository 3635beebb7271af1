"""Applying --cfg-options."""

from collections.abc import Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from mmengine import Config

from mmvi2clr.config.check import check_config, flattened, mentions
from mmvi2clr.config.dataset_configs import clip_readers
from mmvi2clr.config.sections import TOP_LEVEL
from mmvi2clr.datasets.clip_plans import OPTIONS_OF_THE_DRAW, ClipSpec
from mmvi2clr.models.completion import complete_pretraining
from mmvi2clr.utils.errors import InputError


def apply_options(cfg: Config, options: Mapping[str, Any]) -> None:
    """Merges dotted keys into `cfg`. Raises an `InputError` for one that would have no effect."""
    clips_before = [dict(reader) for reader in clip_readers(cfg)]
    for key, value in options.items():
        _require_effect(cfg, key)
        if key.startswith('model.backbone.') and cfg.model.get('backbone', {}) is None:
            cfg.model.backbone = {}  # changes to the one that a checkpoint will give
        try:
            cfg.merge_from_dict({key: str(value) if isinstance(value, Path) else value})
        except (TypeError, KeyError, IndexError, ValueError) as error:
            parents = [each for each, _ in flattened(cfg.to_dict()) if key.startswith(f'{each}.')]
            parent = max(parents, key=len, default=key)
            raise InputError(f'--cfg-options {key}: {parent} holds no such key.') from error
    for loader in ('val_dataloader', 'test_dataloader'):
        dataset = cfg[loader].get('dataset', {}) if isinstance(cfg.get(loader), Mapping) else None
        if isinstance(dataset, Mapping) and 'type' not in dataset:
            remedy = 'Give --val-videos' if loader == 'val_dataloader' else 'Leave them out'
            raise InputError(f'--cfg-options sets keys of {loader}, and there is none. {remedy}.')
    complete_pretraining(cfg)
    check_config(cfg)
    _score_as_trained(clip_readers(cfg), clips_before)


def _require_effect(cfg: Config, key: str) -> None:
    name = key.split('.')[0]
    if name in TOP_LEVEL:
        return
    if name in cfg and mentions(cfg, name) < 2:
        return  # a component of the user's may read such a variable from the runner
    real = [each for each, _ in flattened(cfg.to_dict()) if each.split('.')[0] in TOP_LEVEL]
    near = [each for each in real if each.endswith(f'.{key}')]
    near += [top + key.removeprefix(name) for top in get_close_matches(name, TOP_LEVEL, 1)]
    near += get_close_matches(key, real, 1, 0.4)
    cause = 'was used up while the config was read' if name in cfg else 'is used by nothing'
    hint = f' Did you mean {near[0]}?' if near else ''
    raise InputError(f'--cfg-options {key}: {name} {cause}.{hint}')


def _score_as_trained(readers: list[dict[str, Any]], before: list[dict[str, Any]]) -> None:
    """A classifier's scoring clips follow a change to its training clips, if they were alike."""
    if not readers or len(readers) != len(before):
        return
    names = [each.name for each in fields(ClipSpec) if each.name not in OPTIONS_OF_THE_DRAW]
    for reader, old in zip(readers[1:], before[1:], strict=True):
        for name in names:
            followed_training = old.get(name) == before[0].get(name)
            user_set_it = reader.get(name) != old.get(name)
            if followed_training and not user_set_it and name in readers[0]:
                reader[name] = readers[0][name]
