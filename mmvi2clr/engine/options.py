"""Applying command-line options to a config, and fitting it to the machine."""

import copy
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from mmengine import Config, ConfigDict

from mmvi2clr.config.files import inner_datasets, is_pretraining
from mmvi2clr.utils.errors import InputError

_PARTS = ('train', 'val', 'test')
_VALIDATION_CLIPS = 4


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
    point_loader_at(cfg, 'train', videos, root)
    if not inner_datasets(train)[0].get('ann_file'):
        raise InputError(f'{cfg.filename} names no videos. Give a folder or a list with --videos.')
    if val_videos:
        if not cfg.get('val_dataloader'):
            _add_validation(cfg)
        validation = cfg.val_dataloader.dataset
        point_at(validation, val_videos, val_root or root)
        validation.gallery_file = train.get('ann_file')
        validation.gallery_prefix = train.get('data_prefix')


def use_list_options(cfg: Config, options: dict[str, Any], parts: Sequence[str] = _PARTS) -> None:
    """Gives each of the config's data sets these fields of `ListOptions`."""
    for part in parts if options else ():
        if loader := cfg.get(f'{part}_dataloader'):
            _our_dataset(cfg, part, loader).update(options)


def _our_dataset(cfg: Config, part: str, loader: ConfigDict) -> ConfigDict:
    dataset, *others = inner_datasets(loader.dataset)
    is_ours = dataset is loader.dataset if is_pretraining(cfg) else dataset.type == 'LabelledVideos'
    if others or not is_ours:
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
    point_loader_at(cfg, 'train', videos, root)
    for part in ('val', 'test'):
        point_loader_at(cfg, part, val_videos, val_root)
    if videos:
        # Other videos have other classes, and what the config would validate on has not.
        cfg.model.cls_head.num_classes = None
        if not val_videos:
            drop_validation(cfg)
            inner_datasets(cfg.test_dataloader.dataset)[0].ann_file = None


def drop_validation(cfg: Config) -> None:
    cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None


def point_loader_at(cfg: Config, part: str, collection: str | None, root: str | None) -> None:
    loader = cfg.get(f'{part}_dataloader')
    if not loader or not (collection or root):
        return
    dataset = _our_dataset(cfg, part, loader)
    if collection:
        point_at(dataset, collection, root)
    elif root:
        dataset.data_prefix = {'video': os.path.abspath(root)}


def point_at(dataset: ConfigDict, collection: str, root: str | None) -> None:
    """Paths are made absolute, since the files that a run writes are read from elsewhere."""
    dataset.ann_file = os.path.abspath(collection)
    dataset.data_prefix = {
        'video': os.path.abspath(root) if root and not Path(collection).is_dir() else ''
    }


def _add_validation(cfg: Config) -> None:
    train = cfg.train_dataloader
    dataset = copy.deepcopy(train.dataset)
    dataset.pop('dataset', None)  # that of PipelineClips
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


def fit_to_machine(cfg: Config) -> None:
    """Spares the user the options that only follow from others."""
    for loader in filter(None, (cfg.get(f'{part}_dataloader') for part in _PARTS)):
        if not loader.get('num_workers'):
            loader.pop('persistent_workers', None)
            loader.pop('prefetch_factor', None)
        elif loader.get('persistent_workers', False) is None:
            loader.persistent_workers = True
        if not torch.cuda.is_available():
            loader.pop('pin_memory', None)
    if is_pretraining(cfg) and cfg.get('compile') not in (None, False):
        # MMEngine would compile the whole step, and recompile it for every number of clusters.
        cfg.model.compile_backbones, cfg.compile = cfg.compile, False
    compiles = cfg.model.get('compile_backbones') not in (None, False)
    if compiles and cfg.get('sync_bn') and cfg.launcher != 'none':
        logging.getLogger('mmvi2clr').warning(
            'Every synchronised BatchNorm layer breaks the compiled graph, so compiling gains '
            'little. Choose one: --cfg-options sync_bn=None, or compile=False.'
        )
