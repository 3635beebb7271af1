"""A classification head for any backbone."""

from collections.abc import Sequence
from typing import Any

from mmaction.models.heads import I3DHead
from mmengine.registry import MODELS
from torch import Tensor

from mmvi2clr.models.backbones import pool


@MODELS.register_module()
class PooledHead(I3DHead):
    """MMAction2's `I3DHead` for any backbone: it pools maps, tokens and tuples alike.

    Args:
        starts_as_probe: Leaves the weights at 0, for `ProbeStartHook` to fit.
        **options: Those of `I3DHead`, such as `in_channels`, `num_classes` and `dropout_ratio`.

    Example:
        >>> cls_head = dict(type='PooledHead', in_channels=512, num_classes=10)
    """

    def __init__(self, starts_as_probe: bool = False, **options: Any) -> None:
        super().__init__(spatial_type=None, **options)
        self.starts_as_probe = starts_as_probe
        if starts_as_probe:
            self.init_std = 0

    def forward(self, features: Tensor | Sequence, **options: Any) -> Tensor:
        return super().forward(pool(features), **options)
