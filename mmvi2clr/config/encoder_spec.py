"""What must be known of an encoder, besides its weights, to use it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from mmvi2clr.config.dataset_configs import clip_readers
from mmvi2clr.config.files import is_pretraining
from mmvi2clr.utils.checkpoint import KEY, as_plain_data

SCOPES = {'video': 'mmaction', 'image': 'mmpretrain'}
CLIP_SHAPE = ('clip_len', 'frame_interval', 'size')
IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)
FPS = 25
"""The rate at which the shipped configs and published encoders sample every video."""
STILLS = {'count': 3, 'size': 224}
"""What a frozen image encoder sees of a video, unless a config says otherwise."""

_FRAMES_BETWEEN_STILLS = 16
# Every other key of a data set's `clip`, or of a `ReadClips`, shapes the fixed views.
_OF_RANDOM_CLIPS = ('random', 'num_clips', 'area', 'aspect', 'share_keyframe')
_OF_THE_READER = ('type', 'decoder', 'cache_gb', 'timeout')


@dataclass(frozen=True)
class EncoderSpec:
    """One encoder's network, and the inputs that it expects.

    Args:
        backbone: The network's config.
        clip: For a video encoder `clip_len`, `frame_interval`, `size` and options such as `fps`.
            For an image encoder, `size` alone. A video model that teaches has those of its stills.
        mean: What is subtracted from RGB values that run from 0 to 255.
        std: What they are then divided by.
        decoder: 'decord' or 'pyav'.
        stills: How many frames of a video a frozen image encoder sees. None for other encoders.
        pooling: The config of the component that makes one feature of those frames.
    """

    backbone: dict[str, Any]
    clip: dict[str, Any]
    mean: list[float]
    std: list[float]
    decoder: str = 'pyav'
    stills: int | None = None
    pooling: dict[str, Any] | None = None

    @property
    def stream(self) -> str:
        return 'video' if 'clip_len' in self.clip and not self.stills else 'image'

    def clip_with(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Its clip, with the user's `options` where they are not None."""
        given = {name: value for name, value in options.items() if value is not None}
        own = dict(self.clip)
        if 'frame_interval' in given:
            own.pop('spread', None)  # or the interval would have no effect
        return own | given

    @classmethod
    def from_checkpoint(cls, checkpoint: Mapping[str, Any], stream: str) -> 'EncoderSpec | None':
        """The 'video' or 'image' encoder in what `read_weights` gave, or None for a file of
        another project, which does not say. An export gives the one encoder that it has."""
        ours = checkpoint.get(KEY, {})
        if 'config' in ours:
            return cls.from_config(ours['config'], stream)
        if 'encoder' not in ours:
            return None
        spec = cls(**ours['encoder'])
        if stream == 'video' and spec.stills and spec.backbone['type'] == 'HubEncoder':
            # It also takes clips, and averages their frames.
            clip = {'clip_len': spec.stills, 'frame_interval': _FRAMES_BETWEEN_STILLS, 'fps': FPS}
            return replace(spec, clip=clip | spec.clip, stills=None, pooling=None)
        return spec

    @classmethod
    def from_config(cls, config: Mapping[str, Any], stream: str) -> 'EncoderSpec':
        """The 'video' or 'image' encoder of a pretraining config, or a classifier's backbone."""
        model = as_plain_data(config['model'])
        norm = model.get('data_preprocessor') or config.get('data_preprocessor') or {}
        if is_pretraining(config):
            clip = config['train_dataloader']['dataset']['clip']
            norm = {'mean': IMAGENET_MEAN, 'std': IMAGENET_STD, **norm}
        else:
            clip = next(iter(clip_readers(config)), {})
            norm = {'mean': (0, 0, 0), 'std': (1, 1, 1), **norm}
        keys = [name for name in clip if name not in _OF_RANDOM_CLIPS + _OF_THE_READER]
        if stream == 'image':
            keys = ['size']
        spec = cls(
            backbone=model['backbone'],
            clip={name: clip[name] for name in keys if clip.get(name)},
            mean=list(norm['mean']),
            std=list(norm['std']),
            decoder=clip.get('decoder', cls.decoder),
        )
        if stream == 'video' or not is_pretraining(config):
            return spec

        spec = replace(
            spec,
            backbone=model['image_backbone'],
            mean=list(norm.get('image_mean') or spec.mean),
            std=list(norm.get('image_std') or spec.std),
        )
        if not model.get('stills'):
            return spec
        stills = STILLS | model['stills']
        return replace(
            spec,
            clip={**(stills.get('clip') or {}), 'size': stills['size']},
            stills=stills['count'],
            pooling=model.get('pooling'),
        )
