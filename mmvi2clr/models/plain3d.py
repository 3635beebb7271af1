from collections.abc import Sequence

from mmengine.registry import MODELS
from torch import nn


@MODELS.register_module()
class Plain3D(nn.Sequential):
    """Five convolutions for small clips, with no shortcuts and a wide last one.

    `frozen_stages` counts as in MMAction2: 0 freezes the first, and each more another.
    Maps B × 3 × T × H × W to B × channels[-1] × T/4 × H/12 × W/12.
    """

    def __init__(
        self, channels: Sequence[int] = (16, 32, 64, 128, 320), frozen_stages: int = -1
    ) -> None:
        super().__init__()
        kernels = ((3, 5, 5), (3, 3, 3), (3, 3, 3), (1, 3, 3), (1, 1, 1))
        strides = ((2, 3, 3), (1, 2, 2), (2, 2, 2), (1, 1, 1), (1, 1, 1))
        layers = zip((3, *channels[:-1]), channels, kernels, strides, strict=True)
        for before, after, (t, h, w), stride in layers:
            padding = (t // 2, h // 2, w // 2)
            self.append(nn.Conv3d(before, after, (t, h, w), stride, padding, bias=False))
            self.extend([nn.BatchNorm3d(after), nn.ReLU(inplace=True)])
        self._frozen = list(self)[: 3 * (frozen_stages + 1)]
        for layer in self._frozen:
            layer.requires_grad_(False)

    def train(self, mode: bool = True) -> 'Plain3D':
        super().train(mode)
        for layer in self._frozen:
            layer.eval()
        return self
