"""Turn the published UCF101, HMDB51 or Kinetics annotations into MMAction2 lists."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('dataset', choices=['ucf101', 'hmdb51', 'kinetics'])
    parser.add_argument(
        'annotations', type=Path, metavar='ANNOTATIONS', help='their folder, or one Kinetics CSV'
    )
    parser.add_argument('out', type=Path, metavar='OUT', help='where the lists and classes.txt go')
    parser.add_argument(
        '--split', type=int, choices=[1, 2, 3], default=1, help='of UCF101 or HMDB51 (default: 1)'
    )
    parser.add_argument(
        '--videos',
        type=Path,
        metavar='DIR',
        help='find each video under this folder, and leave out those that are not there',
    )
    parser.add_argument(
        '--classes', type=Path, metavar='FILE', help='class names in order, one on each line'
    )


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import lists

    written = lists(
        args.dataset,
        args.annotations,
        args.out,
        split=args.split,
        videos=args.videos,
        classes=args.classes,
    )
    for file, count in written.items():
        print(f'{count} videos are listed in {file}')
