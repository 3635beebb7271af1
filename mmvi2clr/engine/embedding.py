"""Passes over a data set during training, for the clusters, the scores and BatchNorm."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import torch
from mmengine.dist import get_dist_info, is_main_process
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils.data import DataLoader

from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.engine.ranks import Lockstep
from mmvi2clr.models.vi2clr import Vi2CLR
from mmvi2clr.utils.progress import track

CALIBRATION_BATCHES = 20


def fixed_loader(dataset: VideoClips, batch_size: int, num_workers: int) -> DataLoader:
    """This rank's share of the fixed views, in order and without padding."""
    rank, world_size = get_dist_info()
    return DataLoader(
        dataset,
        batch_size,
        sampler=range(rank, len(dataset), world_size),
        num_workers=num_workers,
        pin_memory=torch.cuda.is_available(),
        generator=torch.Generator(),  # so that a pass leaves the global random state alone
    )


def embed_batches(
    model: Vi2CLR, loader: DataLoader, dtype: torch.dtype | None = None
) -> Iterator[tuple[dict[str, Any], dict[str, Tensor]]]:
    """Yields each batch with the model's outputs, in eval mode, under autocast to `dtype`."""
    device = next(model.parameters()).device
    was_training = model.training
    model.eval()
    try:
        lockstep = Lockstep(len(loader))
        for batch in track(loader, 'Embedding', len(loader), show=is_main_process()):
            lockstep.step()
            with torch.no_grad(), torch.autocast(device.type, dtype, enabled=dtype is not None):
                outputs = model(**model.data_preprocessor(batch))
            yield batch, outputs
    finally:
        model.train(was_training)


@torch.no_grad()
def calibrate_batch_norm(model: Vi2CLR, batches: Iterable[dict[str, Any]]) -> None:
    """Gives BatchNorm layers that have seen no data the statistics of the first few batches.

    Without them, an untrained network in eval mode maps all videos to nearly one point.
    Pretrained layers keep theirs. With SyncBN, all ranks must bring equally many batches.
    """
    momenta = {layer: layer.momentum for layer in model.modules() if _is_fresh(layer)}
    was_training = model.training
    model.eval()
    for layer in momenta:
        layer.train()
        layer.momentum = None  # a plain average
    if momenta:
        for batch in islice(batches, CALIBRATION_BATCHES):
            model(**model.data_preprocessor(batch))
    for layer, momentum in momenta.items():
        layer.momentum = momentum
    model.train(was_training)


def _is_fresh(layer: nn.Module) -> bool:
    if not isinstance(layer, _BatchNorm) or layer.running_mean is None:
        return False
    return not layer.running_mean.any()
