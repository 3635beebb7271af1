"""Treating any MMAction2 or MMPreTrain backbone as a map from inputs to one vector each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from mmvi2clr.utils.errors import InputError


def pool(output: Tensor | Sequence) -> Tensor:
    """Averages a backbone's output over its places.

    Args:
        output: Features B × C, tokens B × L × C, maps B × C × …, or a sequence of those.

    Returns:
        B × C. The parts of a sequence are concatenated.
    """
    if not isinstance(output, Tensor):
        return torch.cat([pool(part) for part in output], 1)
    if output.dim() == 2:
        return output
    if output.dim() == 3:
        return output.mean(1)
    return output.mean(tuple(range(2, output.dim())))


@contextmanager
def trial_run(backbone: nn.Module, shape: Sequence[int]) -> Iterator[None]:
    """For running a backbone on a blank input. If that fails, the user is told why."""
    was_training = backbone.training
    backbone.eval()
    try:
        with torch.no_grad():
            yield
    except InputError:
        raise
    except (RuntimeError, AssertionError, ValueError) as error:
        raise InputError(
            f'{type(backbone).__name__} does not run on inputs of {" x ".join(map(str, shape))} '
            f'({str(error).splitlines()[0] if str(error) else "it asserts a shape"}). Give it the '
            'frames and the size that it was built for. A video encoder that takes single frames '
            "goes inside dict(type='RecognizerBackbone', backbone=...)."
        ) from error
    finally:
        backbone.train(was_training)


def measure_width(backbone: nn.Module, shape: Sequence[int]) -> int:
    """The length of a backbone's pooled feature, for an input of T × H × W or H × W."""
    with trial_run(backbone, shape):
        return pool(backbone(torch.zeros(1, 3, *shape))).shape[1]


def use_channels_last(backbone: nn.Module) -> None:
    """Lays the weights of its convolutions out channels last, which is faster, in place."""
    formats = {nn.Conv2d: torch.channels_last, nn.Conv3d: torch.channels_last_3d}
    for module in backbone.modules():
        for kind, memory_format in formats.items():
            if isinstance(module, kind):
                module.weight.data = module.weight.data.to(memory_format=memory_format)
