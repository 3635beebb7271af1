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
        '-o', '--output', required=True, type=Path, metavar='LIST', help='a .csv has cells to fill'
    )
    parser.add_argument(
        '--seed', type=arguments.not_negative, default=0, help='of the clustering (default: 0)'
    )
    arguments.add_labels(parser, 'what is labelled already')
    arguments.add_groups(parser, 'each file is one')
    arguments.add_video_root(parser)
    arguments.add_column_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import suggest

    labels = arguments.labels_from(args)
    chosen = suggest(
        args.embeddings,
        args.n,
        output=args.output,
        labels=labels,
        groups=args.groups,
        seed=args.seed,
    )
    print(f'{args.output} lists {len(chosen)} videos. Put a label after each, and run `predict`.')
