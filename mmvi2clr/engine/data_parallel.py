"""The model's wrapper on several ranks."""

from typing import Any

from mmengine import dist
from mmengine.model import MMDistributedDataParallel, convert_sync_batchnorm, is_model_wrapper
from mmengine.registry import MODEL_WRAPPERS
from torch import nn


@MODEL_WRAPPERS.register_module()
class PortableDataParallel(MMDistributedDataParallel):
    """MMEngine's wrapper, for ranks on GPUs or on CPUs.

    Args:
        module: The model, on its device. The runner passes it.
        device_ids: This rank's GPU, which the runner passes even if there is none.
        sync_bn: Whether BatchNorm layers take their statistics over all ranks' batches.
        broadcast_buffers: Whether each step begins by copying rank 0's buffers.
        **options: Those of torch's `DistributedDataParallel`.

    Example:
        >>> model_wrapper_cfg = dict(type='PortableDataParallel', sync_bn=True)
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
        elif sync_bn:
            module = convert_sync_batchnorm(module)
        super().__init__(
            module, device_ids=device_ids, broadcast_buffers=broadcast_buffers, **options
        )


def unwrap(model: Any) -> Any:
    """The model itself, whether or not it is wrapped for several ranks."""
    return model.module if is_model_wrapper(model) else model


def share_buffers(model: nn.Module) -> None:
    """Gives every rank the BatchNorm statistics of rank 0, which are the ones that are saved."""
    for buffer in model.buffers():
        dist.broadcast(buffer)
