"""The page about a pretraining run."""

import math
import shlex
from pathlib import Path
from typing import Any

from mmvi2clr.report.gallery import gallery_data
from mmvi2clr.report.page import write_page
from mmvi2clr.report.training_views import training_views
from mmvi2clr.report.verdict import Verdict, judge
from mmvi2clr.report.work_dir import Run

_TRAINING_VIEWS = 6


def write_report(run: Run, output: Path, title: str) -> Verdict:
    max_epochs = (run.config.get('train_cfg') or {}).get('max_epochs')
    verdict = judge(run.history, max_epochs)
    gallery = run.clustered and gallery_data(run.clustered)
    series = {
        name: [[epoch, round(value, 5)] for epoch, value in values.items() if math.isfinite(value)]
        for name, values in run.history.series.items()
    }
    data = {
        'gallery': gallery,
        'series': series,
        'warmup': run.history.warmup,
        'views': _views(run, gallery['videos']) if gallery else [],
    }
    context = {'run': run, 'verdict': verdict, 'max_epochs': max_epochs}
    context['commands'] = next_commands(run) if verdict.state == 'learning' else []
    write_page('report.html', output, title, data, run.skipped, **context)
    return verdict


def recommended_checkpoint(run: Run) -> Path | None:
    # Only the last checkpoints have seen plain clips, however an earlier one scored.
    if run.best and run.history['motion/background'].get(run.best['epoch'], 1) == 1:
        return run.best['path']
    return run.checkpoint


def next_commands(run: Run) -> list[str]:
    """What to do with a run that has learned."""
    checkpoint = recommended_checkpoint(run)
    if not (checkpoint and run.videos):
        return []
    model = shlex.quote(str(checkpoint))
    videos = shlex.quote(run.videos.paths) if isinstance(run.videos.paths, str) else 'VIDEOS'
    return [
        f'mmvi2clr cluster {model} {videos} -o sorted',
        f'mmvi2clr train finetune_videos --videos LABELLED --cfg-options load_from={model}',
    ]


def _views(run: Run, shown: list[dict[str, Any]]) -> list[dict[str, Any]]:
    readable = [number for number, video in enumerate(shown) if 'picture' in video]
    if not (run.config and run.clustered and readable):
        return []
    numbers = readable[:: max(1, len(readable) // _TRAINING_VIEWS)][:_TRAINING_VIEWS]
    paths = [run.clustered.address(shown[n]['row']) for n in numbers]
    views = zip(numbers, training_views(paths, run.config), strict=True)
    return [{'video': number, 'views': list(each.items())} for number, each in views if each]
