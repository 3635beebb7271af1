"""Keeping account of a run's unreadable videos."""

import csv
import io
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.dist import all_gather_object, is_main_process
from mmengine.logging import print_log

from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.errors import TrainingError
from mmvi2clr.utils.files import atomic_write


class SkippedVideos:
    """Names each unreadable video once, lists them all in `file`, and stops a run with too many.

    `known` holds the reasons by address that a resumed run has already reported.
    """

    def __init__(
        self, videos: VideoList, file: Path, max_share: float, known: Mapping[str, str]
    ) -> None:
        self.videos = videos
        self.file = file
        self.max_share = max_share
        self.reasons: dict[str, str] = {}
        if known:
            self.reasons = {each: known[each] for each in videos.addresses() if each in known}
        self._recent: dict[int, str] = {}

    def note(self, batch: dict[str, Any]) -> None:
        """Remembers the videos of this rank's batch that could not be read."""
        for row, error in enumerate(batch['error']):
            if error:
                self._recent[int(batch['index'][row])] = error

    def report(self) -> None:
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
        self._require_enough(failed)
        if new and is_main_process():
            for path, reason in new.items():
                print_log(f'Skipping {path}: {reason}', 'current', logging.WARNING)
            print_log(f'{len(self.reasons)} unreadable videos are listed in {self.file}', 'current')

    def _require_enough(self, failed: dict[str, str]) -> None:
        count = len(self.videos)
        if len(failed) / count <= self.max_share and count - len(failed) >= 2:
            return
        path, reason = next(iter(failed.items()), (self.videos.address(0), 'the only video'))
        raise TrainingError(
            f'{len(failed)} of {count} videos cannot be read, such as {path} '
            f'({reason}); {self.file} lists them. Run `mmvi2clr scan`, or raise '
            f'default_hooks.clustering.max_bad_share from {self.max_share}.'
        )

    def _write(self) -> None:
        table = io.StringIO()
        csv.writer(table, 'excel-tab', lineterminator='\n').writerows(sorted(self.reasons.items()))
        with atomic_write(self.file) as file:
            file.write(table.getvalue().encode(errors='surrogateescape'))
