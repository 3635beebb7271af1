"""Re-encode a collection once, small and quick to seek in. Run it again to resume."""

import argparse
from pathlib import Path

from mmvi2clr.cli import arguments
from mmvi2clr.cli.scan import add_collection_arguments
from mmvi2clr.utils.machine import cores_of_rank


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
    from mmvi2clr.apis import prepare
    from mmvi2clr.collection.shares import launched_rank

    rank, ranks = launched_rank()
    outcome = prepare(
        arguments.videos_from(args, args.source),
        args.out,
        short_side=args.short_side,
        crf=args.crf,
        num_workers=args.workers or cores_of_rank(),
        timeout=args.timeout,
        rank=rank,
        ranks=ranks,
    )
    print(outcome)
