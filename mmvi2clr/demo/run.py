"""A few minutes of pretraining, with retrieval before and after."""

import logging
import math
import sys
from pathlib import Path

import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmvi2clr.config.files import load_config
from mmvi2clr.demo.videos import write_collection
from mmvi2clr.engine.run.training import run_training
from mmvi2clr.engine.run.video_config import use_videos
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.lists.writing import entry_of
from mmvi2clr.report.history import read_history
from mmvi2clr.utils.errors import InputError

_TRAIN_PER_CLASS = 48
_VAL_PER_CLASS = 25
_MOST_VIDEOS = 400
_SAMPLES = 8_000  # clips to train on
_MAX_EPOCHS = 100
_VALIDATIONS = 4

logger = logging.getLogger('mmvi2clr')


def pretrain_briefly(videos: Videos | None, work_dir: Path, epochs: int | None) -> None:
    """Draws videos if there are none."""
    queries: Videos | None
    if videos is None:
        videos = Videos(write_collection(work_dir / 'drawn/train', _TRAIN_PER_CLASS, seed=0))
        queries = Videos(write_collection(work_dir / 'drawn/val', _VAL_PER_CLASS, seed=1))
    else:
        queries = videos if _has_labels(videos.read()) else None
    count = len(videos.read())
    epochs = epochs or min(_MAX_EPOCHS, _SAMPLES // count)

    cfg = load_config('vi2clr_tiny')
    cfg.merge_from_dict(
        {
            'work_dir': str(work_dir),
            'randomness.seed': 0,
            'train_cfg': {'max_epochs': epochs, 'val_interval': math.ceil(epochs / _VALIDATIONS)},
            'train_dataloader.batch_size': max(2, min(cfg.train_dataloader.batch_size, count)),
            'log_level': 'WARNING',
        }
    )
    use_videos(cfg, videos, queries)
    logger.info(f'Pretraining on {count} videos for {epochs} epochs, without their labels.')
    run_training(cfg, [_Progress()])


def retrieval_before_and_after(work_dir: Path) -> dict[str, tuple[float, float]]:
    history = read_history(work_dir).on_like_clips()
    found = {}
    for encoder in ('video', 'image'):
        if scores := history[f'retrieval/{encoder}_R@1']:
            found[encoder] = (scores[min(scores)], scores[max(scores)])
    return found


def sample_of(videos: Videos) -> list[tuple[str, str, str]]:
    """The entries of a list of some of them, or none if they are few enough as they are."""
    listed = videos.read()
    if len(listed) <= _MOST_VIDEOS:
        return []
    logger.info(f'The demo draws {_MOST_VIDEOS} of {len(listed)} videos; `train` uses all.')
    rows = np.sort(np.random.default_rng(0).permutation(len(listed))[:_MOST_VIDEOS])
    return [entry_of(listed, row) for row in rows]


def _has_labels(listed: VideoList) -> bool:
    try:
        return listed.labels is not None
    except InputError as error:
        logger.warning(f'The labels are not used: {error}')
        return False


class _Progress(Hook):
    """Shows the loss ten times in a run, whose own log is kept quiet."""

    def after_train_epoch(self, runner: Runner) -> None:
        done = runner.epoch + 1
        if done % max(1, runner.max_epochs // 10) == 0:
            loss = runner.message_hub.get_scalar('train/loss').mean(len(runner.train_dataloader))
            print(f'  epoch {done}/{runner.max_epochs}, loss {loss:.2f}', file=sys.stderr)
