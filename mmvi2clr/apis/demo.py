"""A few minutes of pretraining, and its report."""

from dataclasses import dataclass
from pathlib import Path

from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.apis.report import Report, report
from mmvi2clr.demo.run import pretrain_briefly, retrieval_before_and_after, sample_of
from mmvi2clr.demo.videos import PATTERNS
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.lists.writing import write_list


@dataclass(frozen=True)
class Demo:
    """How the demo's run went.

    Args:
        retrieval: R@1 in percent before and after training, for 'video' and for 'image'. It is
            empty if the videos have no labels.
        chance: What guessing scores on the drawn videos, or None for your own.
        report: The page, the verdict and the checkpoint.
    """

    retrieval: dict[str, tuple[float, float]]
    chance: float | None
    report: Report


def demo(
    videos: VideosLike | None = None,
    *,
    work_dir: str | Path = 'work_dirs/demo',
    epochs: int | None = None,
) -> Demo:
    """Pretrains a tiny network for a few minutes, and writes its report.

    Args:
        videos: Your videos, of which at most 400 are used. By default some are drawn.
        work_dir: For all that it writes.
        epochs: By default, as many as take a few minutes on a laptop.
    """
    work_dir = Path(work_dir)
    # This refuses now what would be in the way at the end.
    Outputs('report', [work_dir / 'report.html'])
    own = None if videos is None else Videos.of(videos)
    if own and (entries := sample_of(own)):
        sample = work_dir / 'sample.txt'
        with Outputs('demo', [sample], inputs=[own]) as outputs:
            write_list(outputs.draft(sample), entries)
        own = Videos(sample)
    pretrain_briefly(own, work_dir, epochs)
    chance = 100 / len(PATTERNS) if videos is None else None
    return Demo(retrieval_before_and_after(work_dir), chance, report(work_dir))
