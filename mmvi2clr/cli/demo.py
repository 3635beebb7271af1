"""Pretrain for a few minutes, show retrieval before and after, and write the report."""

import argparse
from pathlib import Path

from mmvi2clr.cli.arguments import add_list_options, listing, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--videos', metavar='SRC', help='your videos (default: generated ones)')
    parser.add_argument(
        '--work-dir', type=Path, default=Path('work_dirs/demo'), help='for all output'
    )
    parser.add_argument('--epochs', type=positive, help='default: as many as take a few minutes')
    add_list_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.compat import require_opencv

    require_opencv()
    from mmvi2clr.demo.run import run_demo

    run_demo(args.videos, args.work_dir, args.epochs, **listing(args))
