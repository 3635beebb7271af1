"""Building the parts of a `Vi2CLR` from their configs, and checking that they fit together."""

from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.registry import MODELS
from torch import nn

from mmvi2clr.models.backbones import use_2d_convolutions, use_channels_last
from mmvi2clr.models.depth import parameter_depths
from mmvi2clr.models.losses import LossTerm
from mmvi2clr.utils.errors import InputError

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


def for_clips(backbone: dict) -> dict:
    """The config of a backbone that takes clips, where this one may take frames."""
    name = str(backbone.get('type'))
    if name in _2D_BACKBONES or name.startswith('mmpretrain.'):
        return {'type': 'RecognizerBackbone', 'backbone': backbone}
    return backbone


def freeze_early_layers(backbone: nn.Module, share: float, shape: Sequence[int]) -> list[nn.Module]:
    """Returns the frozen BatchNorm layers, which must stay in eval mode."""
    if share == 0:
        return []
    frozen = {each for each, depth in parameter_depths(backbone, shape).items() if depth <= share}
    for parameter in frozen:
        parameter.requires_grad_(False)
    norms = (layer for layer in backbone.modules() if hasattr(layer, 'running_mean'))
    return [layer for layer in norms if layer.weight in frozen]


def speed_up(encoder: nn.Module, channels_last: bool, compiled: bool | dict) -> None:
    if channels_last:
        use_channels_last(encoder)
        use_2d_convolutions(encoder)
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
