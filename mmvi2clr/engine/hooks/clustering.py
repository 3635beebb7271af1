"""The FINCH hook: it keeps the bank of embeddings, and clusters it before each epoch."""

import time
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from annotated_types import Ge
from mmengine import dist
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from torch import Tensor

from mmvi2clr.clustering import finch, kmeans, level_of
from mmvi2clr.clustering.clusters import LEFT_OUT, Clustering, Clusters, keep_partitions
from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Count, Positive, Share, Whole
from mmvi2clr.datasets.sampler import SeededSampler
from mmvi2clr.engine.cluster_log import ClusterLog, describe
from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.engine.embedding import embed_batches, fixed_loader
from mmvi2clr.engine.run.resuming import require_same_tensors
from mmvi2clr.engine.skipped_videos import SkippedVideos
from mmvi2clr.utils.checkpoint import CLUSTER_FIELDS, KEY, pack_names
from mmvi2clr.utils.errors import InputError, TrainingError
from mmvi2clr.utils.work_dir import SKIPPED_FILE


@HOOKS.register_module()
class ClusteringHook(Hook):
    """Gives the model its bank, clusters the bank before each epoch, and hands over the result.

    This is the outer loop of Algorithm 1 in Vi2CLR (Diba et al., ICCV 2021). The bank has a row
    for each video. One pass over all videos fills it, and training steps keep it current.

    Args:
        source: 'bank' clusters the rows that training wrote. 'pass' first embeds all videos again.
        stream: Which embedding is clustered. The centres are always of the joint one.
        interval: The epochs between two clusterings.
        warmup: For this share of the epochs, the model gets one cluster for each video.
        until: After this share of the epochs, videos keep their clusters, and only the centres
            and their concentration φ follow the bank.
        method: FINCH (Sarfraz et al., CVPR 2019) or k-means.
        level: Which of FINCH's partitions is used. 0 is the finest.
        num_clusters: For k-means.
        temperature: The mean of φ.
        concentration_bound: φ stays within this factor of its mean. None leaves it free.
        shuffle_assignments: A control experiment, which deals the videos out at random.
        max_bad_share: The run stops if more than this share of the videos cannot be read.
    """

    priority = 'ABOVE_NORMAL'

    @checked
    def __init__(
        self,
        source: Literal['bank', 'pass'] = 'bank',
        stream: Literal['video', 'image', 'joint'] = 'joint',
        interval: Count = 1,
        warmup: Share = 0.0,
        until: Share = 1.0,
        method: Literal['finch', 'kmeans'] = 'finch',
        level: Whole = 0,
        num_clusters: Count | None = None,
        temperature: Positive = 0.2,
        concentration_bound: Annotated[float, Ge(1)] | None = 1.5,
        shuffle_assignments: bool = False,
        max_bad_share: Share = 0.1,
    ) -> None:
        if (method == 'kmeans') != (num_clusters is not None):
            raise InputError("ClusteringHook: method='kmeans' and num_clusters go together.")
        self.source = source
        self.stream = stream
        self.interval = interval
        self.warmup = warmup
        self.until = until
        self.level = level
        self.num_clusters = num_clusters
        self.temperature = temperature
        self.concentration_bound = concentration_bound
        self.shuffle_assignments = shuffle_assignments
        self.max_bad_share = max_bad_share
        self._saved: dict[str, Any] = {}
        self._partitions: Tensor | None = None
        self._clusters: Clusters | None = None

    def before_run(self, runner: Runner) -> None:
        loader = runner.train_dataloader
        if not hasattr(loader.dataset, 'videos'):
            raise InputError(
                f'A {type(loader.dataset).__name__} does not say which video a clip is from. Wrap '
                "it: dict(_delete_=True, type='PipelineClips', dataset=dict(...), clip=dict(...))."
            )
        needs_seeds = getattr(loader.dataset, 'needs_seeds', True)
        if needs_seeds and not isinstance(loader.sampler, SeededSampler):
            raise InputError('train_dataloader needs SeededSampler, or its clips are never random.')

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        require_same_tensors(runner, checkpoint)
        self._saved = checkpoint.get(KEY, {})

    def before_train(self, runner: Runner) -> None:
        if len(set(dist.all_gather_object(runner.epoch))) > 1:
            raise TrainingError('The ranks resumed from different epochs; use one checkpoint.')
        # At epoch 0, a checkpoint came from `load_from`, which takes only the weights.
        saved = self._saved if runner.epoch > 0 else {}
        self._saved = {}
        model = unwrap(runner.model)
        videos = runner.train_dataloader.dataset.videos
        model.bank = self._bank = model.new_bank(len(videos))
        self._log = ClusterLog(runner, videos)
        self._skipped = SkippedVideos(
            videos,
            Path(runner.work_dir, SKIPPED_FILE),
            self.max_bad_share,
            saved.get('skipped', {}),
        )
        sources = getattr(runner.train_dataloader.dataset, 'sources', None)
        device = self._bank.usable.device
        self._sources = None if sources is None else torch.from_numpy(sources).to(device)
        self._plan_epochs(runner, saved.get('schedule'))
        if runner.epoch > 0:
            self._restore(runner, saved)

    def before_train_epoch(self, runner: Runner) -> None:
        bank = self._bank
        is_first = self._partitions is None
        is_due = (runner.epoch - self._warmup_epochs) % self.interval == 0
        warming_up = runner.epoch < self._warmup_epochs
        if is_first or is_due:
            began = time.perf_counter()
            if is_first or self.source == 'pass':
                self._fill_bank(runner)
            self._recluster(runner, began, in_use=not warming_up)
        partitions = self._partitions
        assert partitions is not None and self._clusters is not None
        if warming_up:
            partitions = (bank.usable.cumsum(0) - 1).where(bank.usable, LEFT_OUT)[None]
            self._clusters = self._with_centers(partitions[0])
        unwrap(runner.model).clustering = Clustering(
            self._clusters,
            partitions,
            bank.rows,
            self.temperature,
            self.concentration_bound,
            self._sources,
        )

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: dict, outputs: dict
    ) -> None:
        self._skipped.note(data_batch)

    def after_train_epoch(self, runner: Runner) -> None:
        self._bank.synchronize()
        self._skipped.report()

    def checkpoint_state(self) -> dict[str, Any]:
        """What a resumed run needs. `SafeCheckpointHook` stores it; docs/formats.md lists it."""
        assert self._partitions is not None
        return {
            'bank': self._bank.state_dict(),
            'clusters': {name: getattr(self._clusters, name).cpu() for name in CLUSTER_FIELDS},
            'partitions': self._partitions.cpu(),
            'clustered_stream': self.stream,
            'skipped': self._skipped.reasons,
            'schedule': {
                'warmup_epochs': self._warmup_epochs,
                'last_epoch': self._last_epoch,
                'until': self.until,
            },
        }

    def _restore(self, runner: Runner, saved: dict[str, Any]) -> None:
        """Takes the checkpoint's bank and clusters, if they are of these videos and streams."""
        same_videos = saved.get('videos') == pack_names(
            runner.train_dataloader.dataset.videos.names()
        )
        if not (same_videos and self._bank.fits(saved['bank'])):
            runner.logger.warning(
                f'The {"streams" if same_videos else "videos"} are not those of the checkpoint, so '
                'its bank and clusters are dropped and made afresh. The weights and the optimiser '
                'are kept.'
            )
            return
        device = self._bank.usable.device
        self._bank.load_state_dict(saved['bank'])
        self._partitions = saved['partitions'].to(device)
        fields = {name: saved['clusters'][name].to(device) for name in CLUSTER_FIELDS}
        self._clusters = Clusters(**fields)

    def _plan_epochs(self, runner: Runner, earlier: dict[str, Any] | None) -> None:
        """Sets the epochs of warm-up, and the last that reclusters.

        Both are shares of `max_epochs`. A run that resumes with more epochs does not go back to
        a phase that it had left.
        """
        self._warmup_epochs = int(self.warmup * runner.max_epochs)
        self._last_epoch = int(self.until * runner.max_epochs)
        if not earlier:
            return
        if earlier['warmup_epochs'] < runner.epoch:
            if runner.epoch < self._warmup_epochs:
                runner.logger.warning('The warm-up was over, and stays over.')
            self._warmup_epochs = earlier['warmup_epochs']
        would_recluster_again = earlier['last_epoch'] < runner.epoch <= self._last_epoch
        if would_recluster_again and earlier['until'] == self.until:
            self._last_epoch = earlier['last_epoch']
            runner.logger.warning('The clusters were held, and stay held.')

    def _fill_bank(self, runner: Runner) -> None:
        """Replaces every row, by one pass over fixed views that the ranks share."""
        model = unwrap(runner.model)
        training = runner.train_dataloader
        loader = fixed_loader(training.dataset, training.batch_size, training.num_workers)
        dtype = getattr(runner.optim_wrapper, 'cast_dtype', None)
        for batch, outputs in embed_batches(model, loader, dtype):
            index, readable = model.data_preprocessor.cast_data([batch['index'], batch['readable']])
            self._bank.write(index, outputs, readable, momentum=0)
            self._skipped.note(batch)
        self._bank.synchronize()
        self._skipped.report()

    def _recluster(self, runner: Runner, began: float, in_use: bool) -> None:
        rows = self._bank.rows[self.stream]
        usable = self._bank.usable
        _require_finite(runner, rows)
        features = rows if usable.all() else rows[usable]
        previous = self._partitions
        if previous is None or runner.epoch <= self._last_epoch:
            found = self._partition(features, seed=runner.epoch)
        else:
            found = keep_partitions(previous[:, usable], features)
            dist.broadcast(found)
        if self.shuffle_assignments:
            generator = torch.Generator().manual_seed(runner.epoch)
            found = found[:, torch.randperm(found.shape[1], generator=generator).to(found.device)]
        self._partitions = found.new_full((len(found), len(usable)), LEFT_OUT)
        self._partitions[:, usable] = found
        self._clusters = self._with_centers(level_of(self._partitions, self.level))
        if dist.is_main_process():
            previous_labels = None if previous is None else level_of(previous, self.level)
            figures = describe(rows, self._clusters, previous_labels)
            figures['seconds'] = time.perf_counter() - began
            self._log.record(figures, self._clusters, self._partitions, in_use)

    def _partition(self, features: Tensor, seed: int) -> Tensor:
        """Levels × N cluster numbers, finest first, and the same on all ranks."""
        if self.num_clusters is None:
            return finch(features, distributed=dist.get_world_size() > 1)
        partitions = kmeans(features, min(self.num_clusters, len(features)), seed=seed)[None]
        dist.broadcast(partitions)
        return partitions

    def _with_centers(self, labels: Tensor) -> Clusters:
        joint = self._bank.rows['joint']
        return Clusters.of(joint, labels, self.temperature, self.concentration_bound)


def _require_finite(runner: Runner, rows: Tensor) -> None:
    broken = (~rows.sum(1).isfinite()).nonzero()
    if len(broken):
        path = runner.train_dataloader.dataset.videos.address(int(broken[0]))
        raise TrainingError(f'The embedding of {path} is not finite: the weights have diverged.')
