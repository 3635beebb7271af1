"""BatchNorm whose statistics are taken over all ranks' batches."""

import torch
from mmengine import dist
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm


class SyncBatchNorm(nn.SyncBatchNorm):
    """Stands in for `layer`, with its tensors and any activation. It also runs on CPU ranks."""

    def __init__(self, layer: _BatchNorm) -> None:
        super().__init__(
            layer.num_features, layer.eps, layer.momentum, layer.affine, layer.track_running_stats
        )
        for name in ('weight', 'bias', 'running_mean', 'running_var', 'num_batches_tracked'):
            setattr(self, name, getattr(layer, name))
        self.drop = getattr(layer, 'drop', nn.Identity())
        self.act = getattr(layer, 'act', nn.Identity())

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.is_cpu and self.training and dist.get_world_size() > 1:
            normalised = self._normalise_on_cpu_ranks(inputs)
        else:
            normalised = super().forward(inputs)
        return self.act(self.drop(normalised))

    def _normalise_on_cpu_ranks(self, inputs: Tensor) -> Tensor:
        values = inputs.movedim(1, -1)
        rows = values.flatten(0, -2).double()
        own = torch.stack([torch.ones_like(rows).sum(0), rows.sum(0), rows.square().sum(0)])
        count, total, squares = _SumOverRanks.apply(own)
        mean = total / count
        variance = squares / count - mean.square()
        if self.track_running_stats:
            self._track(mean.detach(), (variance * count / (count - 1)).detach())
        values = ((values - mean) * (variance + self.eps).rsqrt()).to(inputs.dtype)
        if self.affine:
            values = values * self.weight + self.bias
        return values.movedim(-1, 1)

    def _track(self, mean: Tensor, variance: Tensor) -> None:
        assert self.running_mean is not None and self.running_var is not None
        assert self.num_batches_tracked is not None
        self.num_batches_tracked += 1
        share = 1 / int(self.num_batches_tracked) if self.momentum is None else self.momentum
        self.running_mean.lerp_(mean.float(), share)
        self.running_var.lerp_(variance.float(), share)


class _SumOverRanks(torch.autograd.Function):
    @staticmethod
    def forward(context: object, tensor: Tensor) -> Tensor:
        total = tensor.clone(memory_format=torch.contiguous_format)
        torch.distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: object, gradient: Tensor) -> Tensor:
        return _SumOverRanks.apply(gradient)


def synchronize_batch_norm(model: nn.Module, only_sync_layers: bool = False) -> None:
    """Replaces the BatchNorm layers that train. On one rank, `model` computes what it did.

    With `only_sync_layers`, it replaces just those that the config built as SyncBN.
    """
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if not (isinstance(layer, _BatchNorm) and layer.training):
                continue  # a frozen layer is in eval mode
            if type(layer) is nn.SyncBatchNorm or (_is_plain(layer) and not only_sync_layers):
                setattr(parent, name, SyncBatchNorm(layer))


def _is_plain(layer: _BatchNorm) -> bool:
    """Whether we know its whole function: torch's, or timm's, which adds an activation."""
    forward = type(layer).forward
    return forward is _BatchNorm.forward or forward.__qualname__ == 'BatchNormAct2d.forward'
