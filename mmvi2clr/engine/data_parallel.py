"""The model's wrapper on several ranks."""

from typing import Any

from mmengine import dist
from mmengine.model import MMDistributedDataParallel, is_model_wrapper
from mmengine.registry import MODEL_WRAPPERS
from torch import nn

from mmvi2clr.engine.sync_batch_norm import synchronize_batch_norm


@MODEL_WRAPPERS.register_module()
class PortableDataParallel(MMDistributedDataParallel):
    """MMEngine's wrapper, for ranks on GPUs or on CPUs.

    Args:
        module: The model, on its device. The runner passes it.
        device_ids: This rank's GPU, which the runner passes even if there is none.
        sync_bn: Whether BatchNorm layers take their statistics over all ranks' batches.
        broadcast_buffers: Whether each step begins by copying rank 0's buffers.
        **options: Those of torch's `DistributedDataParallel`. `find_unused_parameters` is on by
            default if a network of transformers or timm is trained.
    """

    def __init__(
        self,
        module: nn.Module,
        device_ids: list[int] | None = None,
        sync_bn: bool = False,
        broadcast_buffers: bool = False,
        **options: Any,
    ) -> None:
        if next(module.parameters()).device.type == 'cpu':
            device_ids = None
        synchronize_batch_norm(module, only_sync_layers=not sync_bn)
        options.setdefault('find_unused_parameters', _trains_published_layers(module))
        super().__init__(
            module, device_ids=device_ids, broadcast_buffers=broadcast_buffers, **options
        )

    def _passing_sync_batchnorm_handle(self, module: nn.Module) -> None:
        """All that torch does here is to refuse SyncBatchNorm on a CPU, where ours runs."""


def _trains_published_layers(model: nn.Module) -> bool:
    """Those networks have parts, such as a mask token, that their features do not depend on."""
    for layer in model.modules():
        is_from_the_hub = type(layer).__module__.startswith(('transformers.', 'timm.'))
        if is_from_the_hub and any(weight.requires_grad for weight in layer.parameters()):
            return True
    return False


def unwrap(model: Any) -> Any:
    """The model itself, whether or not it is wrapped for several ranks."""
    return model.module if is_model_wrapper(model) else model


def share_buffers(model: nn.Module) -> None:
    """Gives every rank the BatchNorm statistics of rank 0, which are the ones that are saved."""
    for buffer in model.buffers():
        dist.broadcast(buffer)
