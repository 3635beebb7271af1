"""Checkpoints that survive a kill, and that open without running code."""

import os
import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from mmengine import dist
from mmengine.fileio import LocalBackend, register_backend
from mmengine.hooks import CheckpointHook
from mmengine.registry import HOOKS
from mmengine.runner import Runner, save_checkpoint

from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.engine.run import run_inputs
from mmvi2clr.engine.run.checkpoints import (
    loaded_file,
    recorded_config,
    require_same_tensors,
    snapshot,
)
from mmvi2clr.engine.run.resuming import reconcile
from mmvi2clr.utils.checkpoint import FORMAT_VERSION, KEY, as_plain_data, read_checkpoint
from mmvi2clr.utils.errors import InputError, TrainingError
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.utils.work_dir import BEST, UNFINISHED, point_to, set_aside

_HIGHER_IS_BETTER = re.compile(r'R@|top|acc|mAP|mean1|precision|recall|f1')


@register_backend('mmvi2clr_atomic')
class _AtomicBackend(LocalBackend):
    def put(self, obj: bytes, filepath: str | Path) -> None:
        with atomic_write(filepath) as file:
            file.write(obj)


@HOOKS.register_module()
class SafeCheckpointHook(CheckpointHook):
    """MMEngine's checkpoint hook, made safe against kills. It alone writes our state.

    Files are whole or absent, and hold only plain data. An old one is deleted only once
    `last_checkpoint` names a newer one. Rank 0 keeps each finished epoch in memory until the
    next, so that it can still be saved when the run is stopped. The epoch with the best
    validation is kept as `best.pth`, unless `save_best` is set. A hook that has state gives it as
    a dict, from a method `checkpoint_state()`.

    Args:
        **options: Those of MMEngine's `CheckpointHook`. `by_epoch` must stay True.

    Example:
        >>> default_hooks = dict(checkpoint=dict(type='SafeCheckpointHook', interval=5))
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**{'backend_args': {'backend': 'mmvi2clr_atomic'}, **options})
        if not self.by_epoch:
            raise InputError('SafeCheckpointHook saves between epochs only: by_epoch must be True.')
        self._finished: dict[str, Any] = {}
        self._saved_epoch = 0
        self._best: dict[str, Any] = {}
        self._writing = threading.Lock()

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        if not runner.cfg.get('resume'):
            if dist.is_main_process() and os.path.isfile(loaded_file(runner)):
                digest = run_inputs.file_digest(loaded_file(runner))
                runner.message_hub.update_info('load_from_digest', digest)  # checkpoints keep it
            return
        if 'optimizer' not in checkpoint:
            raise InputError(f'{loaded_file(runner)}: has no optimiser to resume; use load_from.')
        require_same_tensors(runner, checkpoint)
        reconcile(runner, checkpoint)
        run_inputs.require_same_videos(runner, checkpoint.get(KEY, {}), checkpoint['meta']['epoch'])
        # An epoch has another length on another number of ranks, or with other videos.
        checkpoint['meta']['iter'] = checkpoint['meta']['epoch'] * len(runner.train_dataloader)

    def before_train(self, runner: Runner) -> None:
        super().before_train(runner)
        self._config_text = runner.cfg.pretty_text
        self._videos = run_inputs.training_videos(runner)
        if not dist.is_main_process():
            return
        if runner.epoch >= runner.max_epochs:
            runner.logger.warning(f'The run has finished its {runner.epoch} epochs: none are left.')
        Path(runner.work_dir, UNFINISHED).touch()
        if runner.val_loop is not None:
            self._validation = run_inputs.validation_digest(runner)
            if runner.epoch > 0:
                self._resume_best(runner)

    def after_train_epoch(self, runner: Runner) -> None:
        if dist.is_main_process():
            checkpoint = snapshot(runner, self._config_text)
            if not self.save_optimizer:
                del checkpoint['optimizer']
            if not self.save_param_scheduler:
                checkpoint.pop('param_schedulers', None)
            self._finished = checkpoint
        super().after_train_epoch(runner)  # calls `_save_checkpoint` at the interval

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """Adds our state, and turns everything into plain data."""
        for name, tensor in checkpoint['state_dict'].items():
            if not tensor.isfinite().all():
                raise TrainingError(f'{name} is not finite, so the last good checkpoint is kept.')
        ours = checkpoint.setdefault(KEY, {})
        ours.update(format_version=FORMAT_VERSION, config=recorded_config(runner))
        ours.update(self._videos, folder=os.path.abspath(self.out_dir))
        for hook in runner.hooks:
            if hasattr(hook, 'checkpoint_state'):
                ours.update(hook.checkpoint_state())
        # Log histories are pickled objects, and only smooth the first log lines after a resume.
        hub = checkpoint['message_hub']
        hub['log_scalars'] = {}
        hub['resumed_keys'] = dict.fromkeys(hub['runtime_info'], True)
        for name in checkpoint.keys() - {'state_dict'}:
            checkpoint[name] = as_plain_data(checkpoint[name])

    def after_val_epoch(self, runner: Runner, metrics: dict) -> None:
        super().after_val_epoch(runner, metrics)
        if self._finished and not self.save_best:
            self._keep_if_best(runner, metrics)

    def after_train(self, runner: Runner) -> None:
        if self.save_last:
            self.save_finished_epoch(runner)  # another hook may have ended the run early
        super().after_train(runner)
        if dist.is_main_process():
            Path(runner.work_dir, UNFINISHED).unlink(missing_ok=True)

    def save_finished_epoch(self, runner: Runner) -> None:
        """Writes the last finished epoch, unless that is done. Any thread may call it."""
        with self._writing:
            checkpoint = self._finished
            if not checkpoint or checkpoint['meta']['epoch'] == self._saved_epoch:
                return
            epoch = checkpoint['meta']['epoch']
            # A resumed run must know which files are its own to delete.
            saved_epochs = sorted({*runner.message_hub.get_info('saved_epochs', ()), epoch})
            checkpoint['message_hub']['runtime_info']['saved_epochs'] = saved_epochs
            checkpoint['message_hub']['resumed_keys']['saved_epochs'] = True
            self.last_ckpt = str(self._file_of(epoch))
            save_checkpoint(checkpoint, self.last_ckpt, backend_args=self.backend_args)
            point_to(runner.work_dir, self.last_ckpt)
            runner.message_hub.update_info('saved_epochs', saved_epochs)
            self._saved_epoch = epoch
            runner.logger.info(f'Epoch {epoch} is saved in {self.last_ckpt}.')
            if self.max_keep_ckpts > 0:
                for old in saved_epochs[: -self.max_keep_ckpts]:
                    self._file_of(old).unlink(missing_ok=True)

    def _save_checkpoint(self, runner: Runner) -> None:
        self.save_finished_epoch(runner)

    def _file_of(self, epoch: int) -> Path:
        return Path(self.out_dir, self.filename_tmpl.format(epoch))

    def _resume_best(self, runner: Runner) -> None:
        """Takes up the score of `best.pth`, or moves the file aside if it has another meaning."""
        path = Path(self.out_dir, BEST)
        with suppress(InputError, KeyError):
            self._best = read_checkpoint(path)[KEY]['best']
        if self._best and self._best.get('validation') != self._validation:
            self._best = {}
            folder = set_aside(path.parent, [path])
            runner.logger.warning(
                f'{BEST} was chosen by another validation, so it has moved to {folder}.'
            )

    def _keep_if_best(self, runner: Runner, metrics: dict) -> None:
        metric = next((name for name in metrics if _HIGHER_IS_BETTER.search(name)), None)
        # An encoder that has not yet seen whole backgrounds is of no use on plain clips.
        background = getattr(unwrap(runner.model).data_preprocessor, 'background', 1)
        if metric is None or background < 1:
            return
        if self._best.get('metric') == metric and metrics[metric] <= self._best['score']:
            return
        epoch = self._finished['meta']['epoch']
        path = str(Path(self.out_dir, BEST))
        self._best = {
            'metric': metric,
            'score': float(metrics[metric]),
            'epoch': epoch,
            'validation': self._validation,
        }
        checkpoint = {**self._finished, KEY: {**self._finished[KEY], 'best': self._best}}
        save_checkpoint(checkpoint, path, backend_args=self.backend_args)
        runner.logger.info(f'Epoch {epoch} has the best {metric} so far, and is kept in {path}.')
