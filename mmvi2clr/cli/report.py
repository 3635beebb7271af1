"""Write a page that shows what a pretraining run has learned so far."""

import argparse
from pathlib import Path

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('work_dir', type=Path, metavar='WORK_DIR', help='of a live or past run')
    parser.add_argument(
        '-o', '--output', type=Path, metavar='FILE', help='default: WORK_DIR/report.html'
    )
    parser.add_argument('--videos', metavar='SRC', help='the training videos, if they have moved')
    arguments.add_video_root(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import report

    written = report(args.work_dir, args.output, videos=args.videos, video_root=args.video_root)
    print(f'{written.verdict.headline}. {written.verdict.reasons[0]}')
    print(f'Report: {written.page}')
