"""What would stop or slow a run on this machine, found before its first pass."""

import copy
import math
import os
import shutil
from pathlib import Path

import torch
from mmengine import Config
from mmengine.runner import Runner
from rich.filesize import decimal

from mmvi2clr.config.dataset_configs import clip_readers
from mmvi2clr.config.encoder_spec import EncoderSpec
from mmvi2clr.config.files import is_pretraining
from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.models.backbones import pool
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.machine import ranks_on_this_machine

SHARED_MEMORY = Path('/dev/shm')


def check_runner(runner: Runner) -> None:
    _check_batches(runner)
    _check_shared_memory(runner)
    _check_determinism(runner)


def _check_batches(runner: Runner) -> None:
    loader = runner.train_dataloader
    if len(loader) == 0:
        raise InputError(
            f'{len(loader.dataset)} videos are too few for {runner.world_size} × '
            f'{loader.batch_size} a batch. Use fewer ranks, or lower it with '
            '--cfg-options train_dataloader.batch_size=N.'
        )
    if is_pretraining(runner.cfg) and loader.batch_size < 2:
        raise InputError('train_dataloader.batch_size must be at least 2, for BatchNorm.')


def training_clip(cfg: Config) -> dict | None:
    """The options of the training clips, if our reader makes them."""
    return cfg.train_dataloader.dataset.get('clip') or next(iter(clip_readers(cfg)), None)


def shared_memory_needed(cfg: Config, batches: int) -> tuple[int, int]:
    """The least and the most bytes that this machine's workers hold in an epoch of `batches`."""
    loader = cfg.train_dataloader
    clip = training_clip(cfg) or {}
    pixels = clip.get('num_clips', 1) * clip.get('clip_len', 0) * clip.get('size', 0) ** 2
    batch_bytes = 3 * pixels * loader.get('batch_size', 1) * ranks_on_this_machine()
    # Each worker fills one batch at a time, and keeps some more ready.
    held = loader.num_workers * (1 + (loader.get('prefetch_factor') or 2))
    return batch_bytes * min(batches, loader.num_workers), batch_bytes * min(batches, held)


def _check_shared_memory(runner: Runner) -> None:
    """Workers hand their batches over in /dev/shm, and die of a bus error when it is full."""
    least, most = shared_memory_needed(runner.cfg, len(runner.train_dataloader))
    free = shutil.disk_usage(SHARED_MEMORY).free if SHARED_MEMORY.is_dir() else most
    if free >= most:
        return
    message = (
        f'{SHARED_MEMORY} has {decimal(free)} free, and loading needs up to {decimal(most)}. '
        f'Start the container with --shm-size={math.ceil(most / 1e9)}g or --ipc=host, give '
        'Kubernetes an emptyDir with medium: Memory there, or lower train_dataloader.num_workers.'
    )
    if free < least:
        raise InputError(message)
    runner.logger.warning(message)


def _check_determinism(runner: Runner) -> None:
    """Some gradients have no deterministic kernel, which the first step would reveal only after
    a pass over all videos. So copies of the backbones take a step now."""
    if not torch.are_deterministic_algorithms_enabled():
        return
    os.environ.setdefault('CUBLAS_WORKSPACE_CONFIG', ':4096:8')  # or cuBLAS refuses too
    model = unwrap(runner.model)
    for stream, name in (('video', 'backbone'), ('image', 'image_backbone')):
        backbone = getattr(model, name, None)
        if backbone is None or not any(weight.requires_grad for weight in backbone.parameters()):
            continue
        clip = EncoderSpec.from_config(runner.cfg, stream).clip
        if 'size' not in clip:
            continue
        frames = [clip['clip_len']] if stream == 'video' else []
        inputs = next(backbone.parameters()).new_ones(2, 3, *frames, clip['size'], clip['size'])
        try:
            with torch.random.fork_rng([inputs.device] if inputs.is_cuda else []):
                pool(copy.deepcopy(backbone)(inputs)).sum().backward()
        except RuntimeError as error:
            if 'deterministic' not in str(error):
                raise
            raise InputError(
                f'--deterministic: {type(backbone).__name__} cannot train that way on this device: '
                f'{str(error).split(",")[0]}. Leave the flag out; --seed still fixes what is drawn.'
            ) from error
