"""Pointing a config's data sets at the user's videos."""

import copy
import os
from collections.abc import Mapping
from typing import Any

from mmengine import Config, ConfigDict

from mmvi2clr.config.files import inner_datasets, is_pretraining
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

_VALIDATION_CLIPS = 4


def use_videos(
    cfg: Config, videos: VideosLike | None, val_videos: VideosLike | None = None
) -> None:
    """Makes `cfg` train on `videos` and validate on `val_videos`. None keeps the config's own."""
    if is_pretraining(cfg):
        _use_for_pretraining(cfg, videos, val_videos)
    else:
        _use_for_classifier(cfg, videos, val_videos)


def point_loader_at(cfg: Config, part: str, videos: VideosLike | None) -> None:
    """Sets the videos of the 'train', 'val' or 'test' loader, if the config has that one."""
    if videos is not None and cfg.get(f'{part}_dataloader'):
        _dataset_of(cfg, part).update(_with_absolute_paths(Videos.of(videos)).dataset_options())


def set_video_options(cfg: Config, part: str, options: Mapping[str, Any]) -> None:
    """Changes how a loader's videos are read. `options` are fields of `Videos`, such as `root`."""
    options = {name: value for name, value in options.items() if value is not None}
    if not (options and cfg.get(f'{part}_dataloader')):
        return
    if 'root' in options:
        options['data_prefix'] = {'video': os.path.abspath(options.pop('root'))}
    _dataset_of(cfg, part).update(options)


def drop_validation(cfg: Config) -> None:
    cfg.update(val_cfg=None, val_dataloader=None, val_evaluator=None)


def _use_for_pretraining(
    cfg: Config, videos: VideosLike | None, val_videos: VideosLike | None
) -> None:
    training = cfg.train_dataloader.dataset
    gallery = (cfg.get('val_dataloader') or {}).get('dataset', {}).get('gallery_file')
    searches_training_videos = gallery is not None and gallery == training.get('ann_file')
    point_loader_at(cfg, 'train', videos)
    if not inner_datasets(training)[0].get('ann_file'):
        raise InputError(f'{cfg.filename} names no videos. Give a folder or a list with --videos.')
    if val_videos is not None and not cfg.get('val_dataloader'):
        _add_retrieval(cfg)
    point_loader_at(cfg, 'val', val_videos)
    if val_videos is not None or searches_training_videos:
        cfg.val_dataloader.dataset.gallery_file = training.get('ann_file')
        cfg.val_dataloader.dataset.gallery_prefix = training.get('data_prefix')
        if 'select' in training:
            cfg.val_dataloader.dataset.gallery_select = training.select


def _use_for_classifier(
    cfg: Config, videos: VideosLike | None, val_videos: VideosLike | None
) -> None:
    if val_videos is not None and not cfg.get('val_dataloader'):
        cfg.val_dataloader = copy.deepcopy(cfg.test_dataloader)
        cfg.val_evaluator = cfg.test_evaluator
        cfg.val_cfg = {'type': 'ValLoop'}
    point_loader_at(cfg, 'train', videos)
    point_loader_at(cfg, 'val', val_videos)
    point_loader_at(cfg, 'test', val_videos)
    if videos is None:
        return
    # Other videos have other classes, so the config's own validation and test no longer apply.
    cfg.model.cls_head.num_classes = None
    if val_videos is None:
        drop_validation(cfg)
        inner_datasets(cfg.test_dataloader.dataset)[0].ann_file = None


def _add_retrieval(cfg: Config) -> None:
    """Gives a pretraining config a validation by retrieval, on clips like those of training."""
    training = cfg.train_dataloader
    dataset = copy.deepcopy(training.dataset)
    dataset.pop('dataset', None)  # that of PipelineClips
    dataset.type = 'RetrievalClips'
    dataset.clip.num_clips = _VALIDATION_CLIPS
    cfg.val_dataloader = {
        'batch_size': max(1, training.batch_size // _VALIDATION_CLIPS),
        'sampler': {'type': 'DefaultSampler', 'shuffle': False},
        'collate_fn': {'type': 'default_collate'},
        'dataset': dataset,
    }
    if 'num_workers' in training:
        cfg.val_dataloader.num_workers = training.num_workers
    cfg.val_cfg = {'type': 'ValLoop'}
    cfg.val_evaluator = cfg.get('val_evaluator') or {'type': 'EncoderRetrieval'}


def _dataset_of(cfg: Config, part: str) -> ConfigDict:
    """The loader's one data set, which must be of a kind that reads `Videos`."""
    outer = cfg[f'{part}_dataloader'].dataset
    dataset, *others = inner_datasets(outer)
    is_ours = dataset is outer if is_pretraining(cfg) else dataset.type == 'LabelledVideos'
    if others or not is_ours:
        raise InputError(
            f'{cfg.filename}: its {outer.type} takes no --videos or the like. '
            f'Set {part}_dataloader.dataset with --cfg-options.'
        )
    return dataset


def _with_absolute_paths(videos: Videos) -> Videos:
    """The same videos from any folder, since the files that a run writes are read elsewhere."""
    root = videos.root and _absolute(videos.root)
    if isinstance(videos.paths, str):
        if not os.path.exists(Segment.at(_absolute(videos.paths)).path):
            raise InputError(
                f'{videos.paths} is not a file or folder; give a list or a folder of videos'
            )
        return videos.replace(paths=_absolute(videos.paths), root=root)
    paths: list[Any] = []
    for path, label in videos.named_paths():
        is_under_root = root and os.path.exists(os.path.join(root, path))
        if not root or (os.path.exists(path) and not is_under_root):
            path = _absolute(path)
        paths.append(path if label is None else (path, label))
    return videos.replace(paths=paths, root=root)


def _absolute(path: str | os.PathLike[str]) -> str:
    return os.path.abspath(os.path.expanduser(path))
