"""Keeping account of unreadable videos."""

import csv
import io
import logging
from pathlib import Path
from typing import Any

from mmengine.dist import all_gather_object, is_main_process
from mmengine.hooks import Hook
from mmengine.logging import print_log
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mmvi2clr.utils.checkpoint import KEY
from mmvi2clr.utils.errors import TrainingError
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.utils.work_dir import SKIPPED_FILE


@HOOKS.register_module()
class BadVideosHook(Hook):
    """Names each unreadable video once, lists them all, and stops a run that has too many."""

    priority = 38  # before a checkpoint is written

    def __init__(self, max_share: float = 0.1) -> None:
        self.max_share = max_share
        self.reasons: dict[str, str] = {}
        self._recent: dict[int, str] = {}

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        self.reasons = dict(checkpoint.get(KEY, {}).get('skipped', {}))

    def before_train(self, runner: Runner) -> None:
        self.videos = runner.train_dataloader.dataset.videos
        self.file = Path(runner.work_dir, SKIPPED_FILE)
        paths = self.videos.addresses() if self.reasons and runner.epoch else ()
        self.reasons = {path: self.reasons[path] for path in paths if path in self.reasons}

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: dict, outputs: dict
    ) -> None:
        self.note(data_batch)

    def after_train_epoch(self, runner: Runner) -> None:
        self.settle()

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        checkpoint.setdefault(KEY, {})['skipped'] = self.reasons

    def note(self, batch: dict[str, Any]) -> None:
        for row, error in enumerate(batch['error']):
            if error:
                self._recent[int(batch['index'][row])] = error

    def settle(self) -> None:
        """Pools what all ranks noted since the last call. All ranks must call it."""
        failed = {
            self.videos.address(index): reason
            for recent in all_gather_object(self._recent)
            for index, reason in sorted(recent.items())
        }
        self._recent = {}
        new = {path: reason for path, reason in failed.items() if path not in self.reasons}
        self.reasons.update(new)
        if is_main_process() and (new or self.file.exists()):
            self._write()
        share = len(failed) / len(self.videos)
        if share > self.max_share or len(self.videos) - len(failed) < 2:
            path, reason = next(iter(failed.items()), (self.videos.address(0), 'the only video'))
            raise TrainingError(
                f'{len(failed)} of {len(self.videos)} videos cannot be read, such as {path} '
                f'({reason}); {self.file} lists them. Run `mmvi2clr scan`, or raise '
                f'default_hooks.clustering.max_bad_share from {self.max_share}.'
            )
        if new and is_main_process():
            for path, reason in new.items():
                print_log(f'Skipping {path}: {reason}', 'current', logging.WARNING)
            print_log(f'{len(self.reasons)} unreadable videos are listed in {self.file}', 'current')

    def _write(self) -> None:
        table = io.StringIO()
        csv.writer(table, 'excel-tab', lineterminator='\n').writerows(sorted(self.reasons.items()))
        with atomic_write(self.file) as file:
            file.write(table.getvalue().encode(errors='surrogateescape'))
