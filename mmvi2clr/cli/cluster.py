"""Sort videos into clusters, and list the typical ones and the near-duplicates."""

import argparse
from pathlib import Path

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser, '; FILE.npz needs none', nargs='?')
    parser.add_argument(
        'source', metavar='SRC', help='a folder or a list of videos, or a FILE.npz of features'
    )
    parser.add_argument('-o', '--output', required=True, type=Path, metavar='DIR')
    parser.add_argument(
        '-k', type=arguments.positive, help='also sort into exactly this many clusters'
    )
    arguments.add_labels(parser, 'for the gallery to start from')
    arguments.add_embedding_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import cluster

    sorting = cluster(
        args.checkpoint,
        arguments.videos_from(args, args.source),
        output=args.output,
        k=args.k,
        labels=arguments.labels_from(args),
        **arguments.encoder_options(args),
    )
    embeddings = sorting.embeddings
    counts = ', '.join(f'{len(rows)} ({name})' for name, rows in sorting.typical.items())
    print(
        f'Sorted {len(embeddings.paths)} videos, and skipped {len(embeddings.skipped)}.\n'
        f'Clusters: {counts}. Near-duplicates: {len(sorting.duplicates)}.\n'
        f'Gallery, beside the CSV files: {args.output / "gallery.html"}'
    )
