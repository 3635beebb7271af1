"""Checkpoints that survive a kill, and that open without running code."""

import copy
import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from mmengine import dist
from mmengine.fileio import LocalBackend, register_backend
from mmengine.hooks import CheckpointHook
from mmengine.registry import HOOKS
from mmengine.runner import CheckpointLoader, Runner, save_checkpoint

from mmvi2clr.engine.resuming import reconcile, recorded_config
from mmvi2clr.engine.runners import RESUME_SCHEME, loaded_file, require_same_tensors
from mmvi2clr.utils.checkpoint import FORMAT_VERSION, KEY, as_plain_data, read_checkpoint
from mmvi2clr.utils.compat import unwritten_checkpoint
from mmvi2clr.utils.errors import InputError, TrainingError
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.utils.work_dir import BEST, point_to

_HIGHER_IS_BETTER = re.compile(r'R@|top|acc|mAP|mean1|precision|recall|f1')


@register_backend('mmvi2clr_atomic')
class _AtomicBackend(LocalBackend):
    def put(self, obj: bytes, filepath: str | Path) -> None:
        with atomic_write(filepath) as file:
            file.write(obj)


@CheckpointLoader.register_scheme(prefixes=RESUME_SCHEME)
def _load_for_resume(filename: str, map_location: str | None = None) -> dict[str, Any]:
    """Rank 0 reads the file as plain data and sends it to the others, who need not see it."""
    path = filename.removeprefix(RESUME_SCHEME)
    message = [read_checkpoint(path) if dist.is_main_process() else {}]
    dist.broadcast_object_list(message)
    checkpoint = message[0]
    checkpoint.get('meta', {}).pop('config', None)  # MMEngine would execute this text
    return checkpoint


@HOOKS.register_module()
class SafeCheckpointHook(CheckpointHook):
    """MMEngine's hook, but files are whole or absent, hold only plain data, and an old one is
    deleted only once `last_checkpoint` names a newer one.

    Rank 0 holds every finished epoch in memory until the next, for `save_finished_epoch` and for
    `best.pth`, which takes the epoch with the best validation unless `save_best` is set.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**{'backend_args': {'backend': 'mmvi2clr_atomic'}, **options})
        if not self.by_epoch:
            raise InputError('SafeCheckpointHook saves between epochs only: by_epoch must be True.')
        self._finished: dict[str, Any] = {}
        self._saved_epoch = 0
        self._best: dict[str, Any] = {}
        self._writing = threading.Lock()

    def before_train(self, runner: Runner) -> None:
        super().before_train(runner)
        self._config_text = runner.cfg.pretty_text
        if runner.epoch and dist.is_main_process():
            with suppress(InputError, KeyError):
                self._best = read_checkpoint(Path(self.out_dir, BEST))[KEY]['best']

    def after_train_epoch(self, runner: Runner) -> None:
        if dist.is_main_process():
            epoch = runner.epoch + 1
            checkpoint = unwritten_checkpoint(
                runner,
                self._config_text,
                save_optimizer=self.save_optimizer,
                save_param_scheduler=self.save_param_scheduler,
                meta={'epoch': epoch, 'iter': runner.iter},
            )
            self._finished = copy.deepcopy(checkpoint)
        super().after_train_epoch(runner)

    def _save_checkpoint(self, runner: Runner) -> None:
        self.save_finished_epoch(runner)

    def after_train(self, runner: Runner) -> None:
        if self.save_last:
            self.save_finished_epoch(runner)  # another hook may have ended the run early
        super().after_train(runner)

    def save_finished_epoch(self, runner: Runner) -> None:
        """Writes the last finished epoch, unless that is done. Any thread may call it."""
        with self._writing:
            checkpoint = self._finished
            if not checkpoint or checkpoint['meta']['epoch'] == self._saved_epoch:
                return
            epoch, hub = checkpoint['meta']['epoch'], checkpoint['message_hub']
            kept = sorted({*runner.message_hub.get_info('saved_epochs', ()), epoch})
            hub['runtime_info']['saved_epochs'], hub['resumed_keys']['saved_epochs'] = kept, True
            self.last_ckpt = str(Path(self.out_dir, self.filename_tmpl.format(epoch)))
            save_checkpoint(checkpoint, self.last_ckpt, backend_args=self.backend_args)
            point_to(runner.work_dir, self.last_ckpt)
            runner.message_hub.update_info('saved_epochs', kept)
            self._saved_epoch = epoch
            runner.logger.info(f'Epoch {epoch} is saved in {self.last_ckpt}.')
            for old in kept[: -self.max_keep_ckpts] if self.max_keep_ckpts > 0 else ():
                Path(self.out_dir, self.filename_tmpl.format(old)).unlink(missing_ok=True)

    def after_val_epoch(self, runner: Runner, metrics: dict) -> None:
        super().after_val_epoch(runner, metrics)
        metric = next((name for name in metrics if _HIGHER_IS_BETTER.search(name)), None)
        checkpoint = self._finished
        if self.save_best or not (metric and checkpoint):
            return
        if self._best.get('metric') != metric or metrics[metric] > self._best['score']:
            epoch, path = checkpoint['meta']['epoch'], str(Path(self.out_dir, BEST))
            self._best = {'metric': metric, 'score': float(metrics[metric]), 'epoch': epoch}
            best = {**checkpoint, KEY: {**checkpoint[KEY], 'best': self._best}}
            save_checkpoint(best, path, backend_args=self.backend_args)
            runner.logger.info(
                f'Epoch {epoch} has the best {metric} so far, and is kept in {path}.'
            )

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        for name, tensor in checkpoint['state_dict'].items():
            if not tensor.isfinite().all():
                raise TrainingError(f'{name} is not finite, so the last good checkpoint is kept.')
        # Log histories are pickled objects, and only smooth the first log lines after a resume.
        hub = checkpoint['message_hub']
        hub['log_scalars'] = {}
        hub['resumed_keys'] = dict.fromkeys(hub['runtime_info'], True)
        config = recorded_config(runner)
        checkpoint.setdefault(KEY, {}).update(format_version=FORMAT_VERSION, config=config)
        checkpoint.update({k: as_plain_data(v) for k, v in checkpoint.items() if k != 'state_dict'})

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        if not runner.cfg.get('resume'):
            return
        if 'optimizer' not in checkpoint:
            raise InputError(f'{loaded_file(runner)}: has no optimiser to resume; use load_from.')
        require_same_tensors(runner, checkpoint)
        reconcile(runner, checkpoint)
        # An epoch has another length on another number of ranks, or with other videos.
        checkpoint['meta']['iter'] = checkpoint['meta']['epoch'] * len(runner.train_dataloader)
