"""Filling in what a pretraining config leaves open, from an MMAction2 config or from weights."""

import logging
from dataclasses import replace

from mmengine import Config

from mmvi2clr.config.check import check_config
from mmvi2clr.config.encoder_spec import EncoderSpec
from mmvi2clr.config.files import is_pretraining, load_config
from mmvi2clr.config.recognizers import recognizer_spec
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.models.weights import read_spec
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.hub_names import is_published

_SAFE_RATE = 1e-4  # for Adam


def complete_pretraining(cfg: Config) -> None:
    """Sets the video encoder where the config names none, and tells the model its clips' shape."""
    try:
        if is_pretraining(cfg):
            _complete(cfg)
    except (AttributeError, TypeError):
        check_config(cfg)  # it names a key that is malformed
        raise


def _complete(cfg: Config) -> None:
    named = (cfg.model.get('backbone') or {}).get('type')
    if not named:
        _use_encoder(cfg, _source(cfg))
    elif cfg.get('recognizer'):
        raise InputError(
            f'{cfg.filename}: names a recognizer, and has its own backbone, {named}, with clips '
            'and a rate to suit. Use vi2clr_zoo, vi2clr_zoo_guided or vi2clr_continued instead.'
        )
    cfg.pop('recognizer', None)  # so the config that a run saves is complete
    clip = cfg.train_dataloader.dataset.get('clip') or {}
    if clip.get('clip_len') and clip.get('size'):
        cfg.model.clip_shape = (clip['clip_len'], clip['size'], clip['size'])


def _source(cfg: Config) -> EncoderSpec:
    weights = cfg.model.get('video_weights')
    if name := cfg.get('recognizer'):
        spec = recognizer_spec(load_config(name), name)
        if not weights:
            logging.getLogger('mmvi2clr').info(
                f'The backbone of {name} starts from random weights. model.video_weights names any.'
            )
        return spec
    if weights and (stored := read_spec(weights)) and stored.stream == 'video':
        return replace(stored, backbone=safe_to_build(stored.backbone, weights))
    raise InputError(
        f'{cfg.filename}: names no video encoder. Give --cfg-options model.video_weights=WEIGHTS '
        'and, for a checkpoint of MMAction2, also recognizer=CONFIG.'
    )


def _use_encoder(cfg: Config, spec: EncoderSpec) -> None:
    """What the config says of the backbone and of the clips holds over what `spec` says."""
    model = cfg.model
    options = model.get('backbone') or {}
    model.backbone = spec.backbone
    model.backbone.get('backbone', model.backbone).update(options)

    norm = model.data_preprocessor
    if model.get('image_weights') and not is_published(model.image_weights):
        for name in ('mean', 'std'):
            norm.setdefault(f'image_{name}', norm.get(name))
    norm.update(mean=spec.mean, std=spec.std)

    for loader in filter(None, (cfg.train_dataloader, cfg.get('val_dataloader'))):
        loader.dataset.clip = spec.clip_with(loader.dataset.clip)


def require_safe_rate(cfg: Config) -> None:
    """Refuses to train given weights at a rate for random ones, which wipes them in a few steps."""
    if not is_pretraining(cfg) or cfg.get('resume'):
        return
    model = cfg.model
    parts = ['backbone'] if _has_weights(model.backbone, model.get('video_weights')) else []
    if model.get('frozen_share') and not (parts or cfg.get('load_from')):
        raise InputError(f'{cfg.filename}: freezes random layers. Give model.video_weights.')
    optimizer = cfg.optim_wrapper.optimizer
    if 'Adam' not in str(optimizer.type) or optimizer.get('lr', 0) <= _SAFE_RATE:
        return
    paramwise = cfg.optim_wrapper.get('paramwise_cfg') or {}
    if 'backbone_lr_mult' in paramwise:
        parts = []
    is_frozen = model.get('freeze_image_backbone')
    if not is_frozen and _has_weights(model.image_backbone, model.get('image_weights')):
        parts.append('image_backbone')
    for part in parts:
        if not any(key in part or key.startswith(part) for key in paramwise.get('custom_keys', ())):
            raise InputError(
                f'{cfg.filename}: model.{part} starts from weights, and the rate of '
                f'{optimizer.lr:g} is for random ones. Use vi2clr_continued, or give the backbone '
                f'a rate of its own: --cfg-options optim_wrapper.paramwise_cfg.custom_keys.{part}.'
                f'lr_mult={_SAFE_RATE / optimizer.lr:.2g}'
            )


def _has_weights(backbone: dict, weights: str | None) -> bool:
    init_cfg = str(backbone.get('init_cfg'))
    return bool(weights or backbone.get('pretrained') or 'Pretrained' in init_cfg)
