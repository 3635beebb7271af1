"""Turning the weights of an image ResNet into those of a video ResNet (Carreira and Zisserman)."""

import re
from collections.abc import Mapping

from torch import Tensor

# From the names of torchvision, timm and MMPreTrain to those of MMAction2.
_RENAMES = (
    (r'\bconv(\d)\.weight$', r'conv\1.conv.weight'),
    (r'\bbn(\d)\.', r'conv\1.bn.'),
    (r'\bdownsample\.0\.', 'downsample.conv.'),
    (r'\bdownsample\.1\.', 'downsample.bn.'),
)


def are_2d_for_3d(tensors: Mapping[str, Tensor], wanted: Mapping[str, Tensor]) -> bool:
    theirs, ours = ({tensor.dim() for tensor in each.values()} for each in (tensors, wanted))
    return 4 in theirs and 5 not in theirs and 5 in ours


def inflate(tensors: Mapping[str, Tensor], wanted: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Each kernel is spread evenly over time, so a still clip gives its frame's features."""
    inflated = {}
    for name, tensor in tensors.items():
        for pattern, replacement in _RENAMES if name not in wanted else ():
            name = re.sub(pattern, replacement, name)
        if tensor.dim() == 4 and name in wanted and wanted[name].dim() == 5:
            length = wanted[name].shape[2]
            tensor = tensor[:, :, None].repeat(1, 1, length, 1, 1) / length
        inflated[name] = tensor
    return inflated
