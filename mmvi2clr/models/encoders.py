"""What must be known of an encoder, besides its weights, to use it."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mmengine import ConfigDict

from mmvi2clr.config.files import inner_datasets, is_pretraining
from mmvi2clr.datasets.clip_plans import Stills
from mmvi2clr.models.preprocessor import ClipPreprocessor
from mmvi2clr.utils.checkpoint import KEY

SCOPES = {'video': 'mmaction', 'image': 'mmpretrain'}
CLIP_SHAPE = ('clip_len', 'frame_interval', 'size')
CLIP_KEYS = (*CLIP_SHAPE, 'fps')


@dataclass(frozen=True)
class Encoder:
    """`mean` and `std` are for RGB from 0 to 255. `clip` holds those of `CLIP_KEYS` that apply."""

    backbone: dict[str, Any]
    clip: dict[str, Any]
    mean: list[float]
    std: list[float]


def stored_encoder(checkpoint: Mapping[str, Any], stream: str) -> Encoder | None:
    """The encoder of an export or a checkpoint of ours. Other files do not say."""
    ours = checkpoint.get(KEY, {})
    if 'encoder' in ours:
        return Encoder(**ours['encoder'])
    return configured_encoder(ours['config'], stream) if 'config' in ours else None


def configured_encoder(config: Mapping[str, Any], stream: str) -> Encoder:
    """The encoder of a pretraining config, or of a classifier's."""
    model = ConfigDict(config['model']).to_dict()
    if is_pretraining(config):
        backbone = model['backbone' if stream == 'video' else 'image_backbone']
        clip = config['train_dataloader']['dataset']['clip']
        defaults = inspect.signature(ClipPreprocessor).parameters
        norm = {name: defaults[name].default for name in ('mean', 'std')}
    else:
        backbone = model['backbone']
        clip = next(iter(clip_readers(config)), {})
        norm = {'mean': (0, 0, 0), 'std': (1, 1, 1)}
    norm |= model.get('data_preprocessor') or config.get('data_preprocessor') or {}
    if stream == 'image' and is_pretraining(config):
        norm |= {
            name: norm[f'image_{name}'] for name in ('mean', 'std') if norm.get(f'image_{name}')
        }
        stills = Stills(**model['stills']) if model.get('stills') else None
        clip = {'size': stills.size if stills else clip.get('image_size') or clip['size']}
    shape = CLIP_KEYS if stream == 'video' else ('size',)
    return Encoder(
        backbone,
        {name: clip[name] for name in shape if clip.get(name)},
        list(norm['mean']),
        list(norm['std']),
    )


def video_datasets(
    config: Mapping[str, Any], parts: Sequence[str] = ('train', 'val', 'test')
) -> list[ConfigDict]:
    loaders = filter(None, (config.get(f'{part}_dataloader') for part in parts))
    datasets = (each for loader in loaders for each in inner_datasets(loader['dataset']))
    return [dataset for dataset in datasets if dataset.get('type') == 'LabelledVideos']


def clip_readers(config: Mapping[str, Any]) -> list[ConfigDict]:
    """Every `ReadClips` step of a classifier's config, that of training first."""
    pipelines = [dataset['pipeline'] for dataset in video_datasets(config)]
    steps = [step for each in (*pipelines, config.get('test_pipeline', ())) for step in each]
    return [step for step in steps if step['type'] == 'ReadClips']
