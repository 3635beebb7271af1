"""A trial of a run on a few of its videos, and an estimate of what the whole would cost."""

import copy
import math
import os
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
import torch
from mmengine import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmvi2clr.clustering import finch
from mmvi2clr.config.files import inner_datasets, is_pretraining
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.engine.run.earlier_runs import choose_start
from mmvi2clr.engine.run.training import run_training
from mmvi2clr.engine.run.video_config import drop_validation
from mmvi2clr.lists.videos import READING_OPTIONS, Videos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.machine import available_cores

_BATCHES_IN_SAMPLE = 4
_LEAST_STEPS = 3
_MOST_STEPS = 20
_ENOUGH_SECONDS = 20
_POINTS_TO_CLUSTER = 8000
_CLIPS_TO_DECODE = 8
_CLUSTER_FILE_BYTES_PER_VIDEO = 30


class _EnoughSteps(Exception):
    pass


class _StepTimer(Hook):
    """Times steps, and ends the run when there are enough."""

    priority = 'LOWEST'

    def __init__(self) -> None:
        self.steps: list[float] = []
        self.between_epochs: list[float] = []
        self._ended = 0.0

    def before_train_epoch(self, runner: Runner) -> None:
        if self.steps:
            self.between_epochs.append(_now() - self._ended)

    def before_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: dict | None = None
    ) -> None:
        self.runner = runner
        self.batch = data_batch
        self._began = _now()

    def after_train_iter(self, runner: Runner, batch_idx: int, **_: Any) -> None:
        self._ended = _now()
        self.steps.append(self._ended - self._began)
        is_long = len(self.steps) >= _LEAST_STEPS and sum(self.steps) > _ENOUGH_SECONDS
        if is_long or len(self.steps) == _MOST_STEPS:
            raise _EnoughSteps


def estimate_run(cfg: Config, ranks: int = 1) -> str:
    """Trains a few steps in a temporary folder, in this one process, and returns the estimates."""
    validation_count = _count_validation_videos(cfg)
    trial_cfg = copy.deepcopy(cfg)
    choose_start(trial_cfg, make_room=False)
    batch_size = cfg.train_dataloader.batch_size
    wants_gpu = cfg.optim_wrapper.get('type') == 'AmpOptimWrapper'
    misses_gpu = wants_gpu and not torch.cuda.is_available()
    if misses_gpu:
        # The whole batch would take minutes, if it fits.
        trial_cfg.train_dataloader.batch_size = min(batch_size, 2)
    count = _use_sample(trial_cfg) if is_pretraining(cfg) else None
    if count is not None and count < batch_size * ranks:
        raise InputError(f'{count} videos are too few for {ranks} × {batch_size} a batch.')
    with _scratch_folder() as folder:
        trial = _try_steps(trial_cfg, folder)
        decoding = _decoding_seconds(trial.runner.train_dataloader.dataset)
    count = count or len(trial.runner.train_dataloader.dataset)

    listed = f', and {validation_count} are listed for validation' if validation_count else ''
    lines = [
        f'The config, the weights and a sample of the videos are in order{listed}.',
        _describe_time(cfg, trial, count, ranks, decoding),
        _describe_memory(trial, count),
        _describe_shared_memory(cfg, trial, ranks),
        _describe_disk(cfg, trial, count, keeps_best=validation_count > 0),
    ]
    if misses_gpu:
        lines.append(
            'This config is for GPUs, and there is none here: their time and memory are not '
            'measured. The figures are scaled from batches of '
            f'{trial_cfg.train_dataloader.batch_size} on the CPU.'
        )
    if ranks > 1:
        lines.append('One rank was measured. Communication between ranks is not counted.')
    return '\n'.join(lines)


def _count_validation_videos(cfg: Config) -> int:
    dataset = inner_datasets((cfg.get('val_dataloader') or {}).get('dataset') or {})[0]
    is_ours = dataset.get('type') in ('RetrievalClips', 'LabelledVideos')
    if not (is_ours and dataset.get('ann_file')):
        return 0
    videos = Videos.from_dataset(dataset).read(dataset.get('classes'))
    if videos.labels is None:
        raise InputError(f'{videos.origin}: validation videos need labels.')
    return len(videos)


def _use_sample(cfg: Config) -> int:
    """Points the config at a sample of the videos. Returns the size of the full list.

    Pretraining begins with a pass over all its videos, which a trial has no time for.
    """
    loader = cfg.train_dataloader
    if 'dataset' in loader.dataset:
        raise InputError(f'--dry-run cannot draw a sample from a {loader.dataset.type}.')
    videos = Videos.from_dataset(loader.dataset).read()
    stills_are_slow = cfg.model.get('stills') and not torch.cuda.is_available()
    batches = 1 if stills_are_slow else _BATCHES_IN_SAMPLE
    rows = np.random.default_rng(0).permutation(len(videos))[: batches * loader.batch_size]
    for option in READING_OPTIONS:
        loader.dataset.pop(option, None)
    loader.dataset.update(Videos([videos.address(row) for row in rows]).dataset_options())
    # The sample is held in memory only if the whole collection would be.
    loader.dataset.cache_gb = loader.dataset.get('cache_gb', 0) * len(rows) / len(videos)
    return len(videos)


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """A temporary folder, which meanwhile also holds the cache."""
    users_cache = os.environ.get('MMVI2CLR_CACHE')
    with tempfile.TemporaryDirectory() as folder:
        os.environ['MMVI2CLR_CACHE'] = f'{folder}/cache'
        try:
            yield Path(folder)
        finally:
            del os.environ['MMVI2CLR_CACHE']
            if users_cache is not None:
                os.environ['MMVI2CLR_CACHE'] = users_cache


def _try_steps(cfg: Config, folder: Path) -> _StepTimer:
    cfg.update(work_dir=str(folder / 'run'), resume=False, launcher='none', log_level='WARNING')
    cfg.experiment_name = folder.name  # MMEngine shares a log between runs of one name
    cfg.visualizer = {'type': 'Visualizer', 'vis_backends': [{'type': 'LocalVisBackend'}]}
    cfg.train_cfg.max_epochs = _MOST_STEPS
    cfg.train_dataloader.num_workers = 0
    cfg.default_hooks.checkpoint = None
    drop_validation(cfg)
    timer = _StepTimer()
    with suppress(_EnoughSteps):
        run_training(cfg, [timer])
    return timer


def _decoding_seconds(dataset: VideoClips) -> float:
    """For one video, without workers."""
    times = []
    for row in np.random.default_rng(0).permutation(len(dataset))[:_CLIPS_TO_DECODE].tolist():
        key = (row, 0) if hasattr(dataset, 'clips') else row  # with a seed, a training view
        began = _now()
        dataset[key]
        times.append(_now() - began)
    return mean(times)


def _clustering_seconds(runner: Runner, count: int, ranks: int) -> float:
    """The search grows with the square of the videos, and the ranks share it."""
    rows = runner.model.bank.rows['joint']
    points = torch.randn(min(count, _POINTS_TO_CLUSTER), rows.shape[1], device=rows.device)
    began = _now()
    finch(points)
    return (_now() - began) * (count / len(points)) ** 2 / ranks


def _describe_time(cfg: Config, trial: _StepTimer, count: int, ranks: int, decoding: float) -> str:
    batch_size = cfg.train_dataloader.batch_size
    workers = cfg.train_dataloader.get('num_workers', 0)
    on_gpu = torch.cuda.is_available()
    # The first step is left out, since it also prepares kernels.
    computing = median(trial.steps[1:]) * _batch_ratio(cfg, trial)
    loading = decoding * batch_size
    if workers:
        busy_cores = 0 if on_gpu else torch.get_num_threads()
        free_cores = max(1, available_cores() // ranks - busy_cores)
        step = max(computing, loading / min(workers, free_cores))
    else:
        step = computing + loading
    steps = max(1, count // (batch_size * ranks))
    clustering = _clustering_seconds(trial.runner, count, ranks) if is_pretraining(cfg) else 0
    seconds = steps * step + clustering + min(trial.between_epochs, default=0)
    device = torch.cuda.get_device_name() if on_gpu else 'this CPU'
    epochs = cfg.train_cfg.get('max_epochs', 1)
    return (
        f'Time an epoch: {_duration(seconds)} on {ranks} × {device} ({steps} steps of '
        f'{step:.3f} s, clustering {clustering:.2f} s). {epochs} epochs: '
        f'{_duration(seconds * epochs)}, without validation and the first pass.'
    )


def _describe_memory(trial: _StepTimer, count: int) -> str:
    unit = 1 if sys.platform == 'darwin' else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    text = f'Memory: {_size(peak)} of RAM in this trial'
    if torch.cuda.is_available():
        text += f', {_size(torch.cuda.max_memory_allocated())} on the GPU'
    bank = _bank_bytes(trial.runner, count)
    if bank:
        text += f', and {_size(bank)} more for the whole bank'
    return f'{text}.'


def _describe_shared_memory(cfg: Config, trial: _StepTimer, ranks: int) -> str:
    workers = cfg.train_dataloader.get('num_workers', 0) * ranks
    # Each worker keeps two batches ready, and fills a third.
    needed = 3 * workers * _batch_ratio(cfg, trial) * _tensor_bytes(trial.batch)
    free = _describe_free_space(Path('/dev/shm'), needed)
    return f'Shared memory: {_size(needed)} for {workers} workers; {free}'


def _describe_disk(cfg: Config, trial: _StepTimer, count: int, keeps_best: bool) -> str:
    epochs = cfg.train_cfg.get('max_epochs', 1)
    hook = cfg.default_hooks.get('checkpoint') or {}
    files = hook.get('max_keep_ckpts', -1)
    if files <= 0:
        files = math.ceil(epochs / max(1, hook.get('interval', epochs)))
    if keeps_best:
        files += 1
    runner = trial.runner
    state = [runner.model.state_dict(), runner.optim_wrapper.state_dict()]
    checkpoint = _tensor_bytes(state) + _bank_bytes(runner, count)
    needed = files * checkpoint
    if is_pretraining(cfg):
        needed += _CLUSTER_FILE_BYTES_PER_VIDEO * count * epochs
    free = _describe_free_space(Path(cfg.work_dir), needed)
    return f'Disk: {_size(needed)}, with {files} checkpoints of {_size(checkpoint)}; {free}'


def _describe_free_space(folder: Path, needed: float) -> str:
    existing = folder.absolute()
    while not existing.exists():
        existing = existing.parent
    free = shutil.disk_usage(existing).free
    return f'{folder} has {_size(free)} free' + (', WHICH IS TOO LITTLE.' if free < needed else '.')


def _batch_ratio(cfg: Config, trial: _StepTimer) -> float:
    """The real batch's size over that of the batch that was tried."""
    return cfg.train_dataloader.batch_size / trial.runner.cfg.train_dataloader.batch_size


def _bank_bytes(runner: Runner, count: int) -> int:
    bank = getattr(runner.model, 'bank', None)
    return count * sum(rows[0].nbytes for rows in bank.rows.values()) if bank else 0


def _tensor_bytes(value: object) -> int:
    if isinstance(value, dict):
        return sum(map(_tensor_bytes, value.values()))
    if isinstance(value, list | tuple):
        return sum(map(_tensor_bytes, value))
    return value.nbytes if isinstance(value, torch.Tensor) else 0


def _size(count: float) -> str:
    return f'{count / 1e9:.1f} GB' if count >= 1e9 else f'{count / 1e6:.0f} MB'


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f'{seconds:.2f} s'
    return f'{seconds / 60:.1f} min' if seconds < 7200 else f'{seconds / 3600:.1f} h'


def _now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()
