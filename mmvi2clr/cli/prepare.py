"""Re-encode a collection once, small and quick to seek in. Run it again to resume."""

import argparse
from pathlib import Path

from mmvi2clr.cli import arguments
from mmvi2clr.cli.scan import add_collection_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_collection_arguments(parser)
    parser.add_argument('out', type=Path, metavar='OUT', help='where the copies and their list go')
    parser.add_argument(
        '--short-side',
        type=arguments.positive,
        default=160,
        metavar='PIXELS',
        help='larger videos are scaled down to this (default: %(default)s)',
    )
    parser.add_argument(
        '--crf',
        type=arguments.positive,
        default=20,
        help='H.264 quality, from 1 (best) to 51 (smallest) (default: %(default)s)',
    )


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.collection.prepare import prepare

    options = (args.short_side, args.crf, args.workers, args.timeout)
    print(prepare(args.source, args.out, args.video_root, *options, **arguments.listing(args)))
