"""The size of the report on a simulated run of 240,000 videos, and the time to build it.

    python benchmarks/report.py VIDEO [VIDEO ...]

The run has 800 epochs of scalars, a 128-wide bank and seven levels of clusters. Its videos are
links to those given, so previews cost what yours would. The peer is MMAction2's pipeline
decoding as many clips, with no page made of them.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from measure import hardware

from mmvi2clr.config.files import load_config
from mmvi2clr.report.gallery import MAX_VIDEOS
from mmvi2clr.utils.checkpoint import FORMAT_VERSION, KEY, as_plain_data, pack_names
from mmvi2clr.utils.machine import available_cores

EPOCHS, LOGS_PER_EPOCH, WIDTH, LEVELS, BRANCHES = 800, 47, 128, 7, 5
WEIGHTS = 170_000_000  # numbers in a large model and its optimiser


def simulate(work_dir: Path, sources: list[Path], count: int) -> None:
    torch.manual_seed(0)
    partitions, features = [torch.randperm(count) // BRANCHES], torch.randn(count, WIDTH)
    for _ in range(LEVELS - 1):
        partitions.append(partitions[-1] // BRANCHES)
    for labels in partitions:
        features += torch.randn(int(labels.max()) + 1, WIDTH)[labels]

    # A link per folder, not per video: the names differ, and making them takes no time.
    (work_dir / 'store').mkdir()
    files = [f'video_{i:06}{sources[i % len(sources)].suffix}' for i in range(min(count, 600))]
    for number, name in enumerate(files):
        (work_dir / 'store' / name).symlink_to(sources[number % len(sources)].resolve())
    for label in range(-(-count // len(files))):
        (work_dir / f'class_{label}').symlink_to('store')
    labels = [row // len(files) for row in range(count)]
    names = [f'class_{label}/{files[row % len(files)]}' for row, label in enumerate(labels)]
    listed = work_dir / 'train.txt'
    listed.write_text(''.join(map('{} {}\n'.format, names, labels)))

    cfg = load_config('vi2clr_r2plus1d_k400')
    cfg.train_dataloader.dataset.update(ann_file=str(listed), data_prefix=None)
    cfg.train_cfg.max_epochs = EPOCHS
    state = {
        'format_version': FORMAT_VERSION,
        'config': as_plain_data(cfg.to_dict()),
        'videos': pack_names(names),
        'bank': {name: features.clone() for name in ('video', 'image', 'joint')},
        'partitions': torch.stack(partitions),
        'clustered_stream': 'video',
    }
    meta = {'epoch': EPOCHS, 'time': '1'}
    torch.save(
        {'meta': meta, 'state_dict': torch.zeros(WEIGHTS), KEY: state}, work_dir / 'last.pth'
    )
    (work_dir / 'last_checkpoint').write_text('last.pth')
    write_scalars(work_dir / '0/vis_data/scalars.json', count)


def write_scalars(file: Path, count: int) -> None:
    file.parent.mkdir(parents=True)
    figures = {'videos': count, 'count': count // BRANCHES, 'median_size': 5, 'max_size': 5}
    figures |= {'phi_min': 0.15, 'phi_max': 0.25, 'spread': 0.9, 'agreement': 0.8, 'in_use': 1}
    with file.open('w') as lines:
        for epoch in range(1, EPOCHS + 1):
            clusters = {f'clusters/{name}': value for name, value in figures.items()}
            losses = {f'loss{part}': epoch**-0.2 for part in ('', '_center', '_video', '_image')}
            for record in (clusters, *[{**losses, 'epoch': epoch}] * LOGS_PER_EPOCH):
                print(json.dumps({**record, 'step': epoch}), file=lines)


def peer_seconds(sources: list[Path], clips: int = 50) -> float:
    """For `MAX_VIDEOS` clips on all cores, extrapolated from a few on one."""
    from mmaction.datasets import transforms
    from mmengine.dataset import Compose

    pipeline = Compose(
        [
            transforms.DecordInit(),
            transforms.SampleFrames(10, 3, test_mode=True),
            transforms.DecordDecode(),
            transforms.Resize((-1, 96)),
            transforms.CenterCrop(96),
        ]
    )
    started = time.perf_counter()
    for number in range(clips):
        path = str(sources[number % len(sources)])
        pipeline({'filename': path, 'start_index': 0, 'modality': 'RGB'})
    return (time.perf_counter() - started) * MAX_VIDEOS / clips / available_cores()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('sources', nargs='+', type=Path, metavar='VIDEO')
    parser.add_argument('--count', type=int, default=240_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        simulate(Path(folder), args.sources, args.count)
        started, cpu_started = time.perf_counter(), children_cpu_seconds()
        subprocess.run([sys.executable, '-m', 'mmvi2clr', 'report', folder], check=True)
        seconds = time.perf_counter() - started
        cpu_seconds = children_cpu_seconds() - cpu_started
        page = Path(folder, 'report.html').read_text()
    print(f'{hardware()}, {available_cores()} cores')
    print(*re.findall(r'This page shows a sample of .* videos', page))
    print(f'{page.count("data:image/webp"):,} pictures in {len(page.encode()) / 1e6:.1f} MB')
    print(f'{seconds:.0f} s with start-up ({cpu_seconds:.0f} CPU seconds)')
    print(f'{seconds / peer_seconds(args.sources):.1f} times MMAction2 decoding as many clips')


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


if __name__ == '__main__':
    main()
