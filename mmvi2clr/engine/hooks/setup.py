"""What a pretraining run needs before its first step, besides the bank and the clusters."""

import copy

import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mmvi2clr.engine.embedding import calibrate_batch_norm, embed_batches
from mmvi2clr.engine.runners import share_buffers, unwrap
from mmvi2clr.engine.stills import attach_image_features, fit_image_head


@HOOKS.register_module()
class StillsHook(Hook):
    """Gives the data sets the frozen image stream's features, and fits its head to them."""

    priority = 32  # before any loader starts its workers

    def before_train(self, runner: Runner) -> None:
        model = unwrap(runner.model)
        if not model.stills:
            return
        fit_image_head(model, runner.train_dataloader.dataset, runner.train_dataloader.num_workers)
        if runner.val_loop is not None:
            dataset, num_workers = runner.val_dataloader.dataset, runner.val_dataloader.num_workers
            attach_image_features(model, dataset.clips, dataset.addresses, num_workers)


@HOOKS.register_module()
class UntrainedScoresHook(Hook):
    """Logs as `untrained/` how the network scores on plain clips before training, if it starts on
    the motion view. That is what its last scores, and `evaluate`'s, compare with."""

    priority = 33  # before BatchNorm is calibrated for the motion view

    def before_train_epoch(self, runner: Runner) -> None:
        model = unwrap(runner.model)
        background = getattr(model.data_preprocessor, 'background', None)
        if runner.epoch or runner.val_loop is None or background is None or background == 1:
            return
        state, evaluator = copy.deepcopy(model.state_dict()), runner.val_evaluator
        with torch.random.fork_rng([]):
            background.fill_(1)
            calibrate_batch_norm(model, runner.train_dataloader)
            for batch, outputs in embed_batches(model, runner.val_dataloader):
                evaluator.process([outputs], batch)
        scores = evaluator.evaluate(len(runner.val_dataloader.dataset))
        model.load_state_dict(state)
        named = {f'untrained/{name.rpartition("/")[2]}': score for name, score in scores.items()}
        runner.visualizer.add_scalars(named, step=0)


@HOOKS.register_module()
class BatchNormHook(Hook):
    """Calibrates fresh BatchNorm layers before the first epoch, and keeps all ranks' equal."""

    priority = 34  # after MotionViewHook and EpochSeedHook, which decide what the clips are

    def before_train_epoch(self, runner: Runner) -> None:
        if runner.epoch == 0:
            calibrate_batch_norm(unwrap(runner.model), runner.train_dataloader)
            share_buffers(runner)

    def after_train_epoch(self, runner: Runner) -> None:
        share_buffers(runner)


@HOOKS.register_module()
class FirstValidationHook(Hook):
    """Scores the untrained network, to judge the later scores by."""

    priority = 42  # after ClusteringHook, and before the timer starts

    def before_train_epoch(self, runner: Runner) -> None:
        if runner.epoch == 0 and runner.val_loop is not None:
            runner.val_loop.run()
