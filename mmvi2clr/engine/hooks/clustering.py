import time
from typing import Any

import torch
from mmengine import dist
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from torch import Tensor

from mmvi2clr.clustering import finch, kmeans, level_of
from mmvi2clr.clustering.clusters import LEFT_OUT, Clustering, Clusters, keep_partitions
from mmvi2clr.config.kinds import Count, Positive, Share, Whole
from mmvi2clr.datasets.sampler import SeededSampler
from mmvi2clr.engine.cluster_log import ClusterLog, describe
from mmvi2clr.engine.hooks.bad_videos import BadVideosHook
from mmvi2clr.engine.hooks.bank import BankHook
from mmvi2clr.engine.hooks.setup import (
    BatchNormHook,
    FirstValidationHook,
    StillsHook,
    UntrainedScoresHook,
)
from mmvi2clr.engine.lockstep import LockstepHook
from mmvi2clr.engine.runners import hook_of, unwrap
from mmvi2clr.models.bank import STREAMS, Bank
from mmvi2clr.utils.checkpoint import CLUSTER_FIELDS, KEY
from mmvi2clr.utils.compat import register_hook_while_running
from mmvi2clr.utils.errors import InputError, TrainingError


@HOOKS.register_module()
class ClusteringHook(Hook):
    """Clusters all videos before an epoch, and hands the model the result.

    `source` is 'bank' (what training wrote) or 'pass' (a fresh pass over fixed views). During the
    first `warmup` share of the epochs the model gets one cluster per video. After the share
    `until`, videos keep their clusters, and only the centres and φ follow the bank. `interval`
    is in epochs, and `shuffle_assignments` is a control that deals the videos out at random. It
    brings in the hooks that it relies on, unless the config has them or subclasses of them.
    """

    priority = 'ABOVE_NORMAL'  # before the timer starts, and before a checkpoint is written

    def __init__(
        self,
        source: str = 'bank',
        stream: str = 'joint',
        interval: int = 1,
        warmup: float = 0.0,
        until: float = 1.0,
        method: str = 'finch',
        level: Whole = 0,
        num_clusters: Count | None = None,
        temperature: Positive = 0.2,
        concentration_bound: float | None = 1.5,
        shuffle_assignments: bool = False,
        max_bad_share: Share = 0.1,
    ) -> None:
        for holds, rule in (
            (source in ('bank', 'pass'), f"source is 'bank' or 'pass', not {source!r}"),
            (stream in STREAMS, f'stream is one of {STREAMS}, not {stream!r}'),
            (method in ('finch', 'kmeans'), f"method is 'finch' or 'kmeans', not {method!r}"),
            (method != 'kmeans' or num_clusters, "method='kmeans' needs num_clusters"),
            (0 <= warmup <= 1, f'warmup is a share of the epochs, from 0 to 1, not {warmup}'),
            (0 <= until <= 1, f'until is a share of the epochs, from 0 to 1, not {until}'),
            (interval >= 1, f'interval is at least 1, not {interval}'),
            (concentration_bound is None or concentration_bound >= 1, 'the bound is at least 1'),
        ):
            if not holds:
                raise InputError(f'ClusteringHook: {rule}.')
        self.source, self.stream = source, stream
        self.interval, self.warmup, self.until = interval, warmup, until
        self.method, self.level, self.num_clusters = method, level, num_clusters
        self.temperature, self.concentration_bound = temperature, concentration_bound
        self.shuffle_assignments = shuffle_assignments
        self.max_bad_share = max_bad_share
        self._partitions: Tensor | None = None
        self._clusters: Clusters | None = None
        self._earlier: dict[str, Any] = {}

    def before_run(self, runner: Runner) -> None:
        dataset, sampler = runner.train_dataloader.dataset, runner.train_dataloader.sampler
        if not hasattr(dataset, 'videos'):
            raise InputError(
                f'A {type(dataset).__name__} does not say which video a clip is from. Wrap it: '
                "dict(_delete_=True, type='PipelineClips', dataset=dict(...), clip=dict(...))."
            )
        if getattr(dataset, 'needs_seeds', True) and not isinstance(sampler, SeededSampler):
            raise InputError('train_dataloader needs SeededSampler, or its clips are never random.')
        kinds = (
            LockstepHook,
            StillsHook,
            UntrainedScoresHook,
            BatchNormHook,
            BankHook,
            FirstValidationHook,
        )
        for hook in (*(kind() for kind in kinds), BadVideosHook(self.max_bad_share)):
            if not any(isinstance(each, type(hook)) for each in runner.hooks):
                register_hook_while_running(runner, hook)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        self._earlier = _earlier_schedule(checkpoint.get(KEY, {}))

    def _schedule(self, runner: Runner) -> tuple[int, int]:
        """The epochs of warm-up, and the last that reclusters. A resume undoes neither."""
        warmup, last = int(self.warmup * runner.max_epochs), int(self.until * runner.max_epochs)
        if runner.epoch and (earlier := self._earlier):
            if earlier['warmup_epochs'] < runner.epoch:
                if runner.epoch < warmup:
                    runner.logger.warning('The warm-up was over, and stays over.')
                warmup = earlier['warmup_epochs']
            if earlier['last_epoch'] < runner.epoch <= last and earlier['until'] == self.until:
                last = earlier['last_epoch']
                runner.logger.warning('The clusters were held, and stay held.')
        return warmup, last

    def before_train(self, runner: Runner) -> None:
        loader, device = runner.train_dataloader, unwrap(runner.model).bank.usable.device
        if len(set(dist.all_gather_object(runner.epoch))) > 1:
            raise TrainingError('The ranks resumed from different epochs; use one checkpoint.')
        self._log = ClusterLog(runner, loader.dataset.videos)
        sources = getattr(loader.dataset, 'sources', None)
        self._sources = None if sources is None else torch.from_numpy(sources).to(device)
        self._warmup_epochs, self._last_epoch = self._schedule(runner)
        if saved := hook_of(runner, BankHook).resumed:
            self._partitions = saved['partitions'].to(device)
            self._clusters = Clusters(
                **{n: saved['clusters'][n].to(device) for n in CLUSTER_FIELDS}
            )

    def before_train_epoch(self, runner: Runner) -> None:
        model, epoch = unwrap(runner.model), runner.epoch
        bank, warmup_epochs = model.bank, self._warmup_epochs
        warming_up = epoch < warmup_epochs
        if self._partitions is None or (epoch - warmup_epochs) % self.interval == 0:
            self._recluster(runner, bank, in_use=not warming_up)
        assert self._partitions is not None and self._clusters is not None
        partitions = self._partitions
        if warming_up:
            partitions = (bank.usable.cumsum(0) - 1).where(bank.usable, LEFT_OUT)[None]
            self._clusters = self._with_centers(bank, partitions[0])
        phi = self.temperature, self.concentration_bound
        model.clustering = Clustering(self._clusters, partitions, bank.rows, *phi, self._sources)

    def _recluster(self, runner: Runner, bank: Bank, in_use: bool) -> None:
        start = time.perf_counter()
        if self.source == 'pass':
            hook_of(runner, BankHook).fill(runner)
        features = bank.rows[self.stream][bank.usable]
        if not features.isfinite().all():
            video = int((~bank.rows[self.stream].isfinite().all(1)).nonzero()[0])
            path = runner.train_dataloader.dataset.videos.address(video)
            raise TrainingError(
                f'The embedding of {path} is not finite: the weights have diverged.'
            )
        if self._partitions is None or runner.epoch <= self._last_epoch:
            found = self._partition(features, seed=runner.epoch)
        else:
            found = keep_partitions(self._partitions[:, bank.usable], features)
            dist.broadcast(found)
        if self.shuffle_assignments:
            order = torch.randperm(
                len(features), generator=torch.Generator().manual_seed(runner.epoch)
            )
            found = found[:, order.to(found.device)]
        partitions = found.new_full((len(found), len(bank.usable)), LEFT_OUT)
        partitions[:, bank.usable] = found
        self._clusters = self._with_centers(bank, level_of(partitions, self.level))
        if dist.is_main_process():
            previous = None if self._partitions is None else level_of(self._partitions, self.level)
            figures = describe(bank.rows[self.stream], self._clusters, previous)
            figures['seconds'] = time.perf_counter() - start
            self._log.record(figures, self._clusters, partitions, in_use)
        self._partitions = partitions

    def _partition(self, features: Tensor, seed: int) -> Tensor:
        if self.method == 'finch':
            return finch(features, distributed=dist.get_world_size() > 1)
        assert self.num_clusters
        partitions = kmeans(features, min(self.num_clusters, len(features)), seed=seed)[None]
        dist.broadcast(partitions)
        return partitions

    def _with_centers(self, bank: Bank, labels: Tensor) -> Clusters:
        return Clusters.of(bank.rows['joint'], labels, self.temperature, self.concentration_bound)

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        assert self._partitions is not None
        checkpoint.setdefault(KEY, {}).update(
            clusters={name: getattr(self._clusters, name).cpu() for name in CLUSTER_FIELDS},
            partitions=self._partitions.cpu(),
            clustered_stream=self.stream,
            schedule={
                'warmup_epochs': self._warmup_epochs,
                'last_epoch': self._last_epoch,
                'until': self.until,
            },
        )


def _earlier_schedule(saved: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has only the config to work it out from."""
    config = saved.get('config', {})
    hook = config.get('default_hooks', {}).get('clustering')
    if 'schedule' in saved or not hook:
        return saved.get('schedule', {})
    epochs, until = config['train_cfg']['max_epochs'], hook.get('until', 1.0)
    warmup_epochs = int(hook.get('warmup', 0) * epochs)
    return {'warmup_epochs': warmup_epochs, 'last_epoch': int(until * epochs), 'until': until}
