"""How far into any backbone each parameter lies, for freezing it or for lowering its rate."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from mmvi2clr.models.backbones.outputs import trial_run


class _ParameterUse(TorchFunctionMode):
    """Lists parameters in the order of their first use, which need not be that of their names."""

    def __init__(self) -> None:
        super().__init__()
        self.used: dict[nn.Parameter, None] = {}

    def __torch_function__(
        self, function: Callable, types: Any, args: Sequence = (), kwargs: dict | None = None
    ) -> Any:
        for argument in (*args, *(kwargs or {}).values()):
            if isinstance(argument, nn.Parameter):
                self.used.setdefault(argument)
        return function(*args, **(kwargs or {}))


def parameter_depths(backbone: nn.Module, shape: Sequence[int]) -> dict[nn.Parameter, float]:
    """From 0 at the input to 1 at the output, in equal steps for each convolution or matrix.

    A bias or a norm goes with the layer before it. A parameter that is never used has 0.
    """
    blank = next(backbone.parameters()).new_zeros(1, 3, *shape)
    with trial_run(backbone, shape), _ParameterUse() as order:
        backbone(blank)
    layers = torch.tensor([parameter.dim() > 1 for parameter in order.used]).cumsum(0)
    depths = (layers / layers[-1]).tolist()
    return dict.fromkeys(backbone.parameters(), 0.0) | dict(zip(order.used, depths, strict=True))
