"""Decode every video of a collection, and write a clean list and the reasons."""

import argparse
from pathlib import Path

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_collection_arguments(parser)
    parser.add_argument(
        '--out',
        type=Path,
        default=Path('scan'),
        metavar='DIR',
        help='where clean.txt and bad.tsv go (default: %(default)s)',
    )


def add_collection_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('source', type=Path, metavar='SRC', help='a folder or a list of videos')
    arguments.add_video_root(parser)
    arguments.add_list_options(parser)
    parser.add_argument(
        '--workers',
        type=arguments.positive,
        metavar='N',
        help='decoder processes (default: one per core)',
    )
    parser.add_argument(
        '--timeout',
        type=arguments.positive,
        default=60,
        metavar='SECONDS',
        help='give up on a video after this long without progress (default: %(default)s)',
    )


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import scan

    videos = arguments.videos_from(args, args.source)
    print(scan(videos, args.out, num_workers=args.workers, timeout=args.timeout))
