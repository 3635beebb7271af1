"""Choose the videos that are most worth labelling next."""

import argparse
from pathlib import Path

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('embeddings', metavar='FILE.npz', help='from `embed` or `cluster`')
    parser.add_argument(
        '-n', type=arguments.positive, default=40, help='how many (default: %(default)s)'
    )
    parser.add_argument(
        '-o',
        '--output',
        required=True,
        type=Path,
        metavar='LIST',
        help='rows are added to it; a .csv has cells to fill',
    )
    parser.add_argument(
        '--seed', type=arguments.not_negative, default=0, help='of the clustering (default: 0)'
    )
    arguments.add_labels(parser, 'what else is labelled already')
    arguments.add_groups(parser, 'each file is one')
    arguments.add_video_root(parser)
    arguments.add_column_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import suggest

    chosen = suggest(
        args.embeddings,
        args.n,
        output=arguments.videos_from(args, args.output),
        labels=arguments.labels_from(args),
        groups=args.groups,
        seed=args.seed,
        video_root=args.video_root,
    )
    print(f'Added {len(chosen)} videos to {args.output}.')
    print(f'Label them there, or in this page: {args.output.with_suffix(".html")}')
