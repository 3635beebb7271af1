"""What the config of an MMAction2 recogniser says of its backbone, clips and normalisation."""

from collections.abc import Mapping
from typing import Any

from mmvi2clr.config.encoder_spec import FPS, EncoderSpec
from mmvi2clr.config.files import inner_datasets
from mmvi2clr.utils.checkpoint import as_plain_data
from mmvi2clr.utils.errors import InputError

_RECOGNIZERS = ('Recognizer2D', 'Recognizer3D', 'RecognizerOmni')
_LOADING_OPTIONS = ('init_cfg', 'video_weights', 'image_weights', 'teacher_config')
_TRAINING_OPTIONS = ('compile_backbones', 'frozen_share')
# These say how the backbone is fine-tuned. From random weights, they would keep it from learning.
_FREEZING_OPTIONS = ('frozen_stages', 'norm_eval', 'bn_frozen', 'partial_bn')


def is_recognizer(config: Mapping[str, Any]) -> bool:
    return (config.get('model') or {}).get('type') in _RECOGNIZERS


def recognizer_spec(config: Mapping[str, Any], origin: object) -> EncoderSpec:
    """The recogniser less its head. It opens none of the weights that the config names."""
    model = as_plain_data(config.get('model') or {})
    norm = {'mean': (0, 0, 0), 'std': (1, 1, 1), **(model.get('data_preprocessor') or {})}
    if not (is_recognizer(config) and model.get('backbone') and len(norm['mean']) == 3):
        raise InputError(f'{origin}: is not the config of an MMAction2 recogniser of RGB video.')
    backbone = without_weights(model['backbone'])
    backbone = {key: value for key, value in backbone.items() if key not in _FREEZING_OPTIONS}
    backbone['type'] = backbone['type'].replace('mmcls.', 'mmpretrain.')  # its later name
    if 'pretrained2d' in backbone:
        backbone['pretrained2d'] = False
    if backbone['type'] == 'UniFormerV2':
        backbone['clip_pretrained'] = False
    if model['type'] == 'Recognizer2D' or model.get('neck'):
        backbone = {'type': 'RecognizerBackbone', 'backbone': backbone, 'recognizer': model['type']}
    if model.get('neck'):  # less its classifier, which needs labels
        backbone['neck'] = {k: v for k, v in model['neck'].items() if k != 'aux_head_cfg'}
    return EncoderSpec(backbone, _clip(config, origin), list(norm['mean']), list(norm['std']))


def without_weights(value: Any) -> Any:
    """A config that opens no file when it is built, and does not prepare for training."""
    if isinstance(value, list | tuple):
        return type(value)(map(without_weights, value))
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if key in _LOADING_OPTIONS + _TRAINING_OPTIONS:
            continue
        if str(key).startswith(('pretrain', 'checkpoint')) and isinstance(item, str):
            item = None
        elif key in ('pretrained', 'clip_pretrained') and item:
            item = False
        kept[key] = without_weights(item)
    return kept


def _clip(config: Mapping[str, Any], origin: object) -> dict[str, Any]:
    """From the first pipeline that there is, since those for testing take more views."""
    loaders = filter(None, (config.get(f'{part}_dataloader') for part in ('train', 'val', 'test')))
    pipelines = [inner_datasets(loader['dataset'])[0].get('pipeline') for loader in loaders]
    clip: dict[str, Any] = {}
    for step in next(filter(None, [*pipelines, config.get('test_pipeline')]), ()):
        if 'clip_len' in step and 'clip_len' not in clip:
            clip |= _sampling(step)
        for key in ('size', 'input_size', 'crop_size', 'scale'):
            sides = [step[key]] if isinstance(step.get(key), int) else step.get(key) or []
            if len(set(sides)) == 1:  # the last square is what the network sees
                clip['size'] = sides[0]
    if not {'clip_len', 'size'} <= clip.keys():
        raise InputError(f'{origin}: has no pipeline of square clips. Name a config that has one.')
    return clip


def _sampling(step: Mapping[str, Any]) -> dict[str, Any]:
    """A 2D recogniser's frames are `num_clips` segments of one frame."""
    frames = step['clip_len'] if step['clip_len'] > 1 else step.get('num_clips', 1)
    clip = {'clip_len': frames, 'frame_interval': 1, 'fps': step.get('target_fps') or FPS}
    if step['type'] == 'DenseSampleFrames' and step['clip_len'] == 1:
        return clip | {'frame_interval': step.get('sample_range', 64) // frames}
    if step['type'].startswith('UniformSample') or step['clip_len'] == 1:
        return clip | {'spread': True}
    return clip | {'frame_interval': step.get('frame_interval', 1)}
