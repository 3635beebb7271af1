"""The K400 configs on two CPU ranks, at a tenth of Kinetics' size and then at the whole.

    python benchmarks/rehearsal.py VIDEOS... [--sizes 24000 240000] [--decode-every 100]

The segments are overlapping one-second windows of the videos in the folders VIDEOS. The backbones
and clips are the smallest, and the heads, bank and losses are the config's. A run lists its videos,
makes its first pass, clusters, takes three steps, saves a checkpoint, and is killed in its second
epoch. It then resumes, with its clusters held so that FINCH runs only once. Linux only.

Each phase gets the CPU time of both ranks without their decoder processes, the larger of their
peak memories, and the most CPU time that a rank spent between two collectives: the other may have
to wait that long.
"""

import argparse
import json
import math
import multiprocessing
import os
import signal
import socket
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from measure import _resident_bytes, hardware
from mmengine.hooks import Hook

from mmvi2clr import apis
from mmvi2clr.datasets.clips import ClipReader
from mmvi2clr.datasets.sampler import SeededSampler
from mmvi2clr.engine.hooks import ClusteringHook, SafeCheckpointHook, SetupHook
from mmvi2clr.features import compute
from mmvi2clr.lists.videos import Videos
from mmvi2clr.models.bank import Bank
from mmvi2clr.utils.checkpoint import KEY, read_checkpoint
from mmvi2clr.video.durations import durations

CONFIGS = ('vi2clr_r2plus1d_k400', 'vi2clr_r2plus1d_k400_guided')
RANKS = 2
BATCH = 256
STEPS = 3
SEGMENTS_A_FILE = 128
SMALLEST = {
    'model.backbone': dict(_delete_=True, type='Plain3D', channels=(8, 8, 8, 8, 32)),
    'model.image_backbone': dict(
        _delete_=True,
        type='ResNet',
        depth=18,
        stem_channels=8,
        base_channels=32,
        num_stages=1,
        strides=(2,),
        dilations=(1,),
        out_indices=(0,),
    ),
    'model.image_weights': None,
    'train_dataloader.batch_size': BATCH,
    'train_dataloader.num_workers': 0,
    'train_dataloader.dataset.clip.clip_len': 2,
    'train_dataloader.dataset.clip.size': 12,
    'train_cfg.max_epochs': 2,
    'default_hooks.clustering.warmup': 0,
    'default_hooks.clustering.until': 0,
}
PHASES = {
    'listing': (Videos, 'read'),
    'image features': (SetupHook, 'before_train'),
    'first pass': (ClusteringHook, '_fill_bank'),
    'bank exchange': (Bank, 'synchronize'),
    'exact FINCH': (ClusteringHook, '_partition'),
    'reclustering': (ClusteringHook, 'before_train_epoch'),
    'checkpoint': (SafeCheckpointHook, 'after_train_epoch'),
}


class Meter(Hook):
    """Books one launch of one rank to phases. The rest is start-up, steps or the resume."""

    def __init__(self, file: Path, is_resume: bool) -> None:
        self.file = file
        self.is_resume = is_resume
        self.phase = 'resume' if is_resume else 'start-up'
        self.figures: dict[str, dict] = defaultdict(lambda: {'cpu': 0, 'peak': 0, 'alone': 0})
        self.since = time.process_time()
        self.met = time.process_time()
        for name, (owner, method) in PHASES.items():
            setattr(owner, method, self.in_phase(name, getattr(owner, method)))
        for name in ('all_gather', 'all_reduce', 'barrier', 'broadcast'):
            setattr(torch.distributed, name, self.meeting(getattr(torch.distributed, name)))

    def enter(self, phase: str) -> str:
        """Returns the phase that it leaves."""
        left, now = self.phase, time.process_time()
        figures = self.figures[left]
        figures['cpu'] += now - self.since
        figures['peak'] = max(figures['peak'], _resident_bytes('VmHWM') / 1e9)
        Path('/proc/self/clear_refs').write_text('5')  # Resets the peak.
        self.phase, self.since = phase, now
        return left

    def in_phase(self, name: str, function: Callable) -> Callable:
        def call(*args: Any, **options: Any) -> Any:
            outer = self.enter(name)
            try:
                return function(*args, **options)
            finally:
                self.book_time_alone()
                self.enter(outer)

        return call

    def meeting(self, collective: Callable) -> Callable:
        def call(*args: Any, **options: Any) -> Any:
            self.book_time_alone()
            result = collective(*args, **options)
            self.met = time.process_time()
            return result

        return call

    def book_time_alone(self) -> None:
        figures = self.figures[self.phase]
        figures['alone'] = max(figures['alone'], time.process_time() - self.met)

    def before_train_iter(self, runner: Any, **_: Any) -> None:
        self.enter('steps')
        self.met = time.process_time()  # Each step ends in a collective that `meeting` cannot see.

    def after_train_iter(self, runner: Any, **_: Any) -> None:
        self.met = time.process_time()
        if runner.epoch == 1 and not self.is_resume:
            self.write()
            torch.distributed.barrier()
            os.kill(os.getpid(), signal.SIGKILL)

    def write(self) -> None:
        self.enter(self.phase)
        self.file.write_text(json.dumps(self.figures))


def take_shortcuts(decode_every: int) -> None:
    """An epoch has few steps. Of the segments that are not decoded, each is the last with noise."""
    noise = np.random.default_rng()
    order, read, read_views = SeededSampler.__iter__, ClipReader.read, compute.read_fixed_views
    calls = count()
    last_clips = None

    def with_noise(pixels: np.ndarray) -> np.ndarray:
        return pixels ^ noise.integers(64, size=pixels.shape, dtype=np.uint8)

    def read_some(reader: ClipReader, path: str, seed: int | None) -> np.ndarray:
        nonlocal last_clips
        if next(calls) % decode_every:
            return with_noise(last_clips)
        last_clips = read(reader, path, seed)
        return last_clips

    def read_some_views(group: list, *args: Any) -> Iterator:
        for first in range(0, len(group), decode_every):
            ((row, views),) = read_views([group[first]], *args)
            yield row, views
            for row, _ in group[first + 1 : first + decode_every]:
                yield row, {name: with_noise(view) for name, view in views.items()}

    SeededSampler.__iter__ = lambda sampler: islice(order(sampler), STEPS * BATCH)
    if decode_every > 1:
        ClipReader.read = read_some
        compute.read_fixed_views = read_some_views


def run_rank(config: str, folder: Path, environment: dict, resume: bool, decode_every: int) -> None:
    os.environ.update(environment, MMVI2CLR_CACHE=str(folder / 'cache'), CUDA_VISIBLE_DEVICES='')
    multiprocessing.set_start_method('fork', force=True)  # As in a process of its own.
    torch.set_num_threads(1)
    with (folder / 'output.log').open('a') as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    take_shortcuts(decode_every)
    meter = Meter(folder / f'figures_{environment["RANK"]}_{resume}.json', resume)
    options = SMALLEST | ({'model.stills.size': 16} if 'guided' in config else {})
    apis.train(
        config,
        folder.parent / 'segments.txt',
        work_dir=folder / 'run',
        resume=True,
        seed=0,
        cfg_options=options,
        launcher='pytorch',
        hooks=[meter],
    )
    meter.write()


def launch(config: str, folder: Path, resume: bool, decode_every: int) -> None:
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        port = str(probe.getsockname()[1])
    group = {'WORLD_SIZE': str(RANKS), 'MASTER_ADDR': '127.0.0.1', 'MASTER_PORT': port}
    processes = []
    for rank in map(str, range(RANKS)):
        environment = {**group, 'RANK': rank, 'LOCAL_RANK': rank}
        arguments = (config, folder, environment, resume, decode_every)
        context = multiprocessing.get_context('forkserver')
        processes.append(context.Process(target=run_rank, args=arguments))
        processes[-1].start()
    for process in processes:
        process.join()
    expected = 0 if resume else -signal.SIGKILL
    if any(process.exitcode != expected for process in processes):
        raise SystemExit((folder / 'output.log').read_text()[-4000:])


def rehearse(config: str, folder: Path, size: int, decode_every: int) -> dict[str, dict]:
    """Each phase's `cpu`, `peak` and `alone`, over both ranks and both launches."""
    folder.mkdir()
    launch(config, folder, False, decode_every)
    launch(config, folder, True, decode_every)
    assert read_checkpoint(folder / 'run')[KEY]['bank']['usable'].sum() == size
    assert 'afresh' not in (folder / 'output.log').read_text()
    total: dict[str, dict] = defaultdict(lambda: {'cpu': 0, 'peak': 0, 'alone': 0})
    for file in sorted(folder.glob('figures_*.json')):
        for phase, figures in json.loads(file.read_text()).items():
            total[phase]['cpu'] += figures['cpu']
            for name in ('peak', 'alone'):
                total[phase][name] = max(total[phase][name], figures[name])
    return total


def write_segments(file: Path, videos: list[str], size: int) -> None:
    """As many segments from each file at every size, so that the files grow in number too."""
    files = math.ceil(size / SEGMENTS_A_FILE)
    if len(videos) < files:
        raise SystemExit(f'{size} segments need {files} videos.')
    lines = []
    for path, seconds in durations(videos[:files]).items():
        length = min(1, seconds / 2)
        for start in np.linspace(0, seconds - length, SEGMENTS_A_FILE, endpoint=False):
            lines.append(f'{path}#t={start:.3f},{start + length:.3f}\n')
    file.write_text(''.join(lines[:size]))


def print_table(config: str, sizes: list[int], results: list[dict]) -> None:
    print(f'\n{config}, at {" and ".join(map(str, sizes))} segments')
    print('| Phase | CPU seconds | Peak GB | Seconds between collectives |\n|---|---|---|---|')
    for phase in ('start-up', *PHASES, 'steps', 'resume'):
        cells = []
        for name in ('cpu', 'peak', 'alone'):
            values = [result[phase][name] for result in results]
            cell = ', '.join(f'{value:.2f}' for value in values)
            if name != 'alone' and values[0] > 0.01:
                cell += f' ({values[-1] / values[0]:.1f}×)'
            cells.append(cell)
        print(f'| {phase} | {" | ".join(cells)} |', flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('videos', nargs='+', help='folders or lists: 1,875 videos for 240,000')
    parser.add_argument('--sizes', type=int, nargs='+', default=[24_000, 240_000])
    parser.add_argument('--configs', nargs='+', default=CONFIGS)
    parser.add_argument('--decode-every', type=int, default=100, help='1 decodes every segment')
    args = parser.parse_args()
    # Each rank is a fork of a process that has only imported the stack.
    multiprocessing.set_forkserver_preload(['__main__', 'mmaction.models', 'mmpretrain.models'])
    videos = Videos(args.videos).read().addresses()
    np.random.default_rng(0).shuffle(videos)
    print(hardware())
    for config in args.configs:
        results = []
        for size in args.sizes:
            with tempfile.TemporaryDirectory() as folder:
                write_segments(Path(folder, 'segments.txt'), videos, size)
                results.append(rehearse(config, Path(folder, config), size, args.decode_every))
        print_table(config, args.sizes, results)


if __name__ == '__main__':
    main()
