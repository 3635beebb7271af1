import time
from typing import Any

import torch
from mmengine import dist
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from torch import Tensor

from mmvi2clr.checkpoint import KEY, pack_names
from mmvi2clr.clustering import finch, kmeans, level_of
from mmvi2clr.clustering.clusters import LEFT_OUT, Clusters, keep_partitions
from mmvi2clr.datasets.sampler import SeededSampler
from mmvi2clr.engine.checkpoint_hook import require_same_tensors, unwrap
from mmvi2clr.engine.cluster_log import ClusterLog, describe
from mmvi2clr.engine.embedding import calibrate_batch_norm, embed_batches, fixed_loader
from mmvi2clr.engine.skipped import SkippedVideos
from mmvi2clr.errors import InputError, TrainingError
from mmvi2clr.models.bank import STREAMS, Bank


@HOOKS.register_module()
class ClusteringHook(Hook):
    """Clusters all videos before an epoch, and hands the model the result.

    `source` is 'bank' (what training wrote) or 'pass' (a fresh pass over fixed views). Either way
    one pass fills the bank before the first epoch. During the first `warmup` share of the epochs
    the model gets one cluster per video. After the share `until`, videos keep their clusters, and
    only the centres and φ follow the bank. docs/configs.md explains the other arguments.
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
        level: int = 0,
        num_clusters: int | None = None,
        temperature: float = 0.2,
        concentration_bound: float | None = 1.5,
        shuffle_assignments: bool = False,
        max_bad_share: float = 0.1,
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
        self._saved: dict[str, Any] | None = None
        self._bank_is_empty = True
        self._partitions: Tensor | None = None

    def after_load_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        # This also fires for `load_from`, which takes only the weights.
        require_same_tensors(runner, checkpoint)
        self._saved = checkpoint.get(KEY)

    def before_train(self, runner: Any) -> None:
        model, loader = unwrap(runner.model), runner.train_dataloader
        if not isinstance(loader.sampler, SeededSampler):
            raise InputError('train_dataloader needs SeededSampler, or its clips are never random.')
        if len(set(dist.all_gather_object(runner.epoch))) > 1:
            raise TrainingError('The ranks resumed from different epochs; use one checkpoint.')
        videos = loader.dataset.videos
        self._names = pack_names(videos.names())
        self._skipped = SkippedVideos(videos, runner.work_dir, self.max_bad_share)
        self._log = ClusterLog(runner, videos)
        self._loader = fixed_loader(loader.dataset, loader.batch_size, loader.num_workers)
        device = next(model.parameters()).device
        model.bank = Bank(len(videos), model.joint_head.out_channels, device)
        if runner.epoch > 0:
            self._restore(runner, model)
        self._saved = None

    def _restore(self, runner: Any, model: Any) -> None:
        if not self._saved or self._saved.get('videos') != self._names:
            runner.logger.warning(
                'The videos are not those of the checkpoint, so its bank and clusters are '
                'dropped and made afresh. The weights and the optimiser are kept.'
            )
            return
        model.bank.load_state_dict(self._saved['bank'])
        device = model.bank.usable.device
        model.clusters = Clusters(**{k: v.to(device) for k, v in self._saved['clusters'].items()})
        self._partitions = self._saved['partitions']
        self._skipped.reasons = dict(self._saved['skipped'])
        self._bank_is_empty = False

    def before_train_epoch(self, runner: Any) -> None:
        model, epoch = unwrap(runner.model), runner.epoch
        if epoch == 0:
            calibrate_batch_norm(model, runner.train_dataloader)
            _share_buffers(model)
        warmup_epochs = int(self.warmup * runner.max_epochs)
        warming_up = epoch < warmup_epochs
        if self._bank_is_empty or (epoch - warmup_epochs) % self.interval == 0:
            self._recluster(runner, model, in_use=not warming_up)
        if warming_up:
            usable = model.bank.usable
            instances = (usable.cumsum(0) - 1).where(usable, LEFT_OUT)
            model.clusters = self._clusters(model.bank, instances)
        if epoch == 0 and runner.val_loop is not None:
            runner.val_loop.run()  # the untrained network's score, to judge the later ones by

    def _recluster(self, runner: Any, model: Any, in_use: bool) -> None:
        start, bank = time.perf_counter(), model.bank
        if self._bank_is_empty or self.source == 'pass':
            self._embed_all(runner, model)
        features = bank.rows[self.stream][bank.usable]
        if not features.isfinite().all():
            video = int((~bank.rows[self.stream].isfinite().all(1)).nonzero()[0])
            path = runner.train_dataloader.dataset.videos.path(video)
            raise TrainingError(
                f'The embedding of {path} is not finite: the weights have diverged.'
            )
        if self._partitions is None or runner.epoch <= int(self.until * runner.max_epochs):
            found = self._partition(features, seed=runner.epoch)
        else:
            found = keep_partitions(self._partitions.to(features.device)[:, bank.usable], features)
            dist.broadcast(found)
        if self.shuffle_assignments:
            order = torch.randperm(
                len(features), generator=torch.Generator().manual_seed(runner.epoch)
            )
            found = found[:, order.to(found.device)]
        partitions = found.new_full((len(found), len(bank.usable)), LEFT_OUT)
        partitions[:, bank.usable] = found
        model.clusters = self._clusters(bank, level_of(partitions, self.level))
        if dist.is_main_process():
            previous = None if self._partitions is None else level_of(self._partitions, self.level)
            figures = describe(bank.rows[self.stream], model.clusters, previous)
            figures['seconds'] = time.perf_counter() - start
            self._log.record(figures, model.clusters, partitions, in_use)
        self._partitions = partitions

    def _embed_all(self, runner: Any, model: Any) -> None:
        dtype = getattr(runner.optim_wrapper, 'cast_dtype', None)
        for batch, outputs in embed_batches(model, self._loader, dtype):
            index, readable = model.data_preprocessor.cast_data([batch['index'], batch['readable']])
            model.bank.write(index, outputs, readable, momentum=0)
            self._skipped.note(batch)
        self._gather(model)
        self._bank_is_empty = False

    def _partition(self, features: Tensor, seed: int) -> Tensor:
        if self.method == 'finch':
            return finch(features, distributed=dist.get_world_size() > 1)
        assert self.num_clusters
        partitions = kmeans(features, min(self.num_clusters, len(features)), seed=seed)[None]
        dist.broadcast(partitions)
        return partitions

    def _clusters(self, bank: Bank, labels: Tensor) -> Clusters:
        return Clusters.of(bank.rows['joint'], labels, self.temperature, self.concentration_bound)

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self._skipped.note(data_batch)

    def after_train_epoch(self, runner: Any) -> None:
        model = unwrap(runner.model)
        _share_buffers(model)
        self._gather(model)

    def _gather(self, model: Any) -> None:
        model.bank.synchronize()
        self._skipped.settle()

    def before_save_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        model = unwrap(runner.model)
        assert self._partitions is not None
        checkpoint.setdefault(KEY, {}).update(
            videos=self._names,
            bank=model.bank.state_dict(),
            clusters={name: field.cpu() for name, field in vars(model.clusters).items()},
            partitions=self._partitions.cpu(),
            clustered_stream=self.stream,
            skipped=self._skipped.reasons,
        )


def _share_buffers(model: Any) -> None:
    """Without SyncBN each rank has its own statistics, and all must embed with the saved ones."""
    for buffer in model.buffers():
        dist.broadcast(buffer)
