"""Computing a video backbone's spatial and temporal convolutions as 2D ones, which are faster."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from mmvi2clr.utils.compat import overruns_channels_last

# Those that gain by it, and whose code takes any memory layout.
_BACKBONES = ('ResNet2Plus1d', 'ResNet3dSlowOnly', 'S3D', 'X3D')


class PlanarConv3d(nn.Conv3d):
    """A `Conv3d` whose kernel is 1 × H × W or T × 1 × 1.

    Channels last, a batch lies in memory as B × T × H × W × C. It can then be viewed, with no
    copy, as B·T frames of H × W, or as B images of T × H·W.
    """

    def forward(self, clips: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():  # ONNX has no such layout, so each view would be a copy
            return super().forward(clips)
        if _is_spatial(self):
            merged, axes = (0, 1), slice(1, 3)  # B·T images of H × W
        else:
            merged, axes = (2, 3), slice(0, 2)  # B images of T × H·W
        clips = clips.movedim(1, -1).contiguous()
        images = clips.flatten(*merged).movedim(-1, 1)
        weight = self.weight.movedim(1, -1).flatten(*merged).movedim(-1, 1)
        stride, padding, dilation = self.stride[axes], self.padding[axes], self.dilation[axes]
        outputs = conv2d(images, weight, self.bias, stride, padding, dilation, self.groups)
        sizes = [clips.shape[axis] for axis in merged]
        return outputs.movedim(1, -1).unflatten(merged[0], sizes).movedim(-1, 1)


def use_2d_convolutions(backbone: nn.Module) -> None:
    """Speeds up one of `_BACKBONES` in place. Its function and its `state_dict` stay."""
    if type(backbone).__name__ not in _BACKBONES:
        return
    for layer in backbone.modules():
        if not isinstance(layer, nn.Conv3d) or type(layer).__name__ != 'Conv3d':
            continue  # other than torch's and MMCV's, a subclass has a function of its own
        if (_is_spatial(layer) or _is_temporal(layer)) and not overruns_channels_last(layer):
            layer.__class__ = PlanarConv3d
            layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last_3d)


def _is_spatial(layer: nn.Conv3d) -> bool:
    return _keeps_axis(layer, 0)


def _is_temporal(layer: nn.Conv3d) -> bool:
    return _keeps_axis(layer, 1) and _keeps_axis(layer, 2)


def _keeps_axis(layer: nn.Conv3d, axis: int) -> bool:
    settings = (layer.kernel_size[axis], layer.stride[axis], layer.padding[axis])
    return settings == (1, 1, 0) and layer.padding_mode == 'zeros'
