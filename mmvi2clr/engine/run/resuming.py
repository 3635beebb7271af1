"""Resuming under a config that has changed: which value holds, and what is refused."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from mmengine.runner import Runner

from mmvi2clr.engine.run.checkpoints import loaded_file, recorded_config
from mmvi2clr.engine.scheduler import WarmupCosineLR
from mmvi2clr.utils.checkpoint import KEY
from mmvi2clr.utils.errors import InputError

_UNSET = 'unset'
_OF_THE_LAUNCH = ('resume', 'load_from', 'work_dir', 'launcher', 'experiment_name')
_FIXED = ('classes', 'model.pooling', 'optim_wrapper.optimizer.type')
_ONLY_AT_THE_START = ('randomness.seed', 'model.video_weights', 'model.image_weights')
_OF_TRAINING = ('model.', 'optim_wrapper.optimizer', 'param_scheduler')
# MMEngine's own schedulers restore these with their state.
_IN_STOCK_SCHEDULERS = ('param_scheduler', 'optim_wrapper.optimizer.lr', 'auto_scale_lr')


def reconcile(runner: Runner, checkpoint: dict) -> None:
    """Logs what differs from the checkpoint's config, and makes its optimiser fit this run's."""
    schedulers = runner.param_schedulers or ()
    has_stock_scheduler = not all(isinstance(each, WarmupCosineLR) for each in schedulers)
    from_checkpoint: tuple[str, ...] = _ONLY_AT_THE_START
    if has_stock_scheduler:
        from_checkpoint += _IN_STOCK_SCHEDULERS
    config = recorded_config(runner)
    for key, old, new in _differences(checkpoint.get(KEY, {}).get('config', config), config):
        if key.startswith(_FIXED):
            raise InputError(
                f'{loaded_file(runner)}: {key} was {old} and is now {new}, which a resumed run '
                'cannot follow. Resume with the config that the run saved in its folder, or start '
                'a new run with load_from.'
            )
        is_of_training = key.startswith(_OF_TRAINING) and not key.startswith(_ONLY_AT_THE_START)
        if is_of_training and checkpoint['meta']['epoch'] >= runner.max_epochs:
            raise InputError(
                f'{loaded_file(runner)}: has finished its epochs with {key} = {old}, so {new} '
                'would have no effect. Leave out --resume, or raise train_cfg.max_epochs.'
            )
        seed_is_left_open = key == 'randomness.seed' and new in (None, _UNSET)
        if key in _OF_THE_LAUNCH or seed_is_left_open:
            continue
        holds = "the checkpoint's value" if key.startswith(from_checkpoint) else 'the new value'
        runner.logger.warning(f'Resuming with {key} changed from {old} to {new}: {holds} holds.')
    if isinstance(getattr(runner.optim_wrapper, 'optimizer', None), torch.optim.Optimizer):
        _fit_optimizer(runner, checkpoint['optimizer'], keep_scheduled=has_stock_scheduler)


def _differences(old: Any, new: Any, key: str = '') -> Iterator[tuple[str, Any, Any]]:
    """Each dotted key whose value differs, with the old and the new value."""
    old_parts = _parts(old)
    new_parts = _parts(new)
    are_dicts = isinstance(old, Mapping) and isinstance(new, Mapping)
    are_equally_long = bool(old_parts) and old_parts.keys() == new_parts.keys()
    if key not in _FIXED and (are_dicts or are_equally_long):
        for name in {**old_parts, **new_parts}:
            inner = f'{key}.{name}' if key else str(name)
            yield from _differences(old_parts.get(name, _UNSET), new_parts.get(name, _UNSET), inner)
    elif old != new and _text(old) != _text(new):
        yield key, old, new


def _parts(value: Any) -> Mapping:
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else {}


def _text(value: object) -> str:
    """Equal for a tuple and a list, and for None and a key that is absent."""
    if value is None:
        return _UNSET
    return str(list(value) if isinstance(value, tuple) else value)


def _fit_optimizer(runner: Runner, saved: dict[str, Any], keep_scheduled: bool) -> None:
    """Gives the `saved` optimiser this run's settings, except those that a scheduler restores."""
    groups = runner.optim_wrapper.optimizer.param_groups
    sizes = [len(group['params']) for group in groups]
    if sizes != [len(group['params']) for group in saved['param_groups']]:
        raise InputError(
            f'{loaded_file(runner)}: its optimiser groups the weights in another way, which a '
            'resumed run cannot follow. The model or optim_wrapper.paramwise_cfg has changed: '
            'resume with the config that the run saved in its folder, or start anew with load_from.'
        )
    for group, old in zip(groups, saved['param_groups'], strict=True):
        kept = {'params'}
        for key in old:
            # A scheduler keeps the first value of each setting that it drives.
            if keep_scheduled and f'initial_{key}' in old:
                kept |= {key, f'initial_{key}'}
        old.update({key: value for key, value in group.items() if key not in kept})
        for parameter, number in zip(group['params'], old['params'], strict=True):
            _match_memory_order(saved['state'].get(number, {}), parameter)
    if not saved.get('loss_scaler'):
        saved.pop('loss_scaler', None)  # bf16 saves an empty one, which fp16's scaler refuses


def _match_memory_order(state: dict[str, Any], parameter: torch.Tensor) -> None:
    """A fused optimiser walks a weight and its state in memory order, which a run may change."""
    for name, tensor in state.items():
        if isinstance(tensor, torch.Tensor) and tensor.shape == parameter.shape:
            like = torch.empty_strided(tensor.shape, parameter.stride(), dtype=tensor.dtype)
            state[name] = like.copy_(tensor)
