"""Keeping account of unreadable videos."""

import csv
import io
import logging
from pathlib import Path
from typing import Any

from mmengine.dist import all_gather_object, is_main_process
from mmengine.logging import print_log

from mmvi2clr.datasets.lists import VideoList
from mmvi2clr.errors import TrainingError
from mmvi2clr.files import atomic_write

SKIPPED_FILE = 'skipped_videos.tsv'


class SkippedVideos:
    """Names each unreadable video once, lists them all, and stops a run that has too many."""

    def __init__(self, videos: VideoList, work_dir: str, max_share: float) -> None:
        self.videos, self.max_share = videos, max_share
        self.file = Path(work_dir, SKIPPED_FILE)
        self.reasons: dict[str, str] = {}
        self._recent: dict[int, str] = {}

    def note(self, batch: dict[str, Any]) -> None:
        for row, error in enumerate(batch['error']):
            if error:
                self._recent[int(batch['index'][row])] = error

    def settle(self) -> None:
        """Pools what all ranks noted since the last call. All ranks must call it."""
        failed = {
            self.videos.path(index): reason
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
            path, reason = next(iter(failed.items()), (self.videos.path(0), 'the only video'))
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
