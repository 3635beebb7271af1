"""Seeding each epoch."""

import numpy as np
import torch
from mmengine import dist
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import IterBasedTrainLoop, Runner

from mmvi2clr.config.files import inner_datasets
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.utils.errors import InputError


@HOOKS.register_module()
class EpochSeedHook(Hook):
    """Makes an epoch's random numbers depend only on the run's seed, the epoch and the rank.

    MMEngine restores no random state, and this way a resumed run needs none.
    """

    priority = 'HIGH'

    def before_train(self, runner: Runner) -> None:
        # After a resume this is the checkpoint's seed, which the sampler was built too early for.
        self._seed = dist.all_gather_object(runner.seed)[0]
        loader = runner.train_dataloader
        self._sampler = getattr(loader.batch_sampler, 'sampler', loader.sampler)
        self._sampler.seed = self._seed
        _require_one_list(loader.dataset)
        counts_steps = isinstance(runner.train_loop, IterBasedTrainLoop)
        for dataset in inner_datasets(loader.dataset):
            if hasattr(dataset, 'seed_and_epoch'):
                # A wrapper, or a loop that counts steps, shows a video several times in one epoch.
                dataset.may_repeat = dataset is not loader.dataset or counts_steps

    def before_train_epoch(self, runner: Runner) -> None:
        if hasattr(self._sampler, 'set_epoch'):
            self._sampler.set_epoch(runner.epoch)
        for dataset in inner_datasets(runner.train_dataloader.dataset):
            if hasattr(dataset, 'seed_and_epoch'):
                dataset.seed_and_epoch.copy_(torch.tensor([self._seed, runner.epoch + 1]))

    def before_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: dict | None = None
    ) -> None:
        # Not earlier: a loader draws from this generator whenever it starts new workers.
        if batch_idx == 0:
            entropy = np.random.SeedSequence([self._seed, runner.epoch, runner.rank])
            torch.manual_seed(int(entropy.generate_state(1)[0]))


def _require_one_list(dataset: object) -> None:
    """Ranks shuffle and exchange videos by number, which must mean one video to all of them."""
    if not isinstance(dataset, VideoClips):
        return
    lists = dist.all_gather_object((len(dataset), dataset.videos.digest()))
    for rank, listed in enumerate(lists):
        if listed != lists[0]:
            raise InputError(
                f'{dataset.videos.origin}: rank {rank} finds other videos there than rank 0 '
                f'({listed[0]} against {lists[0][0]}). Give every machine the same list, with '
                'relative paths.'
            )
