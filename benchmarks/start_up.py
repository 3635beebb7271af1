"""How long the commands of the labelling loop take on a small collection, against bare imports.

    python benchmarks/start_up.py

Each is a whole process. Every row's video is a small drawn one, so that the pages have previews.
The first round starts with an empty cache, and of the later rounds the best counts.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from many_embeddings import write
from measure import hardware

from mmvi2clr.video.writing import write_video

PEER = 'import torch, sklearn.cluster'
COMMANDS = {
    'suggest': 'suggest rows.npz --labels labels.txt -o next.csv',
    'fit': 'fit rows.npz --labels labels.txt -o classifier.pth',
    'predict --labels': 'predict rows.npz --labels labels.txt -o first.csv',
    'predict classifier.pth': 'predict classifier.pth rows.npz -o second.csv',
}


def seconds_of(words: list[str], folder: Path) -> tuple[float, float]:
    """On the clock, and of CPU time."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *words], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--count', type=int, default=300, help='videos, of which 60 have labels')
    parser.add_argument('--rounds', type=int, default=3, help='2 or more')
    args = parser.parse_args()
    print(hardware())
    processes = {PEER: ['-c', PEER]}
    processes |= {title: ['-m', 'mmvi2clr', *line.split()] for title, line in COMMANDS.items()}
    times: dict[str, list[tuple[float, float]]] = {title: [] for title in processes}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ['MMVI2CLR_CACHE'] = str(folder / 'cache')
        labels = write(folder / 'rows.npz', args.count, classes=5)
        frames = np.random.default_rng(0).integers(256, size=(50, 12, 16, 3), dtype=np.uint8)
        write_video(folder / '0.mp4', frames.repeat(10, 1).repeat(10, 2))
        for row in range(1, args.count):
            shutil.copy(folder / '0.mp4', folder / f'{row}.mp4')
        (folder / 'labels.txt').write_text(''.join(labels[:60]))
        for _ in range(args.rounds):
            (folder / 'next.csv').unlink(missing_ok=True)
            for title, words in processes.items():
                times[title].append(seconds_of(words, folder))
    for heading, rounds in (('First round', slice(1)), ('Later rounds', slice(1, None))):
        best = {title: np.min(pairs[rounds], axis=0) for title, pairs in times.items()}
        print(heading)
        for title, (clock, cpu) in best.items():
            ratios = best[title] / best[PEER]
            print(
                f'  {title:32}{clock:5.1f} s ({ratios[0]:.2f} times), '
                f'{cpu:5.1f} s of CPU ({ratios[1]:.2f} times)'
            )


if __name__ == '__main__':
    main()
