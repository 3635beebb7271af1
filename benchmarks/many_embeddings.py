"""Whole commands on large collections: seconds and peak memory, against loading the file alone.

    python benchmarks/many_embeddings.py

The rows are as wide as vi2clr_tiny_guided's: 320 for the video encoder, and 768 for DINOv2-S.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import hardware

from mmvi2clr.apis import Embeddings


def write(file: Path, count: int, identical: bool = False, classes: int = 40) -> list[str]:
    """Returns a line with a label for each of the first 200."""
    random = np.random.default_rng(0)
    truth = random.integers(classes, size=count)
    centres = random.standard_normal((classes, 1088), np.float32)
    rows = centres[truth] + 2 * random.standard_normal((count, 1088), np.float32)
    if identical:
        rows[:-10] = rows[0]
    paths = np.array([f'{file.parent}/{row}.mp4' for row in range(count)])
    Path(paths[0]).touch()
    Embeddings(paths, rows[:, :320], rows[:, 320:], rows).save(file)
    return [f'{path} class_{label}\n' for path, label in zip(paths[:200], truth, strict=False)]


def cost(*words: str | Path) -> tuple[float, float]:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--count', type=int, default=100_000)
    parser.add_argument('--keep', type=Path, help='a folder for the files and the gallery')
    parser.add_argument('--write', nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.write:  # In a process of its own, since a child's peak starts at its parent's.
        file = Path(args.write[0])
        lines = write(file, int(args.write[1]), args.write[2] == 'True')
        file.with_suffix('.txt').write_text(''.join(lines))
        return
    print(hardware())
    with tempfile.TemporaryDirectory() as name:
        folder = args.keep or Path(name)
        stored = folder / 'rows.npz'
        labels = ['--labels', folder / 'rows.txt']
        cost(__file__, '--write', stored, str(args.count), 'False')
        load = f'from mmvi2clr.apis import Embeddings; Embeddings.load("{stored}")'
        commands = {
            'loading alone': ['-c', load],
            'suggest': ['-m', 'mmvi2clr', 'suggest', stored, *labels, '-o', folder / 'next.csv'],
            'predict': ['-m', 'mmvi2clr', 'predict', stored, *labels, '-o', folder / 'all.csv'],
            'cluster': ['-m', 'mmvi2clr', 'cluster', stored, '-o', folder],
        }
        for title, words in commands.items():
            print(
                '{:32}{:6.1f} s {:5.2f} GB'.format(f'{title}, {args.count:,}', *cost(*words)),
                flush=True,
            )
        for count, identical in ((2000, True), (20_000, True), (20_000, False)):
            cost(__file__, '--write', stored, str(count), str(identical))
            title = f'cluster -k 50, {count:,} {"identical" if identical else "distinct"}'
            words = ['-m', 'mmvi2clr', 'cluster', stored, '-k', '50', '-o', folder / 'k']
            print('{:32}{:6.1f} s {:5.2f} GB'.format(title, *cost(*words)), flush=True)


if __name__ == '__main__':
    main()
