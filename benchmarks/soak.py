"""Kills a run at random moments, resumes it each time, and compares it with an unbroken one.

    python benchmarks/soak.py [--kills 20]

The run is the tiny config, shrunk further, on generated videos, one of them broken. The kills come
in turn while it starts, trains and writes a checkpoint. Linux only.
"""

import argparse
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from multiprocessing.process import BaseProcess
from pathlib import Path

import torch

from mmvi2clr import cli
from mmvi2clr.checkpoint import KEY, latest_checkpoint, read_checkpoint
from mmvi2clr.demo.videos import write_collection

MOMENTS = ('training', 'saving', 'training', 'saving', 'starting')
PARTIAL = '.*.pth.partial'
OPTIONS = [
    'model.backbone.base_channels=4',
    'model.image_backbone.base_channels=8',
    'model.image_backbone.stem_channels=8',
    'train_dataloader.batch_size=4',
    'train_dataloader.dataset.clip.clip_len=4',
    'train_dataloader.dataset.clip.size=24',
    'train_dataloader.dataset.cache_gb=0',
    'default_hooks.checkpoint.interval=1',
    'default_hooks.checkpoint.max_keep_ckpts=1',
]


def train(videos: Path, work_dir: Path, epochs: int) -> None:
    os.environ['CUDA_VISIBLE_DEVICES'] = ''  # Only a CPU repeats a run bit for bit.
    multiprocessing.set_start_method('fork', force=True)  # As in a process of its own.
    with work_dir.with_suffix('.log').open('w') as log:
        os.dup2(log.fileno(), 1)
    flags = ['--videos', str(videos), '--work-dir', str(work_dir), '--seed', '0', '--resume']
    options = ['--cfg-options', *OPTIONS, f'train_cfg.max_epochs={epochs}']
    sys.exit(cli.main(['train', 'vi2clr_tiny', *flags, *options]))


def start(*args: object) -> BaseProcess:
    process = multiprocessing.get_context('forkserver').Process(target=train, args=args)
    process.start()
    return process


def finish(*args: object) -> None:
    process = start(*args)
    process.join()
    assert process.exitcode == 0, 'the run failed'


def saved_epoch(work_dir: Path) -> int:
    """Raises if the checkpoint that a resume would take is not whole."""
    latest = latest_checkpoint(work_dir)
    return read_checkpoint(latest)['meta']['epoch'] if latest else 0


def has_written(work_dir: Path, pattern: str, since: float) -> bool:
    with suppress(FileNotFoundError):  # It was renamed meanwhile.
        return any(file.stat().st_mtime > since for file in work_dir.glob(pattern))
    return False


def kill_once(run: tuple, delay: float, moment: str) -> bool:
    """Tells whether that left a checkpoint half written."""
    work_dir, started, process = run[1], time.time(), start(*run)

    def wait_for(pattern: str) -> None:
        while process.is_alive() and not has_written(work_dir, pattern, started):
            time.sleep(0.0005)

    if moment != 'starting':
        wait_for('clusters/*.npz')
    process.join(delay)
    if moment == 'saving':
        wait_for(PARTIAL)
    process.kill()
    process.join()
    assert process.exitcode == -signal.SIGKILL, 'the run ended before it could be killed'
    return has_written(work_dir, PARTIAL, started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--kills', type=int, default=20)
    parser.add_argument('--seed', type=int, default=0, help='of the moments')
    args = parser.parse_args()
    moments, epochs = random.Random(args.seed), 3 * args.kills + 10
    # Each start is a fork of a process that has only imported the stack.
    multiprocessing.set_forkserver_preload(
        ['mmvi2clr.plugin', 'mmaction.models', 'mmpretrain.models']
    )
    with tempfile.TemporaryDirectory() as folder:
        videos = write_collection(Path(folder, 'videos'), per_class=4, seed=0)
        (videos / 'spin/empty.mp4').touch()
        whole, killed = Path(folder, 'whole'), Path(folder, 'killed')
        finish(videos, whole, epochs)
        times = sorted(file.stat().st_mtime for file in whole.glob('clusters/*.npz'))
        epoch_seconds = (times[-1] - times[0]) / (len(times) - 1)
        for number, moment in enumerate(islice(cycle(MOMENTS), args.kills), 1):
            delay, before = moments.uniform(0, 3 * epoch_seconds), saved_epoch(killed)
            torn = kill_once((videos, killed, epochs), delay, moment)
            assert saved_epoch(killed) >= before, 'a checkpoint was lost'
            left = f'epoch {saved_epoch(killed)}' + ', and a half-written one' * torn
            print(f'Kill {number}, while {moment}, left the checkpoint of {left}', flush=True)
        finish(videos, killed, epochs)
        first, second = (read_checkpoint(run / f'epoch_{epochs}.pth') for run in (whole, killed))
    torch.testing.assert_close(first['state_dict'], second['state_dict'], rtol=0, atol=0)
    torch.testing.assert_close(first[KEY]['bank'], second[KEY]['bank'], rtol=0, atol=0)
    torch.testing.assert_close(first[KEY]['partitions'], second[KEY]['partitions'], rtol=0, atol=0)
    print(f"After {epochs} epochs the weights, bank and clusters equal the unbroken run's.")


if __name__ == '__main__':
    main()
