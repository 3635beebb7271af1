"""An epoch of the guided recipe, with its cache warm, beside one from scratch.

    python benchmarks/guided.py VIDEOS

The guided recipe is timed with its own video encoder, and with that of the from-scratch one.
"""

import argparse
import tempfile
import time
import uuid
from statistics import median
from typing import Any

import numpy as np
import torch
from measure import hardware
from mmengine.hooks import Hook

from mmvi2clr.config.files import load_config
from mmvi2clr.engine.run.training import run_training
from mmvi2clr.engine.run.video_config import use_videos


class EpochEnds(Hook):
    def __init__(self) -> None:
        self.times: list[float] = []

    def after_train_epoch(self, runner: Any) -> None:
        self.times.append(time.perf_counter())


def epoch_seconds(cfg: Any, args: argparse.Namespace) -> tuple[float, Any]:
    """The median, reclustering included. The first epoch, which fills the cache, is left out."""
    with tempfile.TemporaryDirectory() as folder:
        options = {
            'work_dir': folder,
            'experiment_name': uuid.uuid4().hex,
            'log_level': 'WARNING',
            'train_cfg.max_epochs': 1 + args.epochs,
            'default_hooks.checkpoint': None,
            'default_hooks.clustering.warmup': 0,
        }
        cfg.merge_from_dict(options)
        use_videos(cfg, args.videos)
        runner = run_training(cfg, [ends := EpochEnds()])
    return median(np.diff(ends.times)), runner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('videos', help='a folder or a list')
    parser.add_argument('--epochs', type=int, default=6, help='timed ones, for each config')
    args = parser.parse_args()
    scratch, alike = load_config('vi2clr_tiny'), load_config('vi2clr_tiny_guided')
    alike.model.backbone = scratch.model.backbone
    configs = {
        'from scratch': scratch,
        'guided': load_config('vi2clr_tiny_guided'),
        'guided, same video encoder': alike,
    }
    # While a runner lives, the next shares its decoded videos.
    runs = {name: epoch_seconds(cfg, args) for name, cfg in configs.items()}
    print(hardware('cuda' if torch.cuda.is_available() else 'cpu'))
    for name, (seconds, _) in runs.items():
        print(f'{name:28}{seconds:6.2f} s an epoch, ratio {seconds / runs["from scratch"][0]:.2f}')


if __name__ == '__main__':
    main()
