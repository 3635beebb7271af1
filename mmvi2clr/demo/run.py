"""A few minutes of pretraining, with retrieval before and after, and the report."""

from pathlib import Path
from typing import Any

import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmvi2clr.config.files import load_config
from mmvi2clr.datasets.list_writing import entry_of, write_list
from mmvi2clr.datasets.lists import read_videos
from mmvi2clr.demo.videos import PATTERNS, write_collection
from mmvi2clr.engine.launch import train
from mmvi2clr.engine.options import use_videos
from mmvi2clr.report.history import read_history
from mmvi2clr.report.run_report import write_report
from mmvi2clr.utils.errors import InputError

_TRAIN_PER_CLASS, _VAL_PER_CLASS = 48, 25
_MOST_VIDEOS = 400
_SAMPLES = 8_000  # clips to train on
_MAX_EPOCHS = 100


def run_demo(videos: str | None, work_dir: Path, epochs: int | None = None, **listing: Any) -> None:
    cfg = load_config('vi2clr_tiny')
    if videos is None:
        collection = write_collection(work_dir / 'drawn/train', _TRAIN_PER_CLASS, seed=0)
        queries: Path | None = write_collection(work_dir / 'drawn/val', _VAL_PER_CLASS, seed=1)
    else:
        collection = queries = _few_enough(videos, work_dir, listing)
    listed = read_videos(collection)
    try:
        queries = None if listed.labels is None else queries
    except InputError as error:
        print(f'The labels are not used: {error}')
        queries = None

    epochs = epochs or min(_MAX_EPOCHS, _SAMPLES // len(listed))
    batch_size = max(2, min(cfg.train_dataloader.batch_size, len(listed)))
    cfg.merge_from_dict(
        {
            'work_dir': str(work_dir),
            'randomness.seed': 0,
            'train_cfg': {'max_epochs': epochs, 'val_interval': -(-epochs // 4)},
            'train_dataloader.batch_size': batch_size,
            'log_level': 'WARNING',
        }
    )
    use_videos(cfg, str(collection), None if queries is None else str(queries), None)
    print(f'Pretraining on {len(listed)} videos for {epochs} epochs, without their labels.')
    train(cfg, hooks=[_Progress()])

    _print_retrieval(work_dir, generated=videos is None)
    verdict = write_report(work_dir, work_dir / 'report.html')
    print(f'Checkpoint: {work_dir / f"epoch_{epochs}.pth"}')
    print(f'Verdict: {verdict.headline}')
    print(f'Report: {work_dir / "report.html"}')


def _few_enough(collection: str, work_dir: Path, listing: dict[str, Any]) -> Path:
    videos = read_videos(collection, **listing)
    if len(videos) > _MOST_VIDEOS:
        print(f'The demo draws {_MOST_VIDEOS} of {len(videos)} videos; `mmvi2clr train` uses all.')
    elif not listing:
        return Path(collection)
    rows = np.sort(np.random.default_rng(0).permutation(len(videos))[:_MOST_VIDEOS])
    sample = work_dir / 'sample.txt'
    write_list(sample, (entry_of(videos, row) for row in rows))
    return sample


def _print_retrieval(work_dir: Path, generated: bool) -> None:
    history = read_history(work_dir)
    if not history['retrieval/video_R@1']:
        print('Retrieval needs labels: give a folder with a subfolder per class to see it.')
        return
    chance = f' (chance is {100 / len(PATTERNS):.0f})' if generated else ''
    print(f'Retrieval R@1 in percent{chance}:')
    for encoder in ('video', 'image'):
        before, *_, after = history[f'retrieval/{encoder}_R@1'].values()
        before = history[f'untrained/{encoder}_R@1'].get(0, before)
        print(f'  {encoder} encoder: {before:.1f} before, {after:.1f} after')


class _Progress(Hook):
    def after_train_epoch(self, runner: Runner) -> None:
        done = runner.epoch + 1
        if done % max(1, runner.max_epochs // 10) == 0:
            loss = runner.message_hub.get_scalar('train/loss').mean(len(runner.train_dataloader))
            print(f'  epoch {done}/{runner.max_epochs}, loss {loss:.2f}', flush=True)
