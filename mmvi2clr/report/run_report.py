"""The page about a pretraining run."""

import math
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from mmvi2clr.report.gallery import examples, gallery_data
from mmvi2clr.report.page import write_page
from mmvi2clr.report.training_views import training_views
from mmvi2clr.report.verdict import Verdict, best_untrained, divergence, judge, noise_between
from mmvi2clr.report.work_dir import Run

_TRAINING_VIEWS = 6


class Recommended(NamedTuple):
    path: Path
    epoch: int
    reason: str


def write_report(run: Run, output: Path, title: str) -> Verdict:
    max_epochs = (run.config.get('train_cfg') or {}).get('max_epochs')
    recommended = recommend(run)
    verdict = judge(run.history, max_epochs, recommended.epoch if recommended else None)
    if verdict.state == 'collapsed' and not divergence(run.history):
        recommended = None  # whereas a checkpoint is only ever saved with finite weights
    data = {'gallery': None, 'views': [], **_chart_data(run, recommended)}
    if run.clustered:
        pooling = run.config.get('model', {}).get('pooling', {}).get('type')
        data |= gallery_data(run.clustered, output, motion_pooled=pooling == 'MotionPooling')
        data['views'] = _views(run, data['root']['absolute'], data['gallery']['videos'])
    context = {
        'title': title,
        'run': run,
        'verdict': verdict,
        'max_epochs': max_epochs,
        'recommended': recommended,
        'has_diverged': bool(divergence(run.history)),
        'commands': next_commands(run) if verdict.state == 'learning' else [],
    }
    write_page('report.html', output, data, run.skipped, **context)
    return verdict


def recommend(run: Run) -> Recommended | None:
    """best.pth, unless it has seen only the motion view, and else the last checkpoint."""
    if run.best and run.history['motion/background'].get(run.best['epoch'], 1) == 1:
        return Recommended(run.best['path'], run.best['epoch'], 'the best in validation')
    if run.checkpoint is None:
        return None
    aside = '; best.pth is from before the clips were plain' if run.best else ''
    return Recommended(run.checkpoint, run.clustered_at, f'the last that was saved{aside}')


def next_commands(run: Run) -> list[str]:
    """What to do with a run that has learned."""
    recommended = recommend(run)
    if not (recommended and run.videos):
        return []
    model = shlex.quote(str(recommended.path))
    videos = shlex.quote(run.videos.paths) if isinstance(run.videos.paths, str) else 'VIDEOS'
    return [
        f'mmvi2clr cluster {model} {videos} -o sorted',
        f'mmvi2clr train finetune_videos --videos LABELLED --cfg-options load_from={model}',
    ]


def _chart_data(run: Run, recommended: Recommended | None) -> dict[str, Any]:
    """From the very history that the verdict reads."""
    history = run.history.on_like_clips()
    series = {
        name: [[epoch, round(value, 5)] for epoch, value in values.items() if math.isfinite(value)]
        for name, values in history.series.items()
    }
    scores = history[f'retrieval/{history.deployed}_R@1']
    noise = None
    if len(scores) > 1 and history.num_queries:
        epoch = recommended.epoch if recommended and recommended.epoch in scores else max(scores)
        points = noise_between(history, history.deployed, min(scores), epoch)
        noise = {'stream': history.deployed, 'around': scores[min(scores)], 'points': points}
    baseline = best_untrained(history)
    return {
        'series': series,
        'warmup': history.warmup,
        'noise': noise,
        'baseline': baseline and baseline[1],
        'recommended': recommended and recommended.epoch,
    }


def _views(run: Run, root: str, videos: list[dict[str, Any]]) -> list[dict[str, Any]]:
    names = examples(videos, _TRAINING_VIEWS)
    if not (run.config and names):
        return []
    views = zip(names, training_views([root + name for name in names], run.config), strict=True)
    return [{'name': name, 'views': list(each.items())} for name, each in views if each]
