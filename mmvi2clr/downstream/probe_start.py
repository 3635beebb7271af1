"""Starting the head of a single encoder as a probe. `TwoStreamHook` does that for two."""

import numpy as np
import torch
from mmengine import dist
from mmengine.dataset import Compose, pseudo_collate
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from mmvi2clr.config.files import inner_datasets
from mmvi2clr.downstream.videos import packed
from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.models.backbones import pool
from mmvi2clr.probe.fitting import fit_probe
from mmvi2clr.probe.linear import Probe
from mmvi2clr.probe.lookalikes import guess_sources
from mmvi2clr.utils.gather import gather_rows
from mmvi2clr.utils.progress import track
from mmvi2clr.video.segments import Segment

_VIDEOS_PER_RANK = 500
_NEVER = -30.0  # the logit of a class that has no training video


@HOOKS.register_module()
class ProbeStartHook(Hook):
    """Fits a `PooledHead` that `starts_as_probe`, on a sample of the training videos.

    BatchNorm then keeps its statistics, since the head depends on them.

    Example:
        >>> default_hooks = dict(probe_start=dict(type='ProbeStartHook'))
    """

    def before_train(self, runner: Runner) -> None:
        model = unwrap(runner.model)
        self._batch_norms = []
        if not getattr(model.cls_head, 'starts_as_probe', False):
            return
        self._batch_norms = [each for each in model.modules() if isinstance(each, _BatchNorm)]
        if not model.cls_head.fc_cls.weight.any():
            _fit_head(runner)

    def before_train_iter(self, runner: Runner, *_: object, **__: object) -> None:
        for layer in self._batch_norms:
            layer.eval()


def training_videos(runner: Runner) -> tuple[list[str], np.ndarray]:
    """Their addresses and class numbers."""
    datasets = inner_datasets(runner.train_dataloader.dataset)
    addresses = [address for each in datasets for address in each.addresses]
    return addresses, np.concatenate([each.labels for each in datasets])


def probe_on(
    runner: Runner, rows: np.ndarray, video: np.ndarray, image: np.ndarray, video_share: float
) -> Probe:
    """The probe that `fit` would give for these rows of the training videos, and their features."""
    addresses, labels = training_videos(runner)
    names = labels[rows].astype(str).tolist()
    lists = [each.videos for each in inner_datasets(runner.train_dataloader.dataset)]
    sources = np.concatenate([each.source_names() for each in lists])[rows]
    is_unnamed = np.array([not each.source(at) for each in lists for at in range(len(each))])
    is_unknown = is_unnamed[rows] & np.isinf([Segment.at(addresses[row]).end for row in rows])
    sources = guess_sources(video, image, names, sources, is_unknown, video_share)
    return fit_probe(video, image, names, sources, video_share)[0]


def _fit_head(runner: Runner) -> None:
    addresses, labels = training_videos(runner)
    rows, features = _sample_features(runner, addresses, labels)
    if len(set(labels[rows])) < 2:
        return  # too few can be read, which training will report
    probe = probe_on(runner, rows, features, features[:, :0], video_share=1)
    # The probe gives each row unit length. A linear layer can only divide by the typical length.
    mean = probe.standardizer.mean
    deviation = probe.standardizer.deviation
    length = np.linalg.norm((features - mean) / deviation, axis=1).mean().clip(min=1e-6)
    weight = probe.weight / (deviation[:, None] * length)
    bias = probe.bias - np.log(probe.cuts) - mean @ weight
    _set_classes(unwrap(runner.model).cls_head.fc_cls, list(map(int, probe.classes)), weight, bias)
    runner.logger.info(f'The head starts as a probe on {len(rows)} videos.')


@torch.no_grad()
def _sample_features(
    runner: Runner, addresses: list[str], labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The readable rows of a sample with every class, and their features. The ranks share it."""
    rank, ranks = dist.get_dist_info()
    one_of_each = np.unique(labels, return_index=True)[1]
    drawn = np.random.default_rng(0).permutation(len(labels))[: _VIDEOS_PER_RANK * ranks]
    own = np.union1d(one_of_each, drawn)[rank::ranks].tolist()
    model = unwrap(runner.model).eval()
    pipeline = Compose(runner.cfg.test_pipeline)
    found: dict[int, Tensor] = {}
    for row in track(own, 'Fitting the head', len(own), show=rank == 0):
        sample = packed(pipeline, addresses[row])
        if not sample['data_samples'].error:
            clips = model.data_preprocessor(pseudo_collate([sample]), False)['inputs'][0]
            found[row] = pool(model.backbone(clips)).mean(0, keepdim=True).float().cpu()
    no_rows = torch.zeros(0, model.cls_head.in_channels)
    index = torch.tensor(list(found), dtype=torch.long)
    rows, features = gather_rows(index, torch.cat([no_rows, *found.values()]))
    return rows.numpy(), features.numpy()


@torch.no_grad()
def _set_classes(
    layer: nn.Linear, classes: list[int], weight: np.ndarray, bias: np.ndarray
) -> None:
    layer.weight[classes] = layer.weight.new_tensor(weight.T)
    layer.bias.fill_(_NEVER)
    layer.bias[classes] = layer.bias.new_tensor(bias)
