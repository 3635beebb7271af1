"""A few steps on a sample of the videos, and what they say about the whole run."""

import copy
import os
import resource
import sys
import tempfile
from contextlib import suppress
from datetime import timedelta
from typing import Any

import numpy as np
import torch
from mmengine import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner
from rich.filesize import decimal

from mmvi2clr.config.check import flattened
from mmvi2clr.config.files import inner_datasets, is_pretraining
from mmvi2clr.engine.run.checking import shared_memory_needed
from mmvi2clr.engine.run.fit_to_machine import fit_loader
from mmvi2clr.engine.run.resuming import choose_start
from mmvi2clr.engine.run.training import run_training
from mmvi2clr.engine.run.video_config import drop_validation
from mmvi2clr.lists.videos import READING_OPTIONS, Videos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.machine import cores_of_rank

_STEPS = 5


class _StopEarly(Hook):
    priority = 'LOWEST'

    class Stopped(Exception):
        pass

    def after_train_iter(self, runner: Runner, **_: Any) -> None:
        self.runner = runner
        if runner.iter + 1 == _STEPS:
            raise self.Stopped


def estimate_run(cfg: Config, ranks: int = 1) -> str:
    """Trains a few steps in a temporary folder, in this one process, and returns the estimates."""
    cfg = copy.deepcopy(cfg)
    choose_start(cfg, make_room=False)
    fit_loader(cfg.train_dataloader)
    _check_validation_list(cfg)
    batch_size = cfg.train_dataloader.batch_size
    trial = copy.deepcopy(cfg)
    misses_gpu = (
        cfg.optim_wrapper.get('type') == 'AmpOptimWrapper' and not torch.cuda.is_available()
    )
    if misses_gpu:  # the whole batch would take minutes, if it fits
        trial.train_dataloader.batch_size = min(batch_size, 2)
    count = _use_sample(trial) if is_pretraining(cfg) else 0
    if 0 < count < batch_size * ranks:
        raise InputError(f'{count} videos are too few for {ranks} × {batch_size} a batch.')
    runner = _try_steps(trial)
    count = count or len(runner.train_dataloader.dataset)
    steps = max(1, count // (batch_size * ranks))
    lines = [
        'The config, the weights and a sample of the videos are in order.',
        _describe_time(cfg, runner, steps, ranks),
        _describe_space(cfg, runner, steps, count),
    ]
    if misses_gpu:
        lines.append(
            'This config is for GPUs, and there is none here: their time and memory are not '
            'measured. The time is scaled from batches of 2 on the CPU.'
        )
    return '\n'.join(lines)


def _check_validation_list(cfg: Config) -> None:
    dataset = inner_datasets((cfg.get('val_dataloader') or {}).get('dataset') or {})[0]
    if dataset.get('type') in ('RetrievalClips', 'LabelledVideos') and dataset.get('ann_file'):
        videos = Videos.from_dataset(dataset).read(dataset.get('classes'))
        if videos.labels is None:
            raise InputError(f'{videos.origin}: validation videos need labels.')


def _use_sample(cfg: Config) -> int:
    """Points the config at one batch of the videos. Returns the size of the full list.

    Pretraining begins with a pass over all its videos, which a trial has no time for.
    """
    loader = cfg.train_dataloader
    if 'dataset' in loader.dataset:
        raise InputError(f'--dry-run cannot draw a sample from a {loader.dataset.type}.')
    videos = Videos.from_dataset(loader.dataset).read()
    rows = np.random.default_rng(0).permutation(len(videos))[: max(loader.batch_size, 8)]
    for option in READING_OPTIONS:
        loader.dataset.pop(option, None)
    loader.dataset.update(Videos([videos.address(row) for row in rows]).dataset_options())
    # The sample is held in memory only if the whole collection would be.
    loader.dataset.cache_gb = loader.dataset.get('cache_gb', 0) * len(rows) / len(videos)
    return len(videos)


def _try_steps(cfg: Config) -> Runner:
    """With no workers, so that the runner's timer tells decoding from computing."""
    cfg.update(resume=False, launcher='none', log_level='WARNING')
    cfg.visualizer = {'type': 'Visualizer', 'vis_backends': [{'type': 'LocalVisBackend'}]}
    cfg.train_cfg.max_epochs = _STEPS
    cfg.train_dataloader.num_workers = 0
    cfg.default_hooks.update(checkpoint=None, timer={'type': 'IterTimerHook'})
    drop_validation(cfg)
    users_cache = os.environ.get('MMVI2CLR_CACHE')
    stop = _StopEarly()
    with tempfile.TemporaryDirectory() as folder, suppress(stop.Stopped):
        cfg.work_dir = f'{folder}/run'
        cfg.experiment_name = os.path.basename(folder)  # runs of one name share a log
        os.environ['MMVI2CLR_CACHE'] = f'{folder}/cache'
        try:
            run_training(cfg, [stop])
        finally:
            del os.environ['MMVI2CLR_CACHE']
            if users_cache is not None:
                os.environ['MMVI2CLR_CACHE'] = users_cache
    return stop.runner


def _describe_time(cfg: Config, runner: Runner, steps: int, ranks: int) -> str:
    scale = cfg.train_dataloader.batch_size / runner.cfg.train_dataloader.batch_size
    decoding_times = runner.message_hub.get_scalar('train/data_time').data[0]
    step_times = runner.message_hub.get_scalar('train/time').data[0]
    decoding = scale * np.median(decoding_times)
    computing = scale * np.median(step_times - decoding_times)
    workers = min(cfg.train_dataloader.num_workers, cores_of_rank())
    epoch = steps * (max(computing, decoding / workers) if workers else computing + decoding)
    epochs = cfg.train_cfg.get('max_epochs', 1)
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else 'this CPU'
    return (
        f'A step: {computing:.3f} s on {device}, and {decoding:.3f} s of decoding on one core.\n'
        f'Time an epoch: {epoch:.1f} s for {steps} steps, on {ranks} ranks with {workers} workers '
        f'each. {epochs} epochs: {timedelta(seconds=round(epoch * epochs))}, without clustering, '
        'validation, the first pass and communication between ranks.'
    )


def _describe_space(cfg: Config, runner: Runner, steps: int, count: int) -> str:
    unit = 1 if sys.platform == 'darwin' else 1024
    memory = f'{decimal(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)} of RAM'
    if torch.cuda.is_available():
        memory += f' and {decimal(torch.cuda.max_memory_allocated())} on the GPU'
    bank = getattr(runner.model, 'bank', None)
    bank_bytes = count * sum(rows[0].nbytes for rows in bank.rows.values()) if bank else 0
    state = flattened([runner.model.state_dict(), runner.optim_wrapper.state_dict()])
    checkpoint = bank_bytes + sum(value.nbytes for _, value in state if torch.is_tensor(value))
    return (
        f'Memory: {memory} in this trial, and {decimal(bank_bytes)} more for the whole bank.\n'
        f'Shared memory: up to {decimal(shared_memory_needed(cfg, steps)[1])} on each machine.\n'
        f'Disk: {decimal(checkpoint)} for each checkpoint.'
    )
