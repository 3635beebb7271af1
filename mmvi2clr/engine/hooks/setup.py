"""What the encoders need before the first step of pretraining."""

import copy

import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mmvi2clr.engine.data_parallel import share_buffers, unwrap
from mmvi2clr.engine.embedding import calibrate_batch_norm, embed_batches
from mmvi2clr.features.stills import attach_image_features, fit_image_head


@HOOKS.register_module()
class SetupHook(Hook):
    """Prepares the encoders for the first step, and scores them as they are before training.

    It computes a frozen image encoder's features, gives fresh BatchNorm layers the statistics of
    a few batches, and validates once, so that later scores have a baseline.
    """

    priority = 'HIGH'

    def before_train(self, runner: Runner) -> None:
        # Now, before any loader starts its workers, which take a copy of their data set.
        model = unwrap(runner.model)
        takes_planes = getattr(model.data_preprocessor, 'takes_planes', False)
        runner.train_dataloader.dataset.clips.sends_planes = takes_planes
        if not model.stills:
            return
        fit_image_head(model, runner.train_dataloader.dataset, runner.train_dataloader.num_workers)
        if runner.val_loop is not None:
            loader = runner.val_dataloader
            dataset = loader.dataset
            attach_image_features(model, dataset.clips, dataset.addresses, loader.num_workers)

    def before_train_epoch(self, runner: Runner) -> None:
        if runner.epoch > 0:
            return
        model = unwrap(runner.model)
        validates = runner.val_loop is not None
        if validates and getattr(model.data_preprocessor, 'background', 1) < 1:
            _score_on_plain_clips(runner)
        calibrate_batch_norm(model, runner.train_dataloader)
        share_buffers(model)
        if validates:
            runner.val_loop.run()


def _score_on_plain_clips(runner: Runner) -> None:
    """Logs as `untrained/` how a network that starts on the motion view scores on plain clips.

    Its last scores, and those of `evaluate`, are on plain clips, so this is their baseline.
    """
    model = unwrap(runner.model)
    state = copy.deepcopy(model.state_dict())
    with torch.random.fork_rng([]):
        model.data_preprocessor.background.fill_(1)
        calibrate_batch_norm(model, runner.train_dataloader)
        for batch, outputs in embed_batches(model, runner.val_dataloader):
            runner.val_evaluator.process([outputs], batch)
    scores = runner.val_evaluator.evaluate(len(runner.val_dataloader.dataset))
    model.load_state_dict(state)
    named = {f'untrained/{name.rpartition("/")[2]}': score for name, score in scores.items()}
    runner.visualizer.add_scalars(named, step=0)
