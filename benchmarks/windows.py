"""Pretraining on videos that are joined into ten recordings and cut by `--window`.

    python benchmarks/windows.py FOLDER ucf10/train.txt ucf10/val.txt

It scores the separate videos as `mmvi2clr benchmark` does, which gives the figures to compare with.
"""

import argparse
from pathlib import Path

import numpy as np
from joined import join

from mmvi2clr.apis import load_pretrained
from mmvi2clr.benchmark.data_set import DataSet
from mmvi2clr.benchmark.scores import score_network
from mmvi2clr.cli import main as mmvi2clr
from mmvi2clr.config.files import load_config
from mmvi2clr.datasets import Videos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('folder', type=Path)
    parser.add_argument('videos')
    parser.add_argument('val_videos')
    parser.add_argument('--config', default='vi2clr_tiny_guided')
    parser.add_argument('--window', default='2')
    parser.add_argument('--epochs', help='default: as many steps as on the separate videos')
    parser.add_argument('--seeds', nargs='+', default=['0', '1', '2'])
    args = parser.parse_args()

    shuffled = np.random.default_rng(0).permutation(Videos(args.videos).read().addresses())
    for number, some in enumerate(np.array_split(shuffled, 10)):
        join(args.folder / 'recordings' / f'{number}.mp4', [(video, '') for video in some])
    windows = len(Videos(args.folder / 'recordings', window=float(args.window)).read())
    usual = load_config(args.config).train_cfg.max_epochs
    epochs = args.epochs or round(usual * len(shuffled) / windows)
    print(f'{windows} windows, for {epochs} epochs')
    for seed in args.seeds:
        run = args.folder / f'window_{args.window}_seed_{seed}'
        options = ['--videos', args.folder / 'recordings', '--window', args.window, '--seed', seed]
        options += ['--work-dir', run, '--resume', '--cfg-options', 'log_level=WARNING']
        options += [f'train_cfg.max_epochs={epochs}']
        assert mmvi2clr(['train', args.config, *map(str, options)]) == 0
        result = score_network(
            load_pretrained(run), DataSet(Videos(args.videos), Videos(args.val_videos))
        )
        for stream in ('video', 'joint'):
            scores = ', '.join(f'{name} {n:.1f}' for name, n in result['scores'][stream].items())
            print(f'Seed {seed}, {stream}: {scores}', flush=True)


if __name__ == '__main__':
    main()
