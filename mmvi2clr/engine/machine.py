"""What would stop or slow a run on this machine, found before its first pass."""

import copy
import os
import shutil
from pathlib import Path
from typing import Any

import torch
from mmengine import dist

from mmvi2clr.downstream.encoder import clip_readers, configured_encoder
from mmvi2clr.engine.runners import unwrap
from mmvi2clr.errors import InputError
from mmvi2clr.models.backbones import pool

DEVICES = Path('/dev')
_BY_CHOICE = 'To run on the CPU by choice, set CUDA_VISIBLE_DEVICES to nothing.'


def require_usable_gpu() -> None:
    """torch calls a GPU that it cannot use absent, and everything would then run on the CPU."""
    is_chosen = os.environ.get('CUDA_VISIBLE_DEVICES') in ('', '-1')
    if is_chosen or not any(DEVICES.glob('nvidia[0-9]*')) or torch.cuda.is_available():
        return
    remedy = 'This torch has no CUDA: install a build that has, as pytorch.org shows.'
    if torch.version.cuda:
        try:
            torch.cuda.init()
            cause = 'it finds no device'
        except (RuntimeError, AssertionError) as error:
            cause = str(error).splitlines()[0]
        remedy = (
            f'torch says: {cause} It needs a driver for CUDA {torch.version.cuda}: update the '
            'driver, or install the torch for the CUDA version that `nvidia-smi` shows.'
        )
    raise InputError(f'This machine has an NVIDIA GPU that torch cannot use. {remedy} {_BY_CHOICE}')


def check_shared_memory(runner: Any) -> None:
    """Workers hand their batches over in /dev/shm, and die of a bus error when it is full."""
    loader, folder = runner.train_dataloader, DEVICES / 'shm'
    clip = runner.cfg.train_dataloader.dataset.get('clip')
    clip = clip or next(iter(clip_readers(runner.cfg)), None)
    if not (loader.num_workers and clip and folder.is_dir()):
        return
    ranks = int(
        os.environ.get('LOCAL_WORLD_SIZE')
        or min(dist.get_world_size(), torch.cuda.device_count() or 1)
    )
    pixels = clip.get('num_clips', 1) * clip['clip_len'] * clip['size'] ** 2
    each = 3 * pixels * loader.batch_sampler.batch_size * ranks
    # Each worker fills one batch at a time, and keeps some more ready.
    least, most = (
        each * min(len(loader), loader.num_workers * n) for n in (1, loader.prefetch_factor + 1)
    )
    if (free := shutil.disk_usage(folder).free) < most:
        message = (
            f'{folder} has {free / 1e9:.2f} GB free, and loading needs up to {most / 1e9:.2f} GB. '
            f'Start the container with --shm-size={-(-most // 10**9)}g or --ipc=host, give '
            'Kubernetes an emptyDir with medium: Memory there, or lower '
            'train_dataloader.num_workers.'
        )
        if free < least:
            raise InputError(message)
        runner.logger.warning(message)


def check_determinism(runner: Any) -> None:
    """Some gradients have no deterministic kernel, which the first step would reveal only after
    a pass over all videos. So copies of the backbones take a step now."""
    if not torch.are_deterministic_algorithms_enabled():
        return
    os.environ.setdefault('CUBLAS_WORKSPACE_CONFIG', ':4096:8')  # or cuBLAS refuses too
    model = unwrap(runner.model)
    for stream, name in (('video', 'backbone'), ('image', 'image_backbone')):
        backbone: Any = getattr(model, name, None)
        weights = [each for each in backbone.parameters() if each.requires_grad] if backbone else []
        clip = configured_encoder(runner.cfg, stream).clip if weights else {}
        if 'size' not in clip:
            continue
        frames = [clip['clip_len']] if stream == 'video' else []
        inputs = weights[0].new_ones(2, 3, *frames, clip['size'], clip['size'])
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
