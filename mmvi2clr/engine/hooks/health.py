"""Noticing a run that has diverged, or that waits for its loader."""

import math

from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mmvi2clr.engine.run.checking import training_clip
from mmvi2clr.utils.errors import TrainingError

_STEPS_TO_AVERAGE = 20
_STEPS_TO_JUDGE = 100
_STARVED_SHARE = 0.3


@HOOKS.register_module()
class HealthHook(Hook):
    """Stops at a non-finite loss, logs clips a second, and says when steps wait for the loader.

    It reads the numbers that MMEngine has already fetched, so it adds no synchronisation.
    """

    priority = 'BELOW_NORMAL'  # after the timer

    def __init__(self) -> None:
        self._waiting = 0.0
        self._total = 0.0
        self._steps = 0
        self._warned = False

    def before_train(self, runner: Runner) -> None:
        clip = training_clip(runner.cfg)
        videos = runner.world_size * runner.train_dataloader.batch_sampler.batch_size
        self._clips = videos * clip.get('num_clips', 1) if clip else 0

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: dict, outputs: dict
    ) -> None:
        def latest(name: str) -> float:
            return runner.message_hub.get_scalar(f'train/{name}').current()

        if not math.isfinite(latest('loss')):
            broken = [
                f'{name} is {latest(name)}'
                for name in outputs
                if name != 'loss' and not math.isfinite(latest(name))
            ]
            step = {'epoch/diverged_at_step': batch_idx + 1}
            runner.visualizer.add_scalars(step, step=runner.epoch + 1)
            raise TrainingError(
                f'The loss is not finite at epoch {runner.epoch + 1}, step {batch_idx + 1}: '
                f'{", ".join(broken)}. {_likely_cause(runner)}'
            )
        if self._clips:
            seconds = runner.message_hub.get_scalar('train/time').mean(_STEPS_TO_AVERAGE)
            runner.message_hub.update_scalar('train/clips_per_second', self._clips / seconds)
        if batch_idx > 0:  # the first step of an epoch always waits for the workers
            self._watch_loader(runner, latest('data_time'), latest('time'))

    def after_train_epoch(self, runner: Runner) -> None:
        """Logs each loss's mean. MMEngine's running means reach back into earlier epochs."""
        means = {
            name.replace('train/', 'epoch/'): float(history.mean(len(runner.train_dataloader)))
            for name, history in runner.message_hub.log_scalars.items()
            if name.startswith('train/loss')
        }
        runner.visualizer.add_scalars(means, step=runner.epoch + 1)

    def _watch_loader(self, runner: Runner, waiting: float, total: float) -> None:
        self._waiting += waiting
        self._total += total
        self._steps += 1
        if self._steps < _STEPS_TO_JUDGE:
            return
        share = self._waiting / self._total
        if share > _STARVED_SHARE and not self._warned:
            self._warned = True
            runner.logger.warning(
                f'The loader is the bottleneck: {share:.0%} of each step is spent waiting for '
                f'clips. Raise train_dataloader.num_workers (now '
                f'{runner.train_dataloader.num_workers}), re-encode the videos once with `mmvi2clr '
                'prepare`, take several clips from each decoding (docs/loading.md), or hold a '
                'small collection in memory with train_dataloader.dataset.cache_gb.'
            )
        self._waiting = 0.0
        self._total = 0.0
        self._steps = 0


def _likely_cause(runner: Runner) -> str:
    for name, parameter in runner.model.named_parameters():
        if not parameter.isfinite().all():
            return (
                f'The weights have diverged, {name} among them. Lower the learning rate, check '
                'the temperatures, or use bf16 in place of fp16.'
            )
    return 'The weights are finite, so activations overflowed. Use bf16 or fp32 in place of fp16.'
