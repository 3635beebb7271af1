"""Pretrain for a few minutes, show retrieval before and after, and write the report."""

import argparse
from pathlib import Path

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--videos', metavar='SRC', help='your videos (default: generated ones)')
    parser.add_argument(
        '--work-dir', type=Path, default=Path('work_dirs/demo'), help='for all output'
    )
    parser.add_argument(
        '--epochs', type=arguments.positive, help='default: as many as take a few minutes'
    )
    arguments.add_list_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import demo

    videos = arguments.videos_from(args, args.videos) if args.videos else None
    result = demo(videos, work_dir=args.work_dir, epochs=args.epochs)
    if result.retrieval:
        chance = '' if result.chance is None else f' (chance is {result.chance:.0f})'
        print(f'Retrieval R@1 in percent{chance}:')
    else:
        print('Retrieval needs labels: give a folder with a subfolder per class to see it.')
    for encoder, (before, after) in result.retrieval.items():
        print(f'  {encoder} encoder: {before:.1f} before, {after:.1f} after')
    print(f'Checkpoint: {result.report.checkpoint}')
    print(f'Verdict: {result.report.verdict.headline}')
    print(f'Report: {result.report.page}')
