"""Completing a classifier's config from its checkpoint and its videos, under any launch script."""

import copy
import logging
import os
from typing import Any

from mmengine import Config, ConfigDict
from mmengine.registry import MODELS, RUNNERS
from mmengine.runner import CheckpointLoader, Runner

from mmvi2clr.checkpoint import KEY
from mmvi2clr.config_files import load_config
from mmvi2clr.downstream.encoder import (
    CLIP_SHAPE,
    Encoder,
    clip_readers,
    configured_encoder,
    stored_encoder,
    video_datasets,
)
from mmvi2clr.downstream.videos import read_labelled
from mmvi2clr.engine.runners import RESUME_SCHEME
from mmvi2clr.errors import InputError
from mmvi2clr.models.backbones import measure_width
from mmvi2clr.models.stored_config import inert
from mmvi2clr.models.weights import read_weights
from mmvi2clr.run_folder import latest_checkpoint

_WEIGHTS_SCHEME = 'mmvi2clr-weights://'


@RUNNERS.register_module()
class DownstreamRunner(Runner):
    """MMEngine's runner, but it fills in what the config leaves as None, and it opens `load_from`
    without running code from it. The config that it saves in the work directory is complete."""

    @classmethod
    def from_cfg(cls, cfg: Config) -> Runner:
        cfg = copy.deepcopy(cfg)
        if 'max_epochs' in (cfg.get('train_cfg') or {}):
            hooks = cfg.setdefault('default_hooks', ConfigDict())
            hooks.setdefault('sampler_seed', ConfigDict(type='EpochSeedHook'))
        if video_datasets(cfg):
            _complete(cfg)
        return super().from_cfg(cfg)

    @staticmethod
    def build_dataloader(*args: Any, **options: Any) -> Any:
        loader = Runner.build_dataloader(*args, **options)
        count, is_training = len(loader.sampler), getattr(loader.sampler, 'shuffle', False)
        batches = loader.batch_sampler
        # BatchNorm cannot train on one sample once a small backbone has pooled it to a point.
        if is_training and count > 1 and count % batches.batch_size == 1:
            batches.drop_last = True
        return loader

    def load_checkpoint(self, filename: str, *args: Any, **options: Any) -> dict[str, Any]:
        if not self.cfg.get('resume') and '://' not in str(filename):
            filename = f'{_WEIGHTS_SCHEME}{os.path.expanduser(filename)}'
        return super().load_checkpoint(filename, *args, **options)


@CheckpointLoader.register_scheme(prefixes=_WEIGHTS_SCHEME)
def load_from_plain_data(filename: str, map_location: Any = None) -> dict[str, Any]:
    return read_weights(filename.removeprefix(_WEIGHTS_SCHEME))


def _complete(cfg: Config) -> None:
    head = cfg.model.cls_head
    path = _starting_point(cfg)
    shapes = [reader.get(name) for reader in clip_readers(cfg) for name in CLIP_SHAPE]
    lacks_encoder = None in (cfg.model.backbone, head.in_channels, *shapes)
    checkpoint = read_weights(path) if path and (lacks_encoder or not head.num_classes) else {}
    if lacks_encoder:
        encoder = stored_encoder(checkpoint, 'video')
        _use_encoder(cfg, encoder or _default_encoder(cfg, path), path or cfg.default_encoder)
    _warn_of_other_shapes(cfg)
    if head.num_classes is None:
        cfg.classes, head.num_classes = _find_classes(cfg, checkpoint)
    if cfg.get('val_dataloader') and not cfg.val_dataloader.dataset.ann_file:
        cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
    for dataset in video_datasets(cfg):
        dataset.update(classes=cfg.get('classes'), num_classes=head.num_classes)


def _warn_of_other_shapes(cfg: Config) -> None:
    shapes = [{name: reader[name] for name in CLIP_SHAPE} for reader in clip_readers(cfg)]
    if other := next((shape for shape in shapes if shape != shapes[0]), None):
        logging.getLogger('mmvi2clr').warning(
            f'Training reads clips of {shapes[0]}, but scoring reads {other}.'
        )


def _starting_point(cfg: Config) -> str | None:
    """The local file that the runner will load."""
    path = cfg.get('load_from') or (cfg.get('resume') and latest_checkpoint(cfg.work_dir)) or ''
    path = os.path.expanduser(str(path).removeprefix(RESUME_SCHEME))
    return path if path and '://' not in path else None


def _default_encoder(cfg: Config, loaded: str | None) -> Encoder:
    source = cfg.get('default_encoder')
    if source and source.endswith('.pth'):
        loaded, encoder = source, stored_encoder(read_weights(source), 'video')
    else:
        encoder = configured_encoder(load_config(source), 'video') if source else None
    if encoder:
        return encoder
    if loaded:
        raise InputError(
            f'{loaded}: does not say which backbone it holds. Name a pretraining config that has '
            'the same one with --cfg-options default_encoder=CONFIG.'
        )
    raise InputError(
        f'{cfg.filename} takes its backbone from a checkpoint. '
        'Give one with --cfg-options load_from=CKPT.'
    )


def _use_encoder(cfg: Config, encoder: Encoder, origin: str) -> None:
    if set(encoder.clip) != set(CLIP_SHAPE):
        raise InputError(f'{origin}: holds no video encoder. Give a file from `export --video`.')
    model, clip = cfg.model, encoder.clip
    if model.backbone is None:
        model.backbone = inert(encoder.backbone, origin)
        model.data_preprocessor.update(mean=encoder.mean, std=encoder.std)
    readers = clip_readers(cfg)
    # Scoring follows training, unless it is given a shape of its own.
    clip = {name: (readers and readers[0].get(name)) or value for name, value in clip.items()}
    for reader in readers:
        reader.update({name: value for name, value in clip.items() if reader.get(name) is None})
    if model.cls_head.in_channels is None:
        backbone = MODELS.build({'_scope_': 'mmaction', **model.backbone})
        shape = (clip['clip_len'], clip['size'], clip['size'])
        model.cls_head.in_channels = measure_width(backbone, shape, 'cls_head.in_channels')


def _find_classes(cfg: Config, checkpoint: dict[str, Any]) -> tuple[list[str] | None, int]:
    """Their names, if they have any, and their number: from the training videos or, where there
    are none, from the classifier that is to be tested."""
    train = cfg.train_dataloader.dataset
    stored = checkpoint.get(KEY, {}).get('config', {})
    if not train.ann_file and 'cls_head' in stored.get('model', {}):
        return stored.get('classes'), stored['model']['cls_head']['num_classes']
    videos, labels = read_labelled(train.ann_file, train.get('data_prefix'), cfg.get('classes'))
    if labels.min() == labels.max():
        raise InputError(f'{train.ann_file}: all its videos have one class. Give two or more.')
    return videos.classes, len(videos.classes) if videos.classes else int(labels.max()) + 1
