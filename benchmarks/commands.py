"""Every command's time and memory on a small input and on one ten times as large.

    python benchmarks/commands.py [COMMAND...]

Each is timed as a whole process, and as a call of `mmvi2clr.apis` after its imports. Every timing
starts with an empty cache. Videos are drawn, and the network is vi2clr_tiny. Stored rows are random
and as wide as vi2clr_tiny_guided's. `demo` and `benchmark` are left out: they are calls of `train`.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

VIDEOS = 40
ROWS = 3000
WINDOWS = 4320
_CLASSES = 10
_WINDOWS_IN_A_STRETCH = 30


class Case(NamedTuple):
    small: int
    unit: str
    command_line: str
    call: str


CASES = {
    'train': Case(
        VIDEOS,
        'videos',
        'train vi2clr_tiny --videos videos --work-dir run --cfg-options train_cfg.max_epochs=2',
        "train('vi2clr_tiny', 'videos', work_dir='out', cfg_options={'train_cfg.max_epochs': 2})",
    ),
    'report': Case(VIDEOS, 'videos', 'report run -o out/r.html', "report('run', 'out/r.html')"),
    'export': Case(
        VIDEOS, 'videos', 'export run --video out/v.pth', "export('run', video='out/v.pth')"
    ),
    'scan': Case(VIDEOS, 'videos', 'scan videos --out out', "scan('videos', 'out')"),
    'prepare': Case(VIDEOS, 'videos', 'prepare videos out', "prepare('videos', 'out')"),
    'split': Case(VIDEOS, 'videos', 'split videos -o out', "split('videos', 'out')"),
    'embed': Case(
        VIDEOS,
        'videos',
        'embed run videos -o out/a.npz',
        "embed('run', 'videos', output='out/a.npz')",
    ),
    'search': Case(
        VIDEOS,
        'videos',
        'search run videos others/rings/rings_000.mp4',
        "search('run', 'videos', 'others/rings/rings_000.mp4')",
    ),
    'evaluate': Case(
        VIDEOS,
        'videos',
        'evaluate run --videos videos --val-videos others',
        "evaluate('run', 'videos', 'others')",
    ),
    'test': Case(VIDEOS, 'videos', 'test c.pth --videos others', "test('c.pth', videos='others')"),
    'lists': Case(
        ROWS, 'rows', 'lists kinetics train.csv out', "lists('kinetics', 'train.csv', 'out')"
    ),
    'cluster': Case(ROWS, 'rows', 'cluster rows.npz -o out', "cluster('rows.npz', output='out')"),
    'suggest': Case(
        ROWS, 'rows', 'suggest rows.npz -o out/a.csv', "suggest('rows.npz', output='out/a.csv')"
    ),
    'fit': Case(
        ROWS,
        'rows',
        'fit rows.npz --labels all.txt -o out/c.pth',
        "fit('rows.npz', 'all.txt', output='out/c.pth')",
    ),
    'predict': Case(
        ROWS,
        'rows',
        'predict rows.npz --labels few.txt -o out/a.csv',
        "predict('rows.npz', labels='few.txt', output='out/a.csv')",
    ),
    'timeline': Case(
        WINDOWS,
        'windows',
        'timeline windows.npz -k 10 -o out',
        "timeline('windows.npz', k=10, output='out')",
    ),
}
_TIMED_CALL = """
import time
from mmvi2clr.apis import {name}
started = time.perf_counter()
{call}
print(time.perf_counter() - started)
"""


def write_inputs(folder: Path, scale: int) -> None:
    from mmvi2clr.apis import Embeddings
    from mmvi2clr.demo.videos import PATTERNS, write_collection

    write_collection(folder / 'videos', scale * VIDEOS // len(PATTERNS), seed=0)
    write_collection(folder / 'others', scale * VIDEOS // len(PATTERNS), seed=1)
    random = np.random.default_rng(0)
    centres = random.standard_normal((_CLASSES, 1088), np.float32)

    def save(name: str, paths: np.ndarray, classes: np.ndarray, **times: np.ndarray) -> None:
        rows = centres[classes] + 2 * random.standard_normal((len(paths), 1088), np.float32)
        Embeddings(paths, rows[:, :320], rows[:, 320:], rows, **times).save(folder / name)

    classes = random.integers(_CLASSES, size=scale * ROWS)
    paths = np.array([f'{folder}/absent/{row}.mp4' for row in range(len(classes))])
    (folder / 'absent').mkdir()
    Path(paths[0]).touch()  # a list with no video at all is refused
    save('rows.npz', paths, classes)
    lines = [f'{path} class_{label}\n' for path, label in zip(paths, classes, strict=True)]
    (folder / 'all.txt').write_text(''.join(lines))
    (folder / 'few.txt').write_text(''.join(lines[:200]))
    published = [f'class_{label},{row:011},1,11,train\n' for row, label in enumerate(classes)]
    header = 'label,youtube_id,time_start,time_end,split\n'
    (folder / 'train.csv').write_text(''.join([header, *published]))

    starts = 2.0 * np.arange(scale * WINDOWS)
    stretches = random.integers(_CLASSES, size=len(starts) // _WINDOWS_IN_A_STRETCH)
    recording = np.array([f'{folder}/absent/day.mp4'] * len(starts))
    save(
        'windows.npz',
        recording,
        stretches.repeat(_WINDOWS_IN_A_STRETCH),
        starts=starts,
        ends=starts + 2,
    )


def run(words: list[str], folder: Path) -> tuple[float, float, str]:
    """A Python process's seconds, its peak memory in GB, and what it printed."""
    for name in ('out', 'cache'):
        shutil.rmtree(folder / name, ignore_errors=True)
    environment = os.environ | {'MMVI2CLR_CACHE': str(folder / 'cache')}
    with (folder / 'out.txt').open('w') as out, (folder / 'errors.txt').open('w') as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *words], cwd=folder, env=environment, stdout=out, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / 'errors.txt').read_text())
    return time.perf_counter() - started, usage.ru_maxrss / 1e6, (folder / 'out.txt').read_text()


def costs(name: str, folder: Path) -> tuple[float, float, float]:
    """The seconds of the command and of the call, and the command's memory."""
    case = CASES[name]
    if case.unit == 'videos' and name != 'train' and not (folder / 'run').exists():
        run(['-m', 'mmvi2clr', *CASES['train'].command_line.split()], folder)
    if name == 'test':
        run(['-m', 'mmvi2clr', 'fit', 'run', '--labels', 'videos', '-o', 'c.pth'], folder)
    seconds, memory, _ = run(['-m', 'mmvi2clr', *case.command_line.split()], folder)
    printed = run(['-c', _TIMED_CALL.format(name=name, call=case.call)], folder)[2]
    return seconds, float(printed.splitlines()[-1]), memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('commands', nargs='*', metavar='COMMAND', help=', '.join(CASES))
    parser.add_argument('--write', nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.write:  # In a process of its own, since a child's peak memory starts at its parent's.
        write_inputs(Path(args.write[0]), int(args.write[1]))
        return
    print('| Command | Small input | Command, s | Times | Call, s | Times | Memory, GB | Times |')
    print('|---|---|---|---|---|---|---|---|')
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        for folder, scale in ((small, 1), (large, 10)):
            run([os.path.abspath(__file__), '--write', folder, str(scale)], Path(folder))
        for name in args.commands or CASES:
            pairs = zip(costs(name, Path(small)), costs(name, Path(large)), strict=True)
            cells = [f'{first:.2f} | {second / first:.1f}' for first, second in pairs]
            size = f'{CASES[name].small:,} {CASES[name].unit}'
            print(f'| `{name}` | {size} | {" | ".join(cells)} |', flush=True)


if __name__ == '__main__':
    main()
