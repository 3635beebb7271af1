"""Resuming: from which checkpoint, which changed setting holds, and what is refused."""

import json
import logging
import os
from pathlib import Path
from typing import Any

import torch
from mmengine import Config, dist
from mmengine.runner import Runner

from mmvi2clr.config.check import flattened
from mmvi2clr.config.files import is_pretraining
from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.engine.run.checkpoints import (
    RESUME_SCHEME,
    file_digest,
    loaded_file,
    recorded_config,
    recorded_videos,
)
from mmvi2clr.engine.run.claiming import move_aside, same_file
from mmvi2clr.engine.scheduler import WarmupCosineLR
from mmvi2clr.utils import work_dir
from mmvi2clr.utils.checkpoint import KEY, read_checkpoint
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.migrate import resume_options

_UNCOMPARED = ('resume', 'load_from', 'work_dir', 'launcher', 'experiment_name', 'model.clip_shape')
_FIXED = ('classes', 'model.pooling', 'optim_wrapper.optimizer.type')
_ONLY_AT_THE_START = ('randomness.seed', 'model.video_weights', 'model.image_weights')
_OF_TRAINING = ('model.', 'optim_wrapper.optimizer', 'param_scheduler')
# MMEngine's own schedulers restore these with their state.
_IN_STOCK_SCHEDULERS = ('param_scheduler', 'optim_wrapper.optimizer.lr', 'auto_scale_lr')
# The running statistics of the joint embedding. Calibration fills them in where a file lacks them.
_CALIBRATED = 'fusion.statistics.'
_START_AGAIN = 'Leave out --resume to train afresh. The earlier run is then moved aside.'

logger = logging.getLogger('mmvi2clr')


def choose_start(cfg: Config, make_room: bool) -> None:
    """Sets `resume` and `load_from`. Rank 0 decides, since the others may not see its folder."""
    message = [_starting_options(cfg, make_room) if dist.is_main_process() else {}]
    dist.broadcast_object_list(message)
    cfg.merge_from_dict(message[0])
    if cfg.load_from and (cfg.resume or is_pretraining(cfg)):
        cfg.load_from = RESUME_SCHEME + cfg.load_from


def _starting_options(cfg: Config, make_room: bool) -> dict[str, Any]:
    resume, start = _find_start(cfg, Path(cfg.work_dir).absolute())
    options = {'resume': resume, 'load_from': start}
    epoch = None
    if resume:
        checkpoint = read_checkpoint(start)
        epoch = checkpoint.get('meta', {}).get('epoch', 0)
        _require_same_weights(cfg, checkpoint, start)
        if recipe := resume_options(checkpoint, cfg):
            logger.info(f'{start}: goes on as it began, with {recipe}.')
            options |= recipe
    if make_room:
        options |= move_aside(cfg, start, epoch)
    return options


def _find_start(cfg: Config, folder: Path) -> tuple[bool, Any]:
    """Whether the run resumes, and the checkpoint that it starts from, if any."""
    resume = cfg.get('resume')
    start = str(cfg.get('load_from') or '').removeprefix(RESUME_SCHEME)
    if resume == 'auto' or (resume and not start):
        latest = work_dir.latest_checkpoint(folder)
        if latest:
            return True, str(latest)
        # A job that is always started with --resume still needs its `load_from` the first time.
        resume = False
        moved_aside = sorted(folder.glob('earlier_*/*.pth'), key=os.path.getmtime)
        if moved_aside:
            logger.warning(
                f'{folder} holds nothing to resume, so a new run starts. To continue the one that '
                f'was moved aside, give --resume {moved_aside[-1].parent}.'
            )
    if resume and os.path.isdir(start):
        start = str(work_dir.latest_checkpoint(start) or start)
    if start and '://' not in start:
        start = str(work_dir.checkpoint_file(os.path.expanduser(start)))
    return bool(resume), start or None


def _require_same_weights(cfg: Config, checkpoint: dict[str, Any], start: str) -> None:
    """Under --resume, `load_from` still names the weights that the run was meant to begin with."""
    load_from = Path(os.path.expanduser(cfg.get('load_from') or start))
    is_own = any(same_file(Path(start).parent, path) for path in (load_from, load_from.parent))
    if cfg.resume != 'auto' or is_own or not load_from.exists():
        return
    weights = work_dir.checkpoint_file(load_from)
    began_with = checkpoint.get('message_hub', {}).get('runtime_info', {}).get('load_from_digest')
    if began_with and os.path.isfile(weights) and began_with != file_digest(weights):
        raise InputError(f'{start}: began with other weights than {weights}. {_START_AGAIN}')


def reconcile(runner: Runner, checkpoint: dict) -> None:
    """Makes the checkpoint that `runner` is about to resume fit this run, or refuses it."""
    if 'optimizer' not in checkpoint:
        raise InputError(f'{loaded_file(runner)}: has no optimiser to resume; use load_from.')
    require_same_tensors(runner, checkpoint)
    schedulers = runner.param_schedulers or ()
    has_stock_scheduler = not all(isinstance(each, WarmupCosineLR) for each in schedulers)
    _compare_settings(runner, checkpoint, has_stock_scheduler)
    if isinstance(getattr(runner.optim_wrapper, 'optimizer', None), torch.optim.Optimizer):
        _fit_optimizer(runner, checkpoint['optimizer'], keep_scheduled=has_stock_scheduler)
    _require_same_videos(runner, checkpoint.get(KEY, {}), checkpoint['meta']['epoch'])
    # An epoch has another length on another number of ranks, or with other videos.
    checkpoint['meta']['iter'] = checkpoint['meta']['epoch'] * len(runner.train_dataloader)


def require_same_tensors(runner: Runner, checkpoint: dict) -> None:
    """MMEngine would skip what is missing or misshapen, and train on with only a log line."""
    saved = checkpoint.get('state_dict', checkpoint)
    for name, tensor in unwrap(runner.model).state_dict().items():
        found = tuple(saved[name].shape) if name in saved else 'missing'
        if found != tuple(tensor.shape) and not name.startswith(_CALIBRATED):
            raise InputError(
                f'{loaded_file(runner)}: {name} is {found} there and {tuple(tensor.shape)} in this '
                'config. To start from one encoder, use model.video_weights or model.image_weights.'
            )


def _compare_settings(runner: Runner, checkpoint: dict, has_stock_scheduler: bool) -> None:
    """Logs each setting that differs from the checkpoint's, and refuses one that cannot hold."""
    from_checkpoint = _ONLY_AT_THE_START + (_IN_STOCK_SCHEDULERS if has_stock_scheduler else ())
    config = recorded_config(runner)
    before = _settings(checkpoint.get(KEY, {}).get('config', config))
    now = _settings(config)
    for key in before | now:
        old, new = before.get(key), now.get(key)
        if old != new and key in _FIXED:
            raise InputError(
                f'{loaded_file(runner)}: {key} was {old} and is now {new}, which a resumed run '
                'cannot follow. Resume with the config that the run saved in its folder, or start '
                'a new run with load_from.'
            )
        has_parts = isinstance(old, dict | list) or isinstance(new, dict | list)
        seed_is_left_open = key == 'randomness.seed' and new is None
        if old == new or has_parts or seed_is_left_open or key.startswith(_UNCOMPARED):
            continue
        is_of_training = key.startswith(_OF_TRAINING) and not key.startswith(_ONLY_AT_THE_START)
        if is_of_training and checkpoint['meta']['epoch'] >= runner.max_epochs:
            raise InputError(
                f'{loaded_file(runner)}: has finished its epochs with {key} = {old}, so {new} '
                'would have no effect. Leave out --resume, or raise train_cfg.max_epochs.'
            )
        holds = "the checkpoint's value" if key.startswith(from_checkpoint) else 'the new value'
        runner.logger.warning(f'Resuming with {key} changed from {old} to {new}: {holds} holds.')


def _settings(config: dict[str, Any]) -> dict[str, Any]:
    """Each dotted key's value, with lists for tuples, and without the keys that are None."""

    def without_none(part: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in part.items() if value is not None}

    return dict(flattened(json.loads(json.dumps(config, default=str), object_hook=without_none)))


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


def _require_same_videos(runner: Runner, saved: dict[str, Any], epochs_done: int) -> None:
    """Refuses to resume if a label has changed, or if other videos would never be trained on."""
    now = recorded_videos(runner)
    if 'labels' in saved and 'labels' in now:
        before = _labels_by_name(saved)
        changed = [n for n, label in _labels_by_name(now).items() if before.get(n, label) != label]
        if changed:
            raise InputError(
                f'{loaded_file(runner)}: was trained with other labels for {len(changed)} of the '
                f'videos, such as {changed[0]}. {_START_AGAIN}'
            )
    if epochs_done >= runner.max_epochs and saved.get('videos', now['videos']) != now['videos']:
        raise InputError(
            f'{loaded_file(runner)}: has finished its {epochs_done} epochs, on other videos than '
            f'these. {_START_AGAIN} To go on instead, raise train_cfg.max_epochs.'
        )


def _labels_by_name(record: dict[str, Any]) -> dict[str, int]:
    return dict(zip(record['videos'].split('\0'), record['labels'].tolist(), strict=True))
