"""Everything that needs a GPU, in one table: `make gpu-check`. It has never run on one.

    python benchmarks/gpu_check.py [--videos FOLDER_OF_CLASSES]
    python benchmarks/gpu_check.py --small    # shrunk, to try it on a CPU

Without --videos it takes ucf10 from $MMVI2CLR_TEST_DATA, or else draws some. A check that fails
does not stop the others, and each leaves its output in the work directory.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch
from measure import hardware

from mmvi2clr.demo.videos import write_collection
from mmvi2clr.lists.videos import Videos
from mmvi2clr.lists.writing import entry_of, write_list
from mmvi2clr.utils.machine import available_cores, require_usable_gpu

ROOT = Path(__file__).resolve().parents[1]
VIDEOS = 256
SMALL = ['train_dataloader.dataset.clip.clip_len=8', 'train_dataloader.dataset.clip.size=32']


def checks(folder: Path, videos: Path, small: bool) -> dict[str, tuple[list, str]]:
    """Each one's arguments to Python, and the pattern whose last match is its result."""
    workers = 0 if small else min(8, available_cores())
    short = [f'train_cfg.max_epochs={1 if small else 2}', f'train_dataloader.num_workers={workers}']
    if small:
        short.append('train_dataloader.batch_size=4')
    train = ['-m', 'mmvi2clr', 'train', '--videos', videos, '--amp']
    pretrain = [
        'vi2clr_r2plus1d_k400',
        '--work-dir',
        folder / 'pretraining',
        '--cfg-options',
        *short,
    ]
    tune = ['finetune_videos', '--val-videos', videos, '--work-dir', folder / 'classifier']
    tune += ['--cfg-options', *short, f'val_dataloader.num_workers={workers}']
    finch = ['--device', 'cpu' if small else 'cuda', '--sizes', '2000' if small else '240000']
    return {
        'GPU tests': (
            ['-m', 'pytest', '-q', '-m', 'gpu', 'tests/clustering' if small else 'tests'],
            r'(\d+ (?:passed|skipped).*) in ',
        ),
        'Pretraining, bf16': (
            [*train, *pretrain, *(SMALL if small else [])],
            r'\s(time: [\d.]+ .*?loss: [\d.]+)',
        ),
        'Fine-tuning, --amp': (
            [*train, *tune, f'load_from={folder / "pretraining"}'],
            r'(acc/top1: [\d.]+)',
        ),
        f'FINCH, {finch[-1]} points': (
            ['benchmarks/finch.py', *finch, '--data', 'noise', '--no-peers'],
            r'mmvi2clr +(.*? right)',
        ),
        'A step: ms, ratio to the bare backbones, clips/s, GB': (
            ['benchmarks/step.py', *(['--small'] if small else [])],
            r'\nmmvi2clr +(.*)',
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--videos')
    parser.add_argument('--work-dir', type=Path, default=Path('work_dirs/gpu_check'))
    parser.add_argument('--small', action='store_true')
    args = parser.parse_args()
    require_usable_gpu()
    if not (args.small or torch.cuda.is_available()):
        sys.exit('There is no GPU here. --small tries the checks on the CPU.')

    folder, data = args.work_dir.resolve(), os.environ.get('MMVI2CLR_TEST_DATA')
    source = args.videos or (data and Path(data, 'ucf10/train.txt'))
    videos = Videos(source or write_collection(folder / 'videos', VIDEOS // 4, seed=0)).read()
    rows = np.random.default_rng(0).permutation(len(videos))[: 8 if args.small else VIDEOS]
    write_list(folder / 'videos.txt', (entry_of(videos, row) for row in rows))

    print(hardware('cpu' if args.small else 'cuda'))
    print('\n| Check | Result | Seconds |\n|---|---|---|')
    failures = 0
    for number, (name, (words, pattern)) in enumerate(
        checks(folder, folder / 'videos.txt', args.small).items()
    ):
        log, started = folder / f'check_{number}.log', time.monotonic()
        with log.open('w') as output:
            status = subprocess.call(
                [sys.executable, *words], stdout=output, stderr=output, cwd=ROOT
            )
        found = [] if status else re.findall(pattern, log.read_text())
        failures += not found
        result = ' '.join(found[-1].split()) if found else f'FAILED: see {log}'
        print(f'| {name} | {result} | {time.monotonic() - started:.0f} |', flush=True)
    sys.exit(1 if failures else 0)


if __name__ == '__main__':
    main()
