"""Saving checkpoints that survive a kill, and that open without running code."""

import copy
import os
import threading
import time
from pathlib import Path
from typing import Any

import mmengine
from mmengine import dist
from mmengine.fileio import LocalBackend, register_backend
from mmengine.hooks import CheckpointHook
from mmengine.registry import HOOKS
from mmengine.runner import Runner, save_checkpoint
from mmengine.runner.checkpoint import weights_to_cpu
from mmengine.utils import apply_to

from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.engine.run.best_epoch import BestEpoch
from mmvi2clr.engine.run.checkpoints import (
    file_digest,
    loaded_file,
    recorded_config,
    recorded_videos,
)
from mmvi2clr.engine.run.resuming import reconcile
from mmvi2clr.utils.checkpoint import FORMAT_VERSION, KEY, as_plain_data
from mmvi2clr.utils.errors import InputError, TrainingError
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.utils.work_dir import BEST, UNFINISHED, point_to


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
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**{'backend_args': {'backend': 'mmvi2clr_atomic'}, **options})
        if not self.by_epoch:
            raise InputError('SafeCheckpointHook saves between epochs only: by_epoch must be True.')
        self._finished: dict[str, Any] = {}
        self._saved_epoch = 0
        self._best: BestEpoch | None = None
        self._writing = threading.Lock()

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        if runner.cfg.get('resume'):
            reconcile(runner, checkpoint)
        elif dist.is_main_process() and os.path.isfile(loaded_file(runner)):
            runner.message_hub.update_info('load_from_digest', file_digest(loaded_file(runner)))

    def before_train(self, runner: Runner) -> None:
        super().before_train(runner)
        self._config_text = runner.cfg.pretty_text
        self._videos = recorded_videos(runner)
        if not dist.is_main_process():
            return
        if runner.epoch >= runner.max_epochs:
            runner.logger.warning(f'The run has finished its {runner.epoch} epochs: none are left.')
        if runner.val_loop is not None and not self.save_best:
            self._best = BestEpoch(runner, Path(self.out_dir, BEST))
        Path(runner.work_dir, UNFINISHED).touch()

    def after_train_epoch(self, runner: Runner) -> None:
        if dist.is_main_process():
            self._finished = self._snapshot(runner)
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
        if self._finished and self._best:
            self._best.keep_if_better(self._finished, metrics)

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

    def _snapshot(self, runner: Runner) -> dict[str, Any]:
        """The checkpoint of the epoch that is ending, in MMEngine's layout, as a copy in memory.

        `Runner.save_checkpoint` cannot build one without writing it, laying out the config and
        calling git, which take longer than a short epoch.
        """
        meta = {
            'epoch': runner.epoch + 1,
            'iter': runner.iter,
            'cfg': self._config_text,
            'seed': runner.seed,
            'experiment_name': runner.experiment_name,
            'time': time.strftime('%Y%m%d_%H%M%S'),
            'mmengine_version': mmengine.__version__,
        }
        if hasattr(runner.train_dataloader.dataset, 'metainfo'):
            meta['dataset_meta'] = runner.train_dataloader.dataset.metainfo
        checkpoint = {
            'meta': meta,
            'state_dict': weights_to_cpu(unwrap(runner.model).state_dict()),
            'message_hub': _on_cpu(runner.message_hub.state_dict()),
        }
        if self.save_optimizer:
            checkpoint['optimizer'] = _on_cpu(runner.optim_wrapper.state_dict())
        if self.save_param_scheduler and runner.param_schedulers is not None:
            checkpoint['param_schedulers'] = apply_to(
                runner.param_schedulers,
                lambda each: hasattr(each, 'state_dict'),
                lambda scheduler: scheduler.state_dict(),
            )
        runner.call_hook('before_save_checkpoint', checkpoint=checkpoint)
        return copy.deepcopy(checkpoint)


def _on_cpu(state: dict[str, Any]) -> dict[str, Any]:
    return apply_to(state, lambda value: hasattr(value, 'cpu'), lambda tensor: tensor.cpu())


def save_last_epoch(runner: Runner) -> None:
    for hook in runner.hooks:
        if isinstance(hook, SafeCheckpointHook) and hook.save_last:
            hook.save_finished_epoch(runner)
