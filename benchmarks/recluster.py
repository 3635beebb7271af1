"""What reclustering adds to an epoch: from the bank, and with the paper's extra pass.

    python benchmarks/recluster.py VIDEOS [--config vi2clr_tiny]

All that `ClusteringHook` does round an epoch is timed in a real run. The pass is
compared with a bare forward pass over an equal loader, made after each epoch of the same run.
"""

import argparse
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
import torch
from measure import hardware
from mmengine.hooks import Hook

from mmvi2clr.cli.arguments import add_cfg_options
from mmvi2clr.config.files import load_config
from mmvi2clr.engine.embedding import fixed_loader
from mmvi2clr.engine.hooks.clustering import ClusteringHook
from mmvi2clr.engine.run.training import run_training
from mmvi2clr.engine.run.video_config import use_videos


def clocks() -> np.ndarray:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return np.array([time.perf_counter(), time.process_time()])


class Stopwatch(Hook):
    """`spent[what][epoch]` is seconds and CPU seconds."""

    def __init__(self, with_bare_pass: bool) -> None:
        self.with_bare_pass = with_bare_pass
        self.spent: dict[str, dict] = defaultdict(lambda: defaultdict(float))

    def timed(self, runner: Any, what: str, function: Callable) -> Callable:
        def call(*args: Any, **options: Any) -> None:
            epoch, start = runner.epoch, clocks()
            function(*args, **options)
            self.spent[what][epoch] += clocks() - start

        return call

    def before_train(self, runner: Any) -> None:
        (hook,) = (hook for hook in runner.hooks if isinstance(hook, ClusteringHook))
        for name in ('before_train_epoch', 'after_train_epoch'):
            setattr(hook, name, self.timed(runner, 'hook', getattr(hook, name)))
        loop = runner.train_loop
        loop.run_epoch = self.timed(runner, 'epoch', loop.run_epoch)

    def after_train_epoch(self, runner: Any) -> None:
        if self.with_bare_pass:
            self.timed(runner, 'bare', bare_pass)(runner)

    def typical(self, what: str) -> np.ndarray:
        """The first epoch is left out: it also calibrates BatchNorm and fills the bank."""
        later = list(self.spent[what].values())[1:]
        return np.array([median(each) for each in zip(*later, strict=True)])


@torch.no_grad()
def bare_pass(runner: Any) -> None:
    model, loader = runner.model.eval(), runner.train_dataloader
    dtype = getattr(runner.optim_wrapper, 'cast_dtype', None)
    with torch.autocast(next(model.parameters()).device.type, dtype, enabled=dtype is not None):
        for batch in fixed_loader(loader.dataset, loader.batch_size, loader.num_workers):
            model(**model.data_preprocessor(batch))


def run(source: str, args: argparse.Namespace) -> tuple[Stopwatch, Any]:
    cfg = load_config(args.config)
    with tempfile.TemporaryDirectory() as folder:
        options = {
            'work_dir': folder,
            'experiment_name': uuid.uuid4().hex,
            'log_level': 'WARNING',
            'randomness.seed': 0,
            'train_cfg.max_epochs': 1 + args.epochs,
            'default_hooks.checkpoint': None,
            'default_hooks.clustering': {'source': source, 'warmup': 0, 'until': 1},
        }
        cfg.merge_from_dict(options | args.cfg_options)
        use_videos(cfg, args.videos)
        watch = Stopwatch(with_bare_pass=source == 'pass')
        return watch, run_training(cfg, [watch])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('videos', help='a folder or a list')
    parser.add_argument('--config', default='vi2clr_tiny')
    parser.add_argument('--epochs', type=int, default=20, help='timed ones, for each source')
    add_cfg_options(parser)
    args = parser.parse_args()
    bank, runner = run('bank', args)  # While it lives, the next run shares its decoded videos.
    fresh, _ = run('pass', args)

    device = 'cuda' if torch.cuda.is_available() else 'cpu'
    videos = len(runner.train_dataloader.dataset)
    print(f'{hardware(device)}; {args.config}, {videos} videos, median of {args.epochs} epochs')
    for source, watch, peer, title in [
        ('bank', bank, 'epoch', 'the whole epoch'),
        ('pass', fresh, 'bare', 'a bare forward pass'),
    ]:
        ours, theirs = watch.typical('hook'), watch.typical(peer)
        ratio, cpu_ratio = ours / theirs
        print(
            f'source={source}: reclustering {ours[0]:.3f} s, {title} {theirs[0]:.3f} s, '
            f'ratio {ratio:.4f} (of CPU time {cpu_ratio:.4f})'
        )


if __name__ == '__main__':
    main()
