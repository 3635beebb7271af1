"""A classification head for any backbone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmaction.models.heads import I3DHead
from mmengine.registry import MODELS
from torch import Tensor

from mmvi2clr.models.backbones import pool
from mmvi2clr.probe.linear import Probe

_NEVER = -30.0  # the logit of a class that has no training video


@MODELS.register_module()
class PooledHead(I3DHead):
    """MMAction2's `I3DHead` for any backbone: it pools maps, tokens and tuples alike.

    Args:
        starts_as_probe: Leaves the weights at 0, for `ProbeStartHook` to fit.
        **options: Those of `I3DHead`, such as `in_channels`, `num_classes` and `dropout_ratio`.
    """

    video_share = 1.0

    def __init__(self, starts_as_probe: bool = False, **options: Any) -> None:
        super().__init__(spatial_type=None, **options)
        self.starts_as_probe = starts_as_probe
        if starts_as_probe:
            self.init_std = 0

    @property
    def is_fitted(self) -> bool:
        return bool(self.fc_cls.weight.any())

    def start_from(self, probe: Probe, video: np.ndarray) -> None:
        """The probe gives each row unit length. A linear layer can only divide by the typical."""
        mean, deviation = probe.standardizer.mean, probe.standardizer.deviation
        length = np.linalg.norm((video - mean) / deviation, axis=1).mean().clip(min=1e-6)
        weight = probe.weight / (deviation[:, None] * length)
        set_classes(self.fc_cls.weight.T, self.fc_cls.bias, probe, weight, -mean @ weight)

    def forward(self, features: Tensor | Sequence, **options: Any) -> Tensor:
        return super().forward(pool(features), **options)


@torch.no_grad()
def set_classes(
    weight: Tensor, bias: Tensor, probe: Probe, values: np.ndarray, offset: np.ndarray | float = 0
) -> None:
    """Sets a head's D × K `weight` to `values`, and its `bias` to the probe's plus `offset`.

    The probe's classes are the head's numbers, as text. All become equally likely beforehand.
    """
    classes = list(map(int, probe.classes))
    weight[:, classes] = weight.new_tensor(values)
    bias.fill_(_NEVER)
    bias[classes] = bias.new_tensor(probe.bias - np.log(probe.thresholds) + offset)
