"""Puts a run through random mishaps, resumes it each time, and compares it with an unbroken one.

    python benchmarks/soak.py [--events 50] [--ranks 1 2]

The run is the tiny config, shrunk further, on generated videos, one of them broken. The events
are shared between the counts of ranks. A full disk is a limit on the size of files. Linux only.
"""

import argparse
import multiprocessing
import os
import random
import resource
import signal
import socket
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

import torch

from mmvi2clr import cli
from mmvi2clr.demo.videos import write_collection
from mmvi2clr.utils.checkpoint import KEY, read_checkpoint
from mmvi2clr.utils.work_dir import checkpoints, latest_checkpoint

EVENTS = ('SIGKILL', 'SIGTERM', 'moved folder', 'second launch', 'damaged checkpoint', 'full disk')
OPTIONS = [
    'model.backbone.base_channels=4',
    'model.image_backbone.base_channels=8',
    'model.image_backbone.stem_channels=8',
    'train_dataloader.batch_size=4',
    'train_dataloader.dataset.clip.clip_len=4',
    'train_dataloader.dataset.clip.size=24',
    'train_dataloader.dataset.cache_gb=0',
    'default_hooks.checkpoint.interval=3',
]
GRACE_SECONDS = 30
EPOCHS_AN_EVENT = 5


def train(videos: Path, folder: Path, epochs: int, environment: dict, most_bytes: int) -> None:
    os.environ.update(environment, CUDA_VISIBLE_DEVICES='')  # Only a CPU repeats a run bit for bit.
    multiprocessing.set_start_method('fork', force=True)  # As in a process of its own.
    torch.set_num_threads(1)
    with open(os.devnull, 'w') as nowhere, videos.with_name('errors').open('a') as errors:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(errors.fileno(), 2)
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    flags = ['--videos', str(videos), '--work-dir', str(folder), '--seed', '0', '--resume']
    options = ['--cfg-options', *OPTIONS, f'train_cfg.max_epochs={epochs}']
    sys.exit(cli.main(['train', 'vi2clr_tiny', *flags, *options]))


class Run:
    def __init__(self, videos: Path, folder: Path, epochs: int, ranks: int) -> None:
        self.videos, self.folder, self.epochs, self.ranks = videos, folder, epochs, ranks

    def start(self, most_bytes: int = 0) -> list[BaseProcess]:
        self.videos.with_name('errors').write_text('')
        with socket.socket() as probe:
            probe.bind(('127.0.0.1', 0))
            port = str(probe.getsockname()[1])
        group = {'WORLD_SIZE': str(self.ranks), 'MASTER_ADDR': '127.0.0.1', 'MASTER_PORT': port}
        processes = []
        for rank in map(str, range(self.ranks)):
            environment = {**group, 'RANK': rank, 'LOCAL_RANK': rank} if self.ranks > 1 else {}
            arguments = (self.videos, self.folder, self.epochs, environment, most_bytes)
            processes.append(
                multiprocessing.get_context('forkserver').Process(target=train, args=arguments)
            )
            processes[-1].start()
        self.started = time.time()
        return processes

    def finish(self) -> None:
        assert not any(ended(self.start(), 3600)), self.errors()

    def errors(self) -> str:
        return self.videos.with_name('errors').read_text()

    def written(self, pattern: str) -> list[Path]:
        with suppress(FileNotFoundError):  # It was renamed meanwhile.
            return [f for f in self.folder.glob(pattern) if f.stat().st_mtime > self.started]
        return []

    def wait_for(self, pattern: str, count: int, processes: list[BaseProcess]) -> None:
        while len(self.written(pattern)) < count:
            assert processes[0].is_alive(), f'the run ended by itself: {self.errors()}'
            time.sleep(0.001)

    def saved_epoch(self) -> int:
        latest = latest_checkpoint(self.folder)
        return read_checkpoint(latest)['meta']['epoch'] if latest else 0


def ended(processes: list[BaseProcess], seconds: float) -> list[int | None]:
    deadline = time.time() + seconds
    for process in processes:
        process.join(max(0, deadline - time.time()))
    assert not any(process.is_alive() for process in processes), 'a rank did not end in time'
    return [process.exitcode for process in processes]


def send(number: int, processes: list[BaseProcess]) -> None:
    for process in processes:
        os.kill(process.pid, number)


def befall(run: Run, event: str, draw: random.Random) -> None:
    """Starts the run, lets the event end it, and checks that no more was lost than may be."""
    least = run.saved_epoch()
    if event == 'moved folder' and run.folder.exists():
        run.folder = run.folder.rename(run.folder.with_name(f'{run.folder.name}_'))
    if event == 'damaged checkpoint' and len(found := checkpoints(run.folder)) > 1:
        content = bytearray(found[0].read_bytes())
        middle = len(content) // 2
        content[middle : middle + 300] = bytes(byte ^ 1 for byte in content[middle : middle + 300])
        found[0].write_bytes(content)
        least = read_checkpoint(found[1])['meta']['epoch']
    if event == 'full disk':
        assert all(ended(run.start(most_bytes=200_000), 120)), 'the disk was never full'
        assert run.saved_epoch() == least, 'a checkpoint was lost'
        return

    processes = run.start()
    moment = draw.choice(['starting', 'training', 'saving']) if event == 'SIGKILL' else 'training'
    if moment == 'saving':
        run.wait_for('.partial-*.pth', 1, processes)
    else:
        run.wait_for('clusters/*.npz', draw.randint(1, 3) * (moment == 'training'), processes)
        time.sleep(draw.uniform(0, 0.3))
    if event == 'second launch':
        send(signal.SIGSTOP, processes)  # or it would finish while the second waits for the lock
        started = run.started
        assert all(ended(run.start(), 120)), 'the second launch was let in'
        assert 'another run is using it' in run.errors(), run.errors()
        run.started = started
        send(signal.SIGCONT, processes)
    if event == 'SIGKILL':
        send(signal.SIGKILL, processes)
    else:
        # An epoch's clusters are written once the epoch before it has finished.
        least = max(int(f.stem.removeprefix('epoch_')) for f in run.written('clusters/*.npz')) - 1
        send(signal.SIGTERM, draw.choice([processes, processes[:1], processes[-1:]]))
    ended(processes, GRACE_SECONDS)
    assert run.saved_epoch() >= least, 'an epoch was lost'


def soak(folder: Path, ranks: int, events: int, draw: random.Random) -> None:
    epochs = EPOCHS_AN_EVENT * events + 10
    whole, broken = (Run(folder / 'videos', folder / f'{n}_{ranks}', epochs, ranks) for n in 'ab')
    whole.finish()
    drawn = draw.sample((EVENTS * events)[:events], events)
    for number, event in enumerate(drawn, 1):
        befall(broken, event, draw)
        print(
            f'{ranks} ranks, {number}. {event}: epoch {broken.saved_epoch()} is saved', flush=True
        )
    broken.finish()
    first, second = (read_checkpoint(run.folder / f'epoch_{epochs}.pth') for run in (whole, broken))
    torch.testing.assert_close(first['state_dict'], second['state_dict'], rtol=0, atol=0)
    for part in ('bank', 'partitions'):
        torch.testing.assert_close(first[KEY][part], second[KEY][part], rtol=0, atol=0)
    print(f"{dict(Counter(drawn))}: the weights, bank and clusters equal the unbroken run's.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--events', type=int, default=50)
    parser.add_argument('--ranks', type=int, nargs='+', default=[1, 2])
    parser.add_argument('--seed', type=int, default=0, help='of the events and their moments')
    args = parser.parse_args()
    # Each start is a fork of a process that has only imported the stack.
    multiprocessing.set_forkserver_preload(
        ['mmvi2clr.plugin', 'mmaction.models', 'mmpretrain.models']
    )
    draw = random.Random(args.seed)
    with tempfile.TemporaryDirectory() as folder:
        videos = write_collection(Path(folder, 'videos'), per_class=4, seed=0)
        next(videos.glob('*/*.mp4')).with_name('empty.mp4').touch()
        for ranks in args.ranks:
            soak(Path(folder), ranks, args.events // len(args.ranks), draw)


if __name__ == '__main__':
    main()
