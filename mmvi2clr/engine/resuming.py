"""Resuming under a config that has changed: which value holds, and what cannot."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from mmengine.runner import Runner

from mmvi2clr.engine.runners import loaded_file, unwrap
from mmvi2clr.engine.scheduler import WarmupCosineLR
from mmvi2clr.utils.checkpoint import KEY, as_plain_data
from mmvi2clr.utils.errors import InputError

_UNSET = 'unset'
_OF_THE_LAUNCH = ('resume', 'load_from', 'work_dir', 'launcher', 'experiment_name')
_FIXED = ('classes', 'optim_wrapper.optimizer.type')
_ONLY_AT_THE_START = ('randomness.seed', 'model.video_weights', 'model.image_weights')
# MMEngine's own schedulers restore these with their state.
_IN_STOCK_SCHEDULERS = ('param_scheduler', 'optim_wrapper.optimizer.lr', 'auto_scale_lr')


def recorded_config(runner: Runner) -> dict[str, Any]:
    config = runner.cfg.to_dict()
    config['model'].update(getattr(unwrap(runner.model), 'settled', {}))
    return as_plain_data(config)


def reconcile(runner: Runner, checkpoint: dict) -> None:
    """Logs what differs from the checkpoint's config, and makes its optimiser fit this run's."""
    is_stock = any(not isinstance(each, WarmupCosineLR) for each in runner.param_schedulers or ())
    old_holds = _ONLY_AT_THE_START + _IN_STOCK_SCHEDULERS * is_stock
    now = recorded_config(runner)
    for key, old, new in _differences(checkpoint.get(KEY, {}).get('config', now), now):
        if key.startswith(_FIXED):
            raise InputError(
                f'{loaded_file(runner)}: {key} was {old} and is now {new}, which a resumed run '
                'cannot follow. Change it back, or start a new run with load_from.'
            )
        if key not in _OF_THE_LAUNCH and not (key == 'randomness.seed' and new in (None, _UNSET)):
            holds = "the checkpoint's value" if key.startswith(old_holds) else 'the new value'
            runner.logger.warning(
                f'Resuming with {key} changed from {old} to {new}: {holds} holds.'
            )
    if isinstance(getattr(runner.optim_wrapper, 'optimizer', None), torch.optim.Optimizer):
        _fit_optimizer(runner, checkpoint['optimizer'], keep_rates=is_stock)


def _differences(old: Any, new: Any, key: str = '') -> Iterator[tuple[str, Any, Any]]:
    if key in _FIXED:
        yield from [(key, old, new)] * (_text(old) != _text(new))
    elif isinstance(old, Mapping) and isinstance(new, Mapping):
        for name in {**old, **new}:
            inner = f'{key}.{name}' if key else str(name)
            yield from _differences(old.get(name, _UNSET), new.get(name, _UNSET), inner)
    elif all(isinstance(each, list | tuple) for each in (old, new)) and len(old) == len(new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, f'{key}.{place}')
    elif old != new and _text(old) != _text(new):
        yield key, old, new


def _text(value: object) -> str:
    return str(list(value) if isinstance(value, tuple) else _UNSET if value is None else value)


def _fit_optimizer(runner: Runner, saved: dict[str, Any], keep_rates: bool) -> None:
    wrapper = runner.optim_wrapper
    groups = wrapper.optimizer.param_groups
    if [len(g['params']) for g in groups] != [len(g['params']) for g in saved['param_groups']]:
        raise InputError(
            f'{loaded_file(runner)}: its optimiser groups the weights in another way, which a '
            'resumed run cannot follow. Change the model or optim_wrapper.paramwise_cfg back, or '
            'start a new run with load_from.'
        )
    for group, old in zip(groups, saved['param_groups'], strict=True):
        # A scheduler keeps the first value of each setting that it drives.
        driven = [key for key in old if keep_rates and f'initial_{key}' in old]
        kept = {'params', *driven, *(f'initial_{key}' for key in driven)}
        old.update({key: value for key, value in group.items() if key not in kept})
        for parameter, number in zip(group['params'], old['params'], strict=True):
            state = saved['state'].get(number, {})
            for name, tensor in state.items():
                # A fused optimiser walks a weight and its state in memory order.
                if isinstance(tensor, torch.Tensor) and tensor.shape == parameter.shape:
                    like = torch.empty_strided(tensor.shape, parameter.stride(), dtype=tensor.dtype)
                    state[name] = like.copy_(tensor)
    if not saved.get('loss_scaler'):
        saved.pop('loss_scaler', None)  # bf16 saves an empty one, which fp16's scaler refuses
