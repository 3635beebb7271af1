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
    import mmvi2clr.plugin  # noqa: F401
    from mmvi2clr.demo.run import run_demo

    run_demo(args.videos, args.work_dir, args.epochs, **arguments.listing(args))
