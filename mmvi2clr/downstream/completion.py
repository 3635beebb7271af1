"""Filling in what a classifier's config leaves open, from its checkpoint and its videos."""

import logging
import os
from dataclasses import fields
from typing import Any

from mmengine import Config, ConfigDict
from mmengine.registry import MODELS

from mmvi2clr.config.check import check_config
from mmvi2clr.config.dataset_configs import clip_readers, video_datasets
from mmvi2clr.config.encoder_spec import CLIP_SHAPE, EncoderSpec
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.downstream.classes import fill_in_classes
from mmvi2clr.downstream.two_streams import frozen_config
from mmvi2clr.engine.run.checkpoints import RESUME_SCHEME
from mmvi2clr.engine.run.video_config import drop_validation
from mmvi2clr.models.backbones import measure_width
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.models.weights import read_spec, read_weights
from mmvi2clr.utils.checkpoint import KEY
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.work_dir import latest_checkpoint

START_FROM = (
    'Give one with --cfg-options load_from=RUN. To start from random weights, name a pretraining '
    'config instead, as in default_encoder=vi2clr_tiny.'
)

logger = logging.getLogger('mmvi2clr')


def complete_config(cfg: Config) -> None:
    """Sets the backbone, the clips' shape, the normalisation and the classes, where unset."""
    head = cfg.model.cls_head
    path = file_to_load(cfg)
    shapes = [reader.get(name) for reader in clip_readers(cfg) for name in CLIP_SHAPE]
    lacks_encoder = None in ((cfg.model.backbone or {}).get('type'), head.in_channels, *shapes)
    needs_checkpoint = lacks_encoder or not head.num_classes
    checkpoint = read_weights(path) if path and needs_checkpoint else {}
    if lacks_encoder:
        encoder = EncoderSpec.from_checkpoint(checkpoint, 'video') or _default_encoder(cfg, path)
        names_no_backbone = 'type' not in (cfg.model.backbone or {})
        _use_encoder(cfg, encoder, path or cfg.default_encoder)
        if names_no_backbone and cfg.get('two_streams'):
            if frozen := frozen_config(checkpoint):
                _keep_both_streams(cfg, safe_to_build(frozen, str(path)))
            elif 'encoder' in checkpoint.get(KEY, {}) and _has_plain_head(cfg.model):
                # Dropout would move features that the probe has centred.
                head.update(starts_as_probe=True, dropout_ratio=0.0)
                _lower_the_rate(cfg)
    _warn_of_other_shapes(cfg)
    _add_window_for_demo(cfg.get('test_pipeline'))

    fill_in_classes(cfg, checkpoint)
    if any(not dataset.ann_file for dataset in video_datasets(cfg, ['val'])):
        drop_validation(cfg)
    for dataset in video_datasets(cfg):
        dataset.update(classes=cfg.get('classes'), num_classes=cfg.model.cls_head.num_classes)


def file_to_load(cfg: Config) -> str | None:
    """The local file that the runner will load."""
    path = cfg.get('load_from')
    if not path and cfg.get('resume'):
        path = latest_checkpoint(cfg.work_dir)
    path = os.path.expanduser(str(path or '').removeprefix(RESUME_SCHEME))
    return path if path and '://' not in path else None


def _default_encoder(cfg: Config, loaded: str | None) -> EncoderSpec:
    source = cfg.get('default_encoder')
    if source and (encoder := read_spec(source)):
        return encoder
    if source or loaded:
        raise InputError(
            f'{source or loaded}: does not say which backbone it holds. Name a pretraining config '
            'that has the same one with --cfg-options default_encoder=CONFIG.'
        )
    raise InputError(f'{cfg.filename} takes its backbone from a checkpoint. {START_FROM}')


def _use_encoder(cfg: Config, encoder: EncoderSpec, origin: str) -> None:
    if encoder.stream != 'video':
        raise InputError(f'{origin}: holds no video encoder. Give a file from `export --video`.')
    model = cfg.model
    if 'type' not in (model.backbone or {}):
        model.backbone = {**safe_to_build(encoder.backbone, origin), **(model.backbone or {})}
        check_config(cfg)  # only now can the user's options for the backbone be checked
        model.data_preprocessor.update(mean=encoder.mean, std=encoder.std)

    # Scoring follows training, unless it is given a shape of its own.
    readers = clip_readers(cfg)
    training = readers[0] if readers else {}
    given = {name: training.get(name) for name in (*encoder.clip, 'decoder')}
    clip = {'decoder': encoder.decoder, **encoder.clip_with(given)}
    for reader in readers:
        reader.update({name: value for name, value in clip.items() if reader.get(name) is None})
    if model.cls_head.in_channels is None:
        backbone = MODELS.build({'_scope_': 'mmaction', **model.backbone})
        shape = (clip['clip_len'], clip['size'], clip['size'])
        model.cls_head.in_channels = measure_width(backbone, shape)


def _keep_both_streams(cfg: Config, frozen: dict[str, Any]) -> None:
    """Turns the recogniser into one that also has the run's image encoder."""
    model = cfg.model
    if not _has_plain_head(model):
        logger.warning(
            'This config has its own recogniser, head, neck or blending, so the image encoder is '
            'left out. `mmvi2clr fit` uses both encoders, and is often more accurate.'
        )
        return
    test_readers = clip_readers({'test_dataloader': cfg.get('test_dataloader')})
    scoring = (test_readers or clip_readers(cfg))[0]
    clip = {each.name: scoring[each.name] for each in fields(ClipSpec) if each.name in scoring}
    model.update(type='TwoStreamRecognizer', frozen=frozen, clip={'num_clips': 1, **clip})
    model.cls_head.type = 'TwoStreamHead'
    _lower_the_rate(cfg)


def _has_plain_head(model: ConfigDict) -> bool:
    is_ours = model.type == 'Recognizer3D' and model.cls_head.type == 'PooledHead'
    return is_ours and not model.get('neck') and not model.data_preprocessor.get('blending')


def _lower_the_rate(cfg: Config) -> None:
    """The saved config then shows the rate that was used, and has no key that does nothing."""
    cfg.optim_wrapper.optimizer.lr *= cfg.two_streams.get('lr_mult', 1)
    cfg.pop('two_streams')


def _add_window_for_demo(pipeline: list | None) -> None:
    if pipeline and pipeline[0].type == 'ReadClips' and pipeline[-1].type != 'SampleFramesInDemo':
        frames = pipeline[0].clip_len * pipeline[0].frame_interval
        pipeline.append(ConfigDict(type='SampleFramesInDemo', clip_len=frames, num_clips=1))


def _warn_of_other_shapes(cfg: Config) -> None:
    shapes = [{name: reader[name] for name in CLIP_SHAPE} for reader in clip_readers(cfg)]
    others = [shape for shape in shapes if shape != shapes[0]]
    if others:
        logger.warning(f'Training reads clips of {shapes[0]}, but scoring reads {others[0]}.')
