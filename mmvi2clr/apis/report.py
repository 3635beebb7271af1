"""A page on what a pretraining run has learned."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.datasets.videos import Videos, VideosLike
from mmvi2clr.report.run_report import recommend, write_report
from mmvi2clr.report.verdict import Verdict
from mmvi2clr.report.work_dir import Run, read_run
from mmvi2clr.utils.files import check_writable
from mmvi2clr.utils.work_dir import files_of_run
from mmvi2clr.video.segments import Segment


@dataclass(frozen=True)
class Report:
    """What `report` wrote and found.

    Args:
        page: The HTML file.
        verdict: Has a `state` ('learning', 'stalled', 'collapsed' or 'unknown'), a `headline` and
            its `reasons`.
        checkpoint: The one that the page recommends, or None if there is none yet.

    Example:
        >>> report('work_dirs/demo').verdict.headline
        'Learning'
    """

    page: Path
    verdict: Verdict
    checkpoint: Path | None


def report(
    work_dir: str | Path,
    output: str | Path | None = None,
    *,
    videos: VideosLike | None = None,
    video_root: str | Path | None = None,
) -> Report:
    """Writes one offline page on a pretraining run, while it runs or afterwards.

    Args:
        work_dir: The run's folder.
        output: The page. By default it is `report.html` in that folder.
        videos: The training videos, if they have moved.
        video_root: Where the paths in their list start, if that has moved.

    Example:
        >>> report('work_dirs/demo').page
        PosixPath('work_dirs/demo/report.html')
    """
    work_dir = Path(work_dir)
    page = Path(output or work_dir / 'report.html')
    moved = None if videos is None else Videos.of(videos)
    run = read_run(work_dir, moved, str(video_root) if video_root else None)
    check_writable(page, _inputs(work_dir, run))
    verdict = write_report(run, page, work_dir.resolve().name)
    recommended = recommend(run)
    return Report(page, verdict, recommended.path if recommended else None)


def _inputs(work_dir: Path, run: Run) -> Iterator[str | Path]:
    for path in files_of_run(work_dir):
        if path.is_dir():
            yield from path.rglob('*')
        elif path.name != 'report.html':
            yield path
    if run.videos:
        yield from (path for path, _ in run.videos.named_paths())
    if run.clustered:
        addresses = map(run.clustered.address, range(len(run.clustered.names)))
        yield from (Segment.at(address).path for address in addresses)
