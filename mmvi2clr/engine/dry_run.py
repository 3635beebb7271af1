"""A trial of a run on a few of its videos, and what the whole would cost."""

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
from unittest.mock import patch

import numpy as np
import torch
from mmengine import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmvi2clr.clustering import finch
from mmvi2clr.config.files import inner_datasets, is_pretraining
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.datasets.list_writing import write_list
from mmvi2clr.datasets.lists import list_options, videos_of
from mmvi2clr.datasets.sources import sources_of
from mmvi2clr.engine import launch
from mmvi2clr.engine.options import drop_validation, point_at
from mmvi2clr.engine.starting import choose_start
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.machine import available_cores

_BATCHES = 4  # in the sample
_MOST_STEPS, _LEAST_STEPS, _SECONDS = 20, 3, 20
_POINTS_TO_CLUSTER = 8000
_CLIPS_TO_DECODE = 8


class _Enough(Exception):
    pass


class _StepTimer(Hook):
    """Times steps until there are enough. The first is left out: it also prepares kernels."""

    priority = 'LOWEST'

    def __init__(self) -> None:
        self.steps: list[float] = []
        self.between_epochs: list[float] = []
        self.runner: Runner = None
        self._ended = 0.0

    def before_train_epoch(self, runner: Runner) -> None:
        if self.steps:
            self.between_epochs.append(_now() - self._ended)

    def before_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: dict | None = None
    ) -> None:
        self.runner, self.batch, self._began = runner, data_batch, _now()

    def after_train_iter(self, runner: Runner, batch_idx: int, **_: Any) -> None:
        self._ended = _now()
        self.steps.append(self._ended - self._began)
        is_long = len(self.steps) >= _LEAST_STEPS and sum(self.steps) > _SECONDS
        if is_long or len(self.steps) == _MOST_STEPS:
            raise _Enough


def dry_run(cfg: Config, ranks: int = 1) -> str:
    """Returns the estimates. It works in a temporary folder, in this one process."""
    cfg, folder = copy.deepcopy(cfg), Path(cfg.work_dir)
    choose_start(cfg, make_room=False)
    loader, epochs = cfg.train_dataloader, cfg.train_cfg.get('max_epochs', 1)
    batch_size, workers = loader.batch_size, loader.get('num_workers', 0)
    on_gpu = torch.cuda.is_available()
    wants_gpu = cfg.optim_wrapper.get('type') == 'AmpOptimWrapper'
    if wants_gpu and not on_gpu:
        loader.batch_size = min(batch_size, 2)  # the whole batch would take minutes, if it fits
    with _scratch() as scratch:
        listed = _check_validation_videos(cfg)
        count = _use_sample(cfg, scratch) if is_pretraining(cfg) else None
        cfg.update(work_dir=str(scratch / 'run'), resume=False, launcher='none')
        cfg.experiment_name = scratch.name  # MMEngine shares a log between runs of one name
        drop_validation(cfg)
        cfg.visualizer = {'type': 'Visualizer', 'vis_backends': [{'type': 'LocalVisBackend'}]}
        cfg.train_cfg.max_epochs = _MOST_STEPS
        hook = cfg.default_hooks.get('checkpoint') or {}
        kept = hook.get('max_keep_ckpts', -1)
        kept = kept if kept > 0 else math.ceil(epochs / max(1, hook.get('interval', epochs)))
        cfg.default_hooks.checkpoint = None
        loader.update(num_workers=0)
        with suppress(_Enough):
            launch.train(cfg, [trial := _StepTimer()])
        runner = trial.runner
        count = count or len(runner.train_dataloader.dataset)
        decoding = _decoding_seconds(runner.train_dataloader.dataset)
    if count < batch_size * ranks and is_pretraining(cfg):
        raise InputError(f'{count} videos are too few for {ranks} × {batch_size} a batch.')

    scale = batch_size / loader.batch_size
    step, loading = median(trial.steps[1:]) * scale, decoding * batch_size
    cores = max(1, available_cores() // ranks - (0 if on_gpu else torch.get_num_threads()))
    step = max(step, loading / min(workers, cores)) if workers else step + loading
    steps = max(1, count // (batch_size * ranks))
    clustering = _clustering_seconds(runner, count, ranks) if is_pretraining(cfg) else 0
    seconds = steps * step + clustering + min(trial.between_epochs, default=0)
    device = torch.cuda.get_device_name() if on_gpu else 'this CPU'
    lines = [
        f'The config, the weights and a sample of the videos are in order{listed}.',
        f'Time an epoch: {_duration(seconds)} on {ranks} × {device} ({steps} steps of '
        f'{step:.3f} s, clustering {clustering:.2f} s). {epochs} epochs: '
        f'{_duration(seconds * epochs)}, without validation and the first pass.',
        *_space(trial, count, scale, workers * ranks, (kept + bool(listed), epochs), folder),
    ]
    if wants_gpu and not on_gpu:
        lines.append(
            'This config is for GPUs, and there is none here: their time and memory are not '
            f'measured. The figures are scaled from batches of {loader.batch_size} on the CPU.'
        )
    if ranks > 1:
        lines.append('One rank was measured. Communication between ranks is not counted.')
    return '\n'.join(lines)


@contextmanager
def _scratch() -> Iterator[Path]:
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, MMVI2CLR_CACHE=f'{folder}/cache'),
    ):
        yield Path(folder)


def _check_validation_videos(cfg: Config) -> str:
    dataset = inner_datasets((cfg.get('val_dataloader') or {}).get('dataset') or {})[0]
    if dataset.get('type') not in ('RetrievalClips', 'LabelledVideos') or not dataset.get(
        'ann_file'
    ):
        return ''
    videos = videos_of(dataset)
    if videos.labels is None:
        raise InputError(f'{dataset["ann_file"]}: validation videos need labels.')
    return f', and {len(videos)} are listed for validation'


def _use_sample(cfg: Config, scratch: Path) -> int:
    """Pretraining begins with a pass over all its videos, so it gets few. Returns how many of."""
    loader = cfg.train_dataloader
    if 'dataset' in loader.dataset:
        raise InputError(f'--dry-run cannot draw a sample from a {loader.dataset.type}.')
    videos = videos_of(loader.dataset)
    sources_of(videos, loader.dataset.pop('groups', None))
    batches = 1 if cfg.model.get('stills') and not torch.cuda.is_available() else _BATCHES
    rows = np.random.default_rng(0).permutation(len(videos))[: batches * loader.batch_size]
    write_list(scratch / 'sample.txt', ((videos.address(row), '') for row in rows))
    for option in list_options(loader.dataset):
        del loader.dataset[option]
    point_at(loader.dataset, str(scratch / 'sample.txt'), None)
    # The sample is held in memory only if the whole collection would be.
    loader.dataset.cache_gb = loader.dataset.get('cache_gb', 0) * len(rows) / len(videos)
    return len(videos)


def _decoding_seconds(dataset: VideoClips) -> float:
    """For one video, without workers."""
    rows = np.random.default_rng(0).permutation(len(dataset))[:_CLIPS_TO_DECODE].tolist()
    times = []
    for row in rows:
        began = _now()
        dataset[(row, 0) if hasattr(dataset, 'clips') else row]
        times.append(_now() - began)
    return mean(times)


def _clustering_seconds(runner: Runner, count: int, ranks: int) -> float:
    """The search grows with the square of the videos, and the ranks share it."""
    rows = runner.model.bank.rows['joint']
    points = torch.randn(min(count, _POINTS_TO_CLUSTER), rows.shape[1], device=rows.device)
    began = _now()
    finch(points)
    return (_now() - began) * (count / len(points)) ** 2 / ranks


def _space(
    trial: _StepTimer, count: int, scale: float, workers: int, files: tuple[int, int], folder: Path
) -> list[str]:
    """`scale` is the real batch over the one tried, and `files` the checkpoints kept and epochs."""
    runner, (kept, epochs) = trial.runner, files
    bank = getattr(runner.model, 'bank', None)
    banked = count * sum(4 * rows.shape[1] for rows in bank.rows.values()) if bank else 0
    state = [*runner.model.state_dict().values(), *_tensors(runner.optim_wrapper.state_dict())]
    checkpoint = sum(tensor.nbytes for tensor in state) + banked
    clusters = 30 * count * epochs if bank else 0
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == 'darwin' else 1024
    )
    memory = f'{_size(peak)} of RAM in this trial'
    if torch.cuda.is_available():
        memory += f', {_size(torch.cuda.max_memory_allocated())} on the GPU'
    # Each worker keeps two batches ready, and fills a third.
    shared = 3 * workers * scale * sum(tensor.nbytes for tensor in _tensors(trial.batch))
    return [
        f'Memory: {memory}' + (f', and {_size(banked)} more for the whole bank.' if bank else '.'),
        f'Shared memory: {_size(shared)} for {workers} workers; {_free(Path("/dev/shm"), shared)}',
        f'Disk: {_size(kept * checkpoint + clusters)}, with {kept} checkpoints of '
        f'{_size(checkpoint)}; {_free(folder, kept * checkpoint + clusters)}',
    ]


def _tensors(value: object) -> list[torch.Tensor]:
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        return [tensor for item in items for tensor in _tensors(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _free(folder: Path, needed: float) -> str:
    existing = next(
        path for path in (folder.absolute(), *folder.absolute().parents) if path.exists()
    )
    free = shutil.disk_usage(existing).free
    return f'{folder} has {_size(free)} free' + (', WHICH IS TOO LITTLE.' if free < needed else '.')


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
