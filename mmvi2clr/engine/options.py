"""Applying command-line options to a config, and fitting it to the machine."""

import copy
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from mmengine import Config

from mmvi2clr.compat import CPU_MODEL_WRAPPER, cpu_model_wrapper
from mmvi2clr.engine.runners import unwrapped
from mmvi2clr.errors import InputError

MACHINE_KEYS = ('optim_wrapper', 'sync_bn', 'model_wrapper_cfg')
_VALIDATION_CLIPS = 4


def is_pretraining(cfg: Config) -> bool:
    return 'image_backbone' in cfg.model


def use_videos(
    cfg: Config,
    videos: str | None,
    val_videos: str | None,
    root: str | None,
    val_root: str | None = None,
) -> None:
    """Points a config at the user's videos. Pretraining gets validation if it had none."""
    if not is_pretraining(cfg):
        return _use_labelled_videos(cfg, videos, val_videos, root, val_root or root)
    train = cfg.train_dataloader.dataset
    if videos:
        point_at(train, videos, root)
    elif root:
        train.data_prefix = {'video': os.path.abspath(root)}
    if not train.get('ann_file'):
        raise InputError(f'{cfg.filename} names no videos. Give a folder or a list with --videos.')
    if val_videos:
        if not cfg.get('val_dataloader'):
            _add_validation(cfg)
        validation = cfg.val_dataloader.dataset
        point_at(validation, val_videos, val_root or root)
        validation.gallery_file = train.ann_file
        validation.gallery_prefix = train.get('data_prefix')


def use_list_options(
    cfg: Config, options: dict[str, Any], parts: Sequence[str] = ('train', 'val', 'test')
) -> None:
    """Gives each of the config's data sets these fields of `ListOptions`."""
    for part in parts if options else ():
        if loader := cfg.get(f'{part}_dataloader'):
            _our_dataset(cfg, part, loader).update(options)


def _our_dataset(cfg: Config, part: str, loader: Any) -> Any:
    dataset, *others = unwrapped(loader.dataset)
    if others or not (is_pretraining(cfg) or dataset.type == 'LabelledVideos'):
        raise InputError(
            f'{cfg.filename}: its {loader.dataset.type} takes no --videos or the like. '
            f'Set {part}_dataloader.dataset with --cfg-options.'
        )
    return dataset


def use_groups(cfg: Config, groups: str) -> None:
    """Gives the videos of a pretraining config their sources, by a pattern in their names."""
    if not is_pretraining(cfg):
        raise InputError(f'{cfg.filename}: --groups is for pretraining only.')
    for loader in filter(None, (cfg.train_dataloader, cfg.get('val_dataloader'))):
        loader.dataset.groups = groups


def _use_labelled_videos(
    cfg: Config, videos: str | None, val_videos: str | None, root: str | None, val_root: str | None
) -> None:
    if val_videos and not cfg.get('val_dataloader'):
        cfg.val_dataloader = copy.deepcopy(cfg.test_dataloader)
        cfg.val_cfg, cfg.val_evaluator = {'type': 'ValLoop'}, cfg.test_evaluator
    _point_loader_at(cfg, 'train', videos, root)
    for part in ('val', 'test'):
        _point_loader_at(cfg, part, val_videos, val_root)
    if videos:
        # Other videos have other classes, and what the config would validate on has not.
        cfg.model.cls_head.num_classes = None
        if not val_videos:
            cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
            unwrapped(cfg.test_dataloader.dataset)[0].ann_file = None


def use_test_videos(cfg: Config, videos: str | None, root: str | None) -> None:
    _point_loader_at(cfg, 'test', videos, root)


def _point_loader_at(cfg: Config, part: str, source: str | None, root: str | None) -> None:
    loader = cfg.get(f'{part}_dataloader')
    if not loader or not (source or root):
        return
    dataset = _our_dataset(cfg, part, loader)
    if source:
        point_at(dataset, source, root)
    elif root:
        dataset.data_prefix = {'video': os.path.abspath(root)}


def point_at(dataset: Any, source: str, root: str | None) -> None:
    """Paths are made absolute, since the files that a run writes are read from elsewhere."""
    dataset.ann_file = os.path.abspath(source)
    dataset.data_prefix = {
        'video': os.path.abspath(root) if root and not Path(source).is_dir() else ''
    }


def _add_validation(cfg: Config) -> None:
    train = cfg.train_dataloader
    dataset = copy.deepcopy(train.dataset)
    dataset.type = 'RetrievalClips'
    dataset.clip.num_clips = _VALIDATION_CLIPS
    cfg.val_dataloader = {
        'batch_size': max(1, train.batch_size // _VALIDATION_CLIPS),
        'num_workers': train.get('num_workers', 0),
        'sampler': {'type': 'DefaultSampler', 'shuffle': False},
        'collate_fn': {'type': 'default_collate'},
        'dataset': dataset,
    }
    cfg.val_cfg = {'type': 'ValLoop'}
    cfg.val_evaluator = cfg.get('val_evaluator') or {'type': 'EncoderRetrieval'}


def use_mixed_precision(cfg: Config) -> None:
    """bf16, which needs no loss scaling and so no synchronisation, unless the config chose."""
    wrapper = cfg.optim_wrapper
    if wrapper.get('type', 'OptimWrapper') == 'OptimWrapper':
        wrapper.update(type='AmpOptimWrapper', dtype='bfloat16', loss_scale={'enabled': False})


def fit_to_machine(cfg: Config) -> dict[str, Any]:
    """Takes out what this machine cannot do, so that one config runs on a laptop and a cluster.

    Returns the `MACHINE_KEYS` as they were.
    """
    on_gpu = torch.cuda.is_available()
    if (cfg.get('model_wrapper_cfg') or {}).get('type') == CPU_MODEL_WRAPPER:
        cfg.model_wrapper_cfg = None  # release 1 recorded it
    portable = {key: copy.deepcopy(cfg.get(key)) for key in MACHINE_KEYS}
    for name in ('train_dataloader', 'val_dataloader', 'test_dataloader'):
        loader = cfg.get(name) or {}
        if not loader.get('num_workers'):
            loader.pop('persistent_workers', None)
            loader.pop('prefetch_factor', None)
        if not on_gpu:
            loader.pop('pin_memory', None)
    _fit_precision(cfg.get('optim_wrapper') or {}, on_gpu)
    if is_pretraining(cfg) and cfg.get('sync_bn') and cfg.launcher != 'none' and _compiles(cfg):
        logging.getLogger('mmvi2clr').warning(
            'Every synchronised BatchNorm layer breaks the compiled graph, so compiling gains '
            'little. Choose one: --cfg-options sync_bn=None, or compile=False.'
        )
    if not on_gpu and cfg.launcher != 'none':
        cfg.sync_bn = None  # torch has it for GPUs only
        cfg.model_wrapper_cfg = {
            'type': cpu_model_wrapper(),
            'find_unused_parameters': cfg.get('find_unused_parameters', False),
        }
    if is_pretraining(cfg) and cfg.get('compile') not in (None, False):
        # MMEngine would compile the whole step, and recompile it for every number of clusters.
        cfg.model.compile_backbones = cfg.compile
        cfg.compile = False
    return portable


def _compiles(cfg: Config) -> bool:
    return any(
        each not in (None, False)
        for each in (cfg.get('compile'), cfg.model.get('compile_backbones'))
    )


def _fit_precision(wrapper: Any, on_gpu: bool) -> None:
    if wrapper.get('type') != 'AmpOptimWrapper':
        return
    log = logging.getLogger('mmvi2clr')
    if not on_gpu:
        log.warning('Mixed precision needs a GPU, so this run uses fp32.')
        wrapper.pop('dtype', None)
        wrapper.pop('loss_scale', None)
        wrapper['type'] = 'OptimWrapper'
    elif wrapper.get('dtype') == 'bfloat16' and not torch.cuda.is_bf16_supported(False):
        log.warning('This GPU has no bf16, so this run uses fp16 with loss scaling.')
        wrapper.update(dtype='float16', loss_scale='dynamic')
