"""Completing a classifier's config from its checkpoint and its videos, under any launch script."""

import copy
import logging
import os
from typing import Any

from mmengine import Config, ConfigDict
from mmengine.evaluator import Evaluator
from mmengine.model import BaseModel
from mmengine.registry import MODELS, RUNNERS
from mmengine.runner import CheckpointLoader, Runner
from torch.utils.data import DataLoader

from mmvi2clr.config.check import check_config
from mmvi2clr.config.files import load_config
from mmvi2clr.downstream.classes import settle_classes
from mmvi2clr.downstream.scoring import MissCounting
from mmvi2clr.engine.options import drop_validation
from mmvi2clr.engine.runners import RESUME_SCHEME
from mmvi2clr.models.backbones import measure_width
from mmvi2clr.models.encoders import (
    CLIP_SHAPE,
    Encoder,
    clip_readers,
    configured_encoder,
    stored_encoder,
    video_datasets,
)
from mmvi2clr.models.hub import is_published
from mmvi2clr.models.public import read_encoder
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.utils.compat import keep_scores_in_fp32
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.work_dir import latest_checkpoint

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
            hooks.setdefault('buffers', ConfigDict(type='SharedBuffersHook'))
        cfg.setdefault('default_hooks', ConfigDict()).setdefault(
            'lockstep', {'type': 'LockstepHook'}
        )
        if video_datasets(cfg):
            _complete(cfg)
        return super().from_cfg(cfg)

    @staticmethod
    def build_dataloader(*args: Any, **options: Any) -> DataLoader:
        loader = Runner.build_dataloader(*args, **options)
        count, is_training = len(loader.sampler), getattr(loader.sampler, 'shuffle', False)
        batches = loader.batch_sampler
        # BatchNorm cannot train on one sample once a small backbone has pooled it to a point.
        if is_training and count > 1 and count % batches.batch_size == 1:
            batches.drop_last = True
        return loader

    def build_model(self, model: dict) -> BaseModel:
        model = super().build_model(model)
        model.train()  # OpenMMLab freezes `frozen_stages` here, which must come before DDP.
        if hasattr(model, 'cls_head'):
            keep_scores_in_fp32(model.cls_head)
        return model

    def build_evaluator(self, evaluator: dict | list) -> Evaluator:
        built = super().build_evaluator(evaluator)
        return MissCounting(built.metrics) if type(built) is Evaluator else built

    def load_checkpoint(self, filename: str, *args: Any, **options: Any) -> dict[str, Any]:
        if not self.cfg.get('resume') and '://' not in str(filename):
            filename = f'{_WEIGHTS_SCHEME}{os.path.expanduser(filename)}'
        return super().load_checkpoint(filename, *args, **options)


@CheckpointLoader.register_scheme(prefixes=_WEIGHTS_SCHEME)
def load_from_plain_data(filename: str, map_location: str | None = None) -> dict[str, Any]:
    return read_encoder(filename.removeprefix(_WEIGHTS_SCHEME))


def _complete(cfg: Config) -> None:
    head, path = cfg.model.cls_head, _starting_point(cfg)
    shapes = [reader.get(name) for reader in clip_readers(cfg) for name in CLIP_SHAPE]
    lacks_encoder = None in ((cfg.model.backbone or {}).get('type'), head.in_channels, *shapes)
    checkpoint = read_encoder(path) if path and (lacks_encoder or not head.num_classes) else {}
    if lacks_encoder:
        encoder = stored_encoder(checkpoint, 'video')
        _use_encoder(cfg, encoder or _default_encoder(cfg, path), path or cfg.default_encoder)
    _warn_of_other_shapes(cfg)
    settle_classes(cfg, checkpoint)
    if any(not dataset.ann_file for dataset in video_datasets(cfg, ['val'])):
        drop_validation(cfg)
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
    if source and (source.endswith('.pth') or is_published(source)):
        loaded, encoder = source, stored_encoder(read_encoder(source), 'video')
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
    if not set(encoder.clip) >= set(CLIP_SHAPE):
        raise InputError(f'{origin}: holds no video encoder. Give a file from `export --video`.')
    model, clip = cfg.model, encoder.clip
    if 'type' not in (model.backbone or {}):
        model.backbone = {**safe_to_build(encoder.backbone, origin), **(model.backbone or {})}
        check_config(cfg)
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
