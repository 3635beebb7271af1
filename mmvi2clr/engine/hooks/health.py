"""Noticing a run that has diverged, or that waits for its loader."""

import math
import os
import shlex

from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from rich.filesize import decimal

from mmvi2clr.config.files import inner_datasets
from mmvi2clr.engine.run.checking import training_clip
from mmvi2clr.utils.errors import TrainingError
from mmvi2clr.utils.machine import cores_of_rank
from mmvi2clr.video.identity import original_of
from mmvi2clr.video.writing import preparation_cost

_STEPS_TO_AVERAGE = 20
_STEPS_TO_JUDGE = 100
_STARVED_SHARE = 0.3


@HOOKS.register_module()
class HealthHook(Hook):
    """Stops at a non-finite loss, logs clips a second, and says when steps wait for the loader.

    It reads the numbers that MMEngine has already fetched, so it adds no synchronisation.
    """

    priority = 'BELOW_NORMAL'  # after the timer

    def before_train(self, runner: Runner) -> None:
        clip = training_clip(runner.cfg)
        videos = runner.world_size * runner.cfg.train_dataloader.get('batch_size', 1)
        self._clips = videos * clip.get('num_clips', 1) if clip else 0
        self._has_warned = False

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
        if self.every_n_train_iters(runner, _STEPS_TO_JUDGE) and not self._has_warned:
            self._watch_loader(runner)

    def after_train_epoch(self, runner: Runner) -> None:
        """Logs each loss's mean. MMEngine's running means reach back into earlier epochs."""
        means = {
            name.replace('train/', 'epoch/'): float(history.mean(len(runner.train_dataloader)))
            for name, history in runner.message_hub.log_scalars.items()
            if name.startswith('train/loss')
        }
        runner.visualizer.add_scalars(means, step=runner.epoch + 1)

    def _watch_loader(self, runner: Runner) -> None:
        waiting = runner.message_hub.get_scalar('train/data_time').mean(_STEPS_TO_JUDGE)
        total = runner.message_hub.get_scalar('train/time').mean(_STEPS_TO_JUDGE)
        if waiting > _STARVED_SHARE * total:
            self._has_warned = True
            runner.logger.warning(
                f'The loader is the bottleneck: a step of {total:.2f} s waits {waiting:.2f} s for '
                f'clips. train_dataloader.num_workers is {runner.train_dataloader.num_workers}, '
                f'and a rank has {cores_of_rank()} cores. docs/loading.md lists what helps.'
                + _advice_to_prepare(runner)
            )


def _advice_to_prepare(runner: Runner) -> str:
    """The command and its cost, unless the videos are prepared, or are not files that we list."""
    settings = inner_datasets(runner.cfg.train_dataloader.dataset)[0]
    if settings.get('type') not in ('VideoClips', 'LabelledVideos') or settings.get('cache_gb'):
        return ''
    videos = inner_datasets(runner.train_dataloader.dataset)[0].videos
    if os.path.isfile(videos.path(0)) and original_of(videos.path(0)):
        return ''
    # Windows are cut from the copies, so each file is encoded once.
    name_of = videos.path if settings.get('window') else videos.address
    cost = preparation_cost(sorted(set(map(name_of, range(len(videos))))))
    source = videos.origin if os.path.exists(videos.origin) else 'YOUR_LIST'
    root = ['--video-root', videos.root] if os.path.isfile(source) else []
    return (
        f' Re-encode the videos once, in about {cost.cpu_seconds / 3600:.2f} core-hours and '
        f'{decimal(int(cost.bytes))}, and give the new list as --videos:\n'
        f'    {shlex.join(["mmvi2clr", "prepare", source, "prepared", *root])}'
    )


def _likely_cause(runner: Runner) -> str:
    for name, parameter in runner.model.named_parameters():
        if not parameter.isfinite().all():
            return (
                f'The weights have diverged, {name} among them. Lower the learning rate, check '
                'the temperatures, or use bf16 in place of fp16.'
            )
    return 'The weights are finite, so activations overflowed. Use bf16 or fp32 in place of fp16.'
