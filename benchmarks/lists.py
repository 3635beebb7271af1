"""Time and memory to read a list of 240,000 and of 2.4 million lines, against MMAction2's reader.

    python benchmarks/lists.py

It also shows how much memory a forked loader worker gains by visiting every entry. Linux only.
"""

import argparse
import hashlib
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import hardware, in_fresh_process, measure, private_mb

from mmvi2clr.datasets import Videos


def ours() -> Callable:
    def read(file: Path) -> Callable[[int], tuple[str, int]]:
        videos = Videos(file).read()
        return lambda index: (videos.path(index), videos.labels[index])

    return read


def mmaction() -> Callable:
    from mmaction.datasets import VideoDataset

    def read(file: Path) -> Callable[[int], tuple[str, int]]:
        videos = VideoDataset(str(file), [], data_prefix={'video': str(file.parent)})
        return lambda index: tuple(map(videos.get_data_info(index).get, ('filename', 'label')))

    return read


def cost(load_reader: Callable, file: Path, lines: int) -> tuple[float, float, float, str]:
    """CPU seconds (best of three), peak MB, a worker's growth in MB, and the entries' digest."""
    read = load_reader()
    run = measure(lambda: read(file))
    seconds = min(run.cpu_seconds, *(measure(lambda: read(file)).cpu_seconds for _ in range(2)))
    context = multiprocessing.get_context('fork')
    results = context.SimpleQueue()

    def epoch() -> None:
        before, digest = private_mb(), hashlib.sha256()
        for index in range(lines):
            digest.update('{} {}\n'.format(*run.result(index)).encode())
        results.put((private_mb() - before, digest.hexdigest()))

    worker = context.Process(target=epoch)
    worker.start()
    worker.join()
    assert worker.exitcode == 0
    return seconds, run.extra_gb * 1e3, *results.get()


def entry(index: int) -> str:
    return f'videos_train/class_{index % 400:03}/{index:011x}_000010_000020.mp4'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--lines', type=int, default=240_000, help='of the shorter list')
    shorter = parser.parse_args().lines

    print(hardware())
    print(f'{"lines":>10} {"reader":10}{"CPU s":>7}{"peak MB":>9}{"worker growth MB":>18}')
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        os.makedirs(Path(folder, entry(0)).parent)
        Path(folder, entry(0)).touch()
        file = Path(folder, 'list.txt')
        for lines in (shorter, 10 * shorter):
            with file.open('w') as text:
                text.writelines(f'{entry(index)} {index % 400}\n' for index in range(lines))
            for reader in (mmaction, ours):
                row = rows[lines, reader] = in_fresh_process(cost, reader, file, lines)
                print(f'{lines:10,} {reader.__name__:10}{row[0]:7.2f}{row[1]:9.0f}{row[2]:18.1f}')
            assert rows[lines, ours][3] == rows[lines, mmaction][3], 'the entries differ'
    short, long, peer = rows[shorter, ours], rows[10 * shorter, ours], rows[10 * shorter, mmaction]
    for what, (first, second) in {
        'ours, longer list / shorter': (long, short),
        'longer list, MMAction2 / ours': (peer, long),
    }.items():
        print(f'{what}: time {first[0] / second[0]:.1f}x, memory {first[1] / second[1]:.1f}x')


if __name__ == '__main__':
    main()
