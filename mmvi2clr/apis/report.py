"""A page on what a pretraining run has learned."""

from dataclasses import dataclass
from pathlib import Path

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.report.run_report import recommend, write_report
from mmvi2clr.report.verdict import Verdict
from mmvi2clr.report.work_dir import read_run


@dataclass(frozen=True)
class Report:
    """What `report` wrote and found.

    Args:
        page: The HTML file.
        verdict: Has a `state` ('learning', 'stalled', 'collapsed' or 'unknown'), a `headline` and
            its `reasons`.
        checkpoint: The one that the page recommends, or None if there is none yet.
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
    """
    work_dir = Path(work_dir)
    page = Path(output or work_dir / 'report.html')
    moved = None if videos is None else Videos.of(videos)
    run = read_run(work_dir, moved, str(video_root) if video_root else None)
    with Outputs('report', [page], inputs=[moved, run.videos]) as outputs:
        verdict = write_report(run, outputs.draft(page), work_dir.resolve().name)
    recommended = recommend(run)
    return Report(page, verdict, recommended.path if recommended else None)
