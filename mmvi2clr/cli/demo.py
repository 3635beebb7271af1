"""Pretrain for a few minutes, and show retrieval before and after."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--videos', metavar='SRC', help='your videos (default: generated ones)')
    parser.add_argument(
        '--work-dir', type=Path, default=Path('work_dirs/demo'), help='for all output'
    )
    parser.add_argument('--epochs', type=int, help='default: as many as take about two minutes')


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.compat import require_opencv

    require_opencv()
    from mmvi2clr.demo.run import run_demo

    run_demo(args.videos, args.work_dir, args.epochs)
