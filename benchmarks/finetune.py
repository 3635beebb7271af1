"""Fine-tuning from a pretrained checkpoint, against the same schedule from scratch.

    python benchmarks/finetune.py CKPT --videos TRAIN --val-videos VAL --label-share 1 0.2

Each run is MMAction2's own train.py, and then its test.py on the last epoch. Both arms of a seed
get the same videos. With a share of the labels the epochs grow, so that the steps stay the same
and the arm from scratch is not merely cut short. Runs finished in --work-dir are not repeated.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import torch
from measure import hardware

from mmvi2clr.config.files import find_config, load_config
from mmvi2clr.datasets.list_writing import entry_of, write_list
from mmvi2clr.datasets.videos import Videos
from mmvi2clr.utils.progress import track

ARMS = ('scratch', 'pretrained')
TOOLS = Path(find_spec('mmaction').origin).parent / '.mim' / 'tools'


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument('checkpoint', type=os.path.abspath, help='of pretraining, or an export')
    parser.add_argument('--videos', type=os.path.abspath, required=True)
    parser.add_argument('--val-videos', type=os.path.abspath, required=True)
    parser.add_argument('--config', default='finetune_tiny')
    parser.add_argument('--seeds', type=int, nargs='+', default=[0, 1, 2])
    parser.add_argument('--label-share', type=float, nargs='+', default=[1.0, 0.2])
    parser.add_argument('--jobs', type=int, default=1, help='runs at once, of one thread each')
    parser.add_argument('--work-dir', type=Path, default=Path('work_dirs/finetune_benchmark'))
    args = parser.parse_args()
    if not all(0 < share <= 1 for share in args.label_share):
        parser.error('--label-share takes numbers above 0 and up to 1')
    return args


def write_share(source: str, share: float, seed: int, path: Path) -> None:
    """Lists that share of each class's videos."""
    videos = Videos(source).read()
    random = np.random.default_rng(seed)
    chosen = []
    for label in np.unique(videos.labels):
        members = random.permutation(np.flatnonzero(videos.labels == label))
        chosen += members[: max(1, round(share * len(members)))].tolist()
    write_list(path, (entry_of(videos, index) for index in chosen))


def prepare(args: argparse.Namespace, share: float, arm: str, seed: int) -> Path:
    """Writes a run's list and config, in a folder that other settings would not share."""
    base = load_config(args.config)
    epochs = round(base.train_cfg.max_epochs / share)
    inputs = (base.pretty_text, args.videos, args.val_videos, args.checkpoint)
    stamp = repr((*inputs, os.path.getmtime(args.checkpoint))).encode()
    name = f'{hashlib.sha256(stamp).hexdigest()[:8]}_{arm}_share{share:g}_seed{seed}'
    folder = args.work_dir.resolve() / name
    folder.mkdir(parents=True, exist_ok=True)
    write_share(args.videos, share, seed, folder / 'train.txt')
    settings = {
        '_base_': str(find_config(args.config).resolve()),
        'default_encoder': args.checkpoint,
        'load_from': args.checkpoint if arm == 'pretrained' else None,
        'randomness': {'seed': seed},
        'train_cfg': {'max_epochs': epochs},
        'default_hooks': {'checkpoint': {'interval': epochs}},
        'train_dataloader': {'dataset': {'ann_file': str(folder / 'train.txt')}},
        'test_dataloader': {'dataset': {'ann_file': args.val_videos}},
    }
    (folder / 'run.py').write_text(''.join(f'{k} = {v!r}\n' for k, v in settings.items()))
    return folder


def run_tool(tool: str, folder: Path, *arguments: str | Path) -> None:
    log = folder / f'{tool}.out'
    command = [sys.executable, TOOLS / f'{tool}.py', folder / 'run.py', *arguments]
    with log.open('w') as output:
        failed = subprocess.call(
            [*command, '--work-dir', folder / tool],
            stdout=output,
            stderr=output,
            env={**os.environ, 'OMP_NUM_THREADS': '1'},
        )
    if failed:
        sys.exit(f'{tool}.py failed. The end of {log}:\n{log.read_text()[-2000:]}')


def top1(folder: Path) -> float:
    if not any(folder.glob('test/*/*.json')):
        run_tool('train', folder, '--no-validate')
        run_tool('test', folder, (folder / 'train' / 'last_checkpoint').read_text())
    return 100 * json.loads(max(folder.glob('test/*/*.json')).read_text())['acc/top1']


def main() -> None:
    args = parse_arguments()
    runs = list(product(args.label_share, ARMS, args.seeds))
    folders = [prepare(args, *run) for run in runs]
    with ThreadPoolExecutor(args.jobs) as pool:
        scores = list(track(pool.map(top1, folders), 'Runs', len(runs)))
    table = np.reshape(scores, (len(args.label_share), len(ARMS), len(args.seeds)))
    print(f'Top-1 in percent: the mean of seeds {args.seeds}, then each seed.')
    print(f'{hardware("cuda" if torch.cuda.is_available() else "cpu")}\n')
    print('| Labels | From scratch | From the checkpoint | Gain |\n|---|---|---|---|')
    for share, arms in zip(args.label_share, table, strict=True):
        cells = [f'{arm.mean():.1f} ({", ".join(f"{x:.1f}" for x in arm)})' for arm in arms]
        print(f'| {share:.0%} | {" | ".join(cells)} | {arms[1].mean() - arms[0].mean():+.1f} |')


if __name__ == '__main__':
    main()
