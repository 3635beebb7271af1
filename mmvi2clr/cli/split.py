"""Write training and validation lists that share no recording and no copy."""

import argparse
from pathlib import Path

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('source', metavar='SRC', help='a folder or a list of videos')
    parser.add_argument('-o', '--output', required=True, type=Path, metavar='DIR')
    parser.add_argument(
        '--val-share',
        type=arguments.share,
        default=0.2,
        metavar='S',
        help='of each class (default: 0.2)',
    )
    parser.add_argument(
        '--seed', type=arguments.not_negative, default=0, help='another gives another split'
    )
    arguments.add_groups(parser)
    arguments.add_video_root(parser)
    arguments.add_list_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import split

    written = split(
        arguments.videos_from(args, args.source),
        args.output,
        val_share=args.val_share,
        seed=args.seed,
    )
    for file, count in written.items():
        print(f'{count} videos are listed in {file}')
