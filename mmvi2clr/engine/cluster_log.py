"""What a run tells its user about each clustering: a log line, scalars and a file."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.runner import Runner
from sklearn.metrics import normalized_mutual_info_score
from torch import Tensor

from mmvi2clr.clustering.clusters import LEFT_OUT, Clusters
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.video.segments import columns_of

CLUSTER_FORMAT_VERSION = 1
COLLAPSED_SPREAD = 0.1
COLLAPSED_SHARE = 0.5
COLLAPSE_REMEDY = 'Lower the learning rate, lengthen the warm-up, or check that the videos differ.'
_ROWS_AT_ONCE = 4096
_FEW_CLUSTERS = 5
_NEARLY_ALL = 0.9
_FEW_VIDEOS = 20  # below this, one large cluster is no sign of anything


def describe(features: Tensor, clusters: Clusters, previous: Tensor | None) -> dict[str, float]:
    """`spread` is the RMS distance of the unit features from their mean: 0 if collapsed, at most 1.

    `agreement` is the NMI with the `previous` labels.
    """
    sizes = clusters.sizes.float()
    figures: dict[str, Any] = {
        'videos': sizes.sum(),
        'count': len(sizes),
        'median_size': sizes.median(),
        'max_size': sizes.max(),
        'phi_min': clusters.concentration.min(),
        'phi_max': clusters.concentration.max(),
        'spread': _spread(features, clusters.members),
    }
    if previous is not None:
        now = clusters.labels
        before = previous.to(now.device)
        both = (now != LEFT_OUT) & (before != LEFT_OUT)
        figures['agreement'] = normalized_mutual_info_score(before[both].cpu(), now[both].cpu())
    return {name: float(value) for name, value in figures.items()}


def _spread(features: Tensor, members: Tensor) -> Tensor:
    parts = members.split(_ROWS_AT_ONCE)
    mean = torch.stack([features[rows].sum(0) for rows in parts]).sum(0) / len(members)
    squares = torch.stack([(features[rows] - mean).square().sum() for rows in parts])
    return (squares.sum() / len(members)).sqrt()


def collapse_symptom(figures: dict[str, float]) -> str | None:
    """What in `describe`'s figures shows a collapsed embedding, if anything does."""
    if figures['spread'] < COLLAPSED_SPREAD:
        return f'all videos get nearly the same embedding (spread {figures["spread"]:.3f})'
    # Among a handful of clusters, one may well hold over half.
    share = COLLAPSED_SHARE if figures['count'] > _FEW_CLUSTERS else _NEARLY_ALL
    if figures['videos'] >= _FEW_VIDEOS and figures['max_size'] > share * figures['videos']:
        return f'one cluster holds {figures["max_size"]:.0f} of {figures["videos"]:.0f} videos'
    return None


class ClusterLog:
    """Logs each clustering, warns of a collapse, and writes `clusters/epoch_N.npz`."""

    def __init__(self, runner: Runner, videos: VideoList) -> None:
        self.runner = runner
        self.videos = videos

    @cached_property
    def _segments(self) -> dict[str, np.ndarray]:
        return columns_of(self.videos.addresses())

    def record(
        self, figures: dict[str, float], clusters: Clusters, partitions: Tensor, in_use: bool
    ) -> None:
        epoch = self.runner.epoch + 1
        agreement = (
            f', agreement with the last {figures["agreement"]:.2f}'
            if 'agreement' in figures
            else ''
        )
        self.runner.logger.info(
            f'Epoch {epoch}: {figures["count"]:.0f} clusters of {figures["videos"]:.0f} videos '
            f'(median size {figures["median_size"]:.0f}, largest {figures["max_size"]:.0f}), '
            f'phi {figures["phi_min"]:.3f} to {figures["phi_max"]:.3f}, '
            f'spread {figures["spread"]:.2f}{agreement}, in {figures["seconds"]:.2f} s'
            + ('' if in_use else '; not used during the warm-up')
        )
        if in_use and figures['count'] == 1:
            self.runner.logger.warning(
                'One cluster leaves no negatives, so the losses on clusters are 0 and teach '
                'nothing. Give more videos, or cut them with --window.'
            )
        # An untrained network may well start out with little spread.
        if epoch > 1 and (symptom := collapse_symptom(figures)):
            self.runner.logger.warning(
                f'The embedding has collapsed: {symptom}. If this lasts, the run is learning '
                f'nothing. {COLLAPSE_REMEDY}'
            )
        # MMEngine does not pass the step on to W&B, so the epoch is a scalar too.
        scalars = {**figures, 'in_use': int(in_use), 'epoch': epoch}
        self.runner.visualizer.add_scalars(
            {f'clusters/{name}': value for name, value in scalars.items()}, step=epoch
        )
        self._write(epoch, clusters, partitions, figures, in_use)

    def _write(
        self, epoch: int, clusters: Clusters, partitions: Tensor, figures: dict, in_use: bool
    ) -> None:
        labels = clusters.labels.cpu().numpy()
        members = np.flatnonzero(labels != LEFT_OUT)
        arrays = {
            'format_version': CLUSTER_FORMAT_VERSION,
            **{name: column[members] for name, column in self._segments.items()},
            'labels': labels[members],
            'partitions': partitions.int().cpu().numpy()[:, members],
            'concentration': clusters.concentration.cpu().numpy(),
            'in_use': in_use,
            'spread': figures['spread'],
        }
        with atomic_write(Path(self.runner.work_dir, 'clusters', f'epoch_{epoch}.npz')) as file:
            np.savez_compressed(file, **arrays)
