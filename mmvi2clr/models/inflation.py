"""Fitting the weights of an image ResNet to MMAction2's ResNets, TSM and the 3D ones included."""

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
    """The tensors under the `wanted` names, where they have a counterpart there.

    A 2D kernel is spread evenly over time (Carreira and Zisserman 2017), so a still clip gives its
    frame's features.
    """
    unwrapped = {name.replace('.net.', '.'): name for name in wanted}  # TSM wraps some layers
    inflated = {}
    for name, tensor in tensors.items():
        if name not in wanted:
            renamed = name
            for pattern, replacement in _RENAMES:
                renamed = re.sub(pattern, replacement, renamed)
            name = unwrapped.get(renamed, name)
        if tensor.dim() == 4 and name in wanted and wanted[name].dim() == 5:
            length = wanted[name].shape[2]
            tensor = tensor[:, :, None].repeat(1, 1, length, 1, 1) / length
        inflated[name] = tensor
    return inflated
