"""What a pretraining run needs before its first step, besides the bank and the clusters."""

from typing import Any

from mmengine import dist
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

from mmvi2clr.engine.embedding import calibrate_batch_norm
from mmvi2clr.engine.runners import unwrap
from mmvi2clr.engine.stills import attach_image_features, fit_image_head


@HOOKS.register_module()
class StillsHook(Hook):
    """Gives the data sets the frozen image stream's features, and fits its head to them."""

    priority = 32  # before any loader starts its workers

    def before_train(self, runner: Any) -> None:
        model = unwrap(runner.model)
        if not model.stills:
            return
        fit_image_head(model, runner.train_dataloader.dataset, runner.train_dataloader.num_workers)
        if runner.val_loop is not None:
            dataset, num_workers = runner.val_dataloader.dataset, runner.val_dataloader.num_workers
            attach_image_features(model, dataset.clips, dataset.paths, num_workers)


@HOOKS.register_module()
class BatchNormHook(Hook):
    """Calibrates fresh BatchNorm layers before the first epoch, and keeps the ranks' buffers equal.

    Without SyncBN each rank has its own statistics, and all must embed with the saved ones.
    """

    priority = 34  # after MotionViewHook and EpochSeedHook, which decide what the clips are

    def before_train_epoch(self, runner: Any) -> None:
        if runner.epoch == 0:
            calibrate_batch_norm(unwrap(runner.model), runner.train_dataloader)
            self._share_buffers(runner)

    def after_train_epoch(self, runner: Any) -> None:
        self._share_buffers(runner)

    def _share_buffers(self, runner: Any) -> None:
        for buffer in runner.model.buffers():
            dist.broadcast(buffer)


@HOOKS.register_module()
class FirstValidationHook(Hook):
    """Scores the untrained network, to judge the later scores by."""

    priority = 42  # after ClusteringHook, and before the timer starts

    def before_train_epoch(self, runner: Any) -> None:
        if runner.epoch == 0 and runner.val_loop is not None:
            runner.val_loop.run()
