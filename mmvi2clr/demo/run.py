"""A few minutes of pretraining, with retrieval before and after."""

from pathlib import Path
from typing import Any

from mmengine.hooks import Hook

from mmvi2clr.config_files import load_config
from mmvi2clr.datasets.lists import read_videos
from mmvi2clr.demo.videos import MOTIONS, write_collection
from mmvi2clr.engine.launch import train
from mmvi2clr.engine.options import use_videos

_SAMPLES = 20_000  # about two minutes on two cores
_MAX_EPOCHS = 100


class _Scores(Hook):
    def __init__(self) -> None:
        self.history: list[dict[str, float]] = []

    def after_val_epoch(self, runner: Any, metrics: dict[str, float]) -> None:
        self.history.append(metrics)


def run_demo(videos: str | None, work_dir: Path, epochs: int | None = None) -> None:
    cfg = load_config('vi2clr_tiny')
    generated = videos is None
    if videos is None:
        videos = str(write_collection(work_dir / 'videos' / 'train', per_class=64, seed=0))
        val_videos: str | None = str(write_collection(work_dir / 'videos' / 'val', 25, seed=1))
    collection = read_videos(videos)
    if not generated:
        val_videos = videos if collection.labels is not None else None

    epochs = epochs or max(2, min(_MAX_EPOCHS, _SAMPLES // len(collection)))
    cfg.merge_from_dict(
        {
            'work_dir': str(work_dir),
            'randomness.seed': 0,
            'train_cfg': {'max_epochs': epochs, 'val_interval': max(1, epochs // 4)},
            'train_dataloader.batch_size': max(
                2, min(cfg.train_dataloader.batch_size, len(collection))
            ),
            'log_level': 'WARNING',
        }
    )
    use_videos(cfg, videos, val_videos, None)
    scores = _Scores()
    print(
        f'Pretraining on {len(collection)} videos for {epochs} epochs, without labels.', flush=True
    )
    train(cfg, hooks=[scores, _Progress()])

    if scores.history:
        chance = f' (chance is {100 / len(MOTIONS):.0f})' if generated else ''
        print(f'Retrieval R@1 in percent{chance}:')
        for encoder in ('video', 'image'):
            before, after = (scores.history[i][f'retrieval/{encoder}_R@1'] for i in (0, -1))
            print(f'  {encoder} encoder: {before:.1f} before, {after:.1f} after')
        if generated:
            print('The classes differ by motion alone, which a single frame hardly shows.')
    else:
        print('Retrieval needs labels: give a folder with a subfolder per class to see it.')
    print(f'Checkpoint: {work_dir / f"epoch_{epochs}.pth"}')


class _Progress(Hook):
    def after_train_epoch(self, runner: Any) -> None:
        done = runner.epoch + 1
        if done % max(1, runner.max_epochs // 10) == 0:
            loss = runner.message_hub.get_scalar('train/loss').mean(len(runner.train_dataloader))
            print(f'  epoch {done}/{runner.max_epochs}, loss {loss:.2f}', flush=True)
