"""Treating any MMAction2 or MMPreTrain backbone as a map from inputs to one vector each."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mmvi2clr.utils.errors import InputError


def pool(output: Tensor | Sequence) -> Tensor:
    """B × C from B × C, tokens B × L × C, or maps B × C × …; several outputs are concatenated."""
    if not isinstance(output, Tensor):
        return torch.cat([pool(part) for part in output], 1)
    if output.dim() == 2:
        return output
    return output.mean(1) if output.dim() == 3 else output.mean(tuple(range(2, output.dim())))


@torch.no_grad()
def measure_width(backbone: nn.Module, shape: Sequence[int], option: str) -> int:
    """The length of the backbone's pooled feature, found by running it on a small blank input."""
    backbone.eval()
    try:
        return pool(backbone(torch.zeros(1, 3, *shape))).shape[1]
    except (RuntimeError, AssertionError, ValueError) as error:
        raise InputError(
            f'{type(backbone).__name__} does not run on the trial input of {tuple(shape)} that '
            f'finds its feature width. Give the width as model.{option}.'
        ) from error
    finally:
        backbone.train()


def use_channels_last(backbone: nn.Module) -> None:
    formats = {nn.Conv2d: torch.channels_last, nn.Conv3d: torch.channels_last_3d}
    for module in backbone.modules():
        for kind, memory_format in formats.items():
            if isinstance(module, kind):
                module.weight.data = module.weight.data.to(memory_format=memory_format)
