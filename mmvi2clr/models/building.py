"""Building the parts of a `Vi2CLR` from their configs, and checking that they fit together."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from mmengine.registry import MODELS
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from mmvi2clr.config.encoder_spec import SCOPES
from mmvi2clr.datasets.clip_plans import Stills
from mmvi2clr.models.backbones import use_2d_convolutions, use_channels_last
from mmvi2clr.models.depth import parameter_depths
from mmvi2clr.models.losses import LossTerm
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.models.weights import read_spec
from mmvi2clr.utils.compat import keep_channels_first
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.hub_names import is_published

# The backbones of MMAction2 that take frames, and not clips.
_2D_BACKBONES = (
    'MobileNetV2',
    'MobileNetV2TSM',
    'MobileOneTSM',
    'ResNet',
    'ResNetTIN',
    'ResNetTSM',
    'TANet',
)


def frame_settings(backbone: dict) -> dict[str, Any]:
    """The `backbone` that takes clips, if this one takes frames."""
    name = str(backbone.get('type'))
    if name in _2D_BACKBONES or name.startswith('mmpretrain.'):
        return {'backbone': {'type': 'RecognizerBackbone', 'backbone': backbone}}
    return {}


def teacher_settings(
    parts: Mapping[str, dict], weights: str | None, config: str | None, stills: Stills | None
) -> dict[str, Any]:
    """What `image_weights` fill in, if the config leaves the image encoder's network to them."""
    backbone = parts['image_backbone']
    if not weights or backbone.get('type') != 'HubEncoder' or 'architecture' in backbone:
        return {}
    spec = read_spec(weights, 'image', config)
    if spec is None:
        raise InputError(
            f'{weights}: does not say which network it holds. For a checkpoint of MMAction2, give '
            'its config as model.teacher_config. For any other, set model.image_backbone.'
        )
    settings: dict[str, Any] = {}
    is_video = 'clip_len' in spec.clip
    if not is_published(weights):  # or `published_settings` finds these
        scope = SCOPES['video' if is_video else 'image']
        settings['image_backbone'] = {'_scope_': scope, **safe_to_build(spec.backbone, weights)}
        norm = {'image_mean': spec.mean, 'image_std': spec.std}
        settings['data_preprocessor'] = {**parts['data_preprocessor'], **norm}
    if not is_video:
        return settings
    if stills is None:
        raise InputError(
            f'{weights}: is a video model, which can teach but not learn as the image encoder. '
            'Use a guided config, or give it as model.video_weights.'
        )
    clip = spec.clip_with(stills.clip or {})
    del clip['size']  # `stills.size` holds
    return settings | {'stills': {**asdict(stills), 'clip': clip}}


def freeze_early_layers(backbone: nn.Module, share: float, shape: Sequence[int]) -> None:
    for parameter, depth in parameter_depths(backbone, shape).items():
        if depth <= share:
            parameter.requires_grad_(False)


def hold_statistics(backbone: nn.Module) -> None:
    """Those of augmented batches would undo features that the frozen layers were made for."""
    for layer in backbone.modules():
        if isinstance(layer, _BatchNorm):
            layer.eval()


def speed_up(encoder: nn.Module, channels_last: bool, compiled: bool | dict) -> None:
    if channels_last:
        use_channels_last(encoder)
        use_2d_convolutions(encoder)
    keep_channels_first(encoder)
    if isinstance(compiled, dict):
        encoder.compile(**compiled)
    elif compiled:
        encoder.compile()


def build_losses(losses: Mapping[str, dict | None], widths: Mapping[str, int]) -> Any:
    """The terms by name, given the width of each stream that the model has."""
    terms = {name: MODELS.build(term) for name, term in losses.items() if term is not None}
    if not terms:
        raise InputError('model.losses is empty. Give at least one term.')
    for name, term in terms.items():
        if not isinstance(term, LossTerm):
            raise InputError(f'model.losses.{name}: {type(term).__name__} is no LossTerm.')
        for stream in term.streams:
            if stream not in widths:
                raise InputError(
                    f'model.losses.{name}: this model has no stream {stream!r}. '
                    f'It has {", ".join(widths)}.'
                )
        term.setup(widths)
    return nn.ModuleDict(terms)
