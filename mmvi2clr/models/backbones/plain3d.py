from collections.abc import Sequence

from mmengine.registry import MODELS
from torch import nn

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Count
from mmvi2clr.utils.errors import InputError

_LAYERS_PER_STAGE = 3


@MODELS.register_module()
class Plain3D(nn.Sequential):
    """Five convolutions for small clips, with no shortcuts and a wide last one.

    It maps B × 3 × T × H × W to B × channels[-1] × T/4 × H/12 × W/12.

    Args:
        channels: The width of each of the five stages.
        frozen_stages: As in MMAction2: -1 freezes none, 0 the first stage, 1 the first two.
    """

    in_channels = 3
    kernels: Sequence = ((3, 5, 5), (3, 3, 3), (3, 3, 3), (1, 3, 3), (1, 1, 1))
    strides: Sequence = ((2, 3, 3), (1, 2, 2), (2, 2, 2), (1, 1, 1), (1, 1, 1))

    @checked
    def __init__(
        self, channels: Sequence[Count] = (16, 32, 64, 128, 320), frozen_stages: int = -1
    ) -> None:
        super().__init__()
        if len(channels) != len(self.kernels):
            raise InputError(
                f'{type(self).__name__} needs {len(self.kernels)} numbers as channels.'
            )
        in_channels = self.in_channels
        for out_channels, kernel, stride in zip(channels, self.kernels, self.strides, strict=True):
            padding = (kernel[0] // 2, kernel[1] // 2, kernel[2] // 2)
            self.append(nn.Conv3d(in_channels, out_channels, kernel, stride, padding, bias=False))
            self.append(nn.BatchNorm3d(out_channels))
            self.append(nn.ReLU(inplace=True))
            in_channels = out_channels
        self._frozen = list(self)[: _LAYERS_PER_STAGE * (frozen_stages + 1)]
        for layer in self._frozen:
            layer.requires_grad_(False)

    def train(self, mode: bool = True) -> 'Plain3D':
        super().train(mode)
        for layer in self._frozen:
            layer.eval()
        return self
