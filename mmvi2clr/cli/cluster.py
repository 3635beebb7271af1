"""Sort videos into clusters, and list the typical ones and the near-duplicates."""

import argparse
from pathlib import Path

from mmvi2clr.cli import arguments
from mmvi2clr.utils.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser, '; FILE.npz needs none', nargs='?')
    parser.add_argument(
        'source', metavar='SRC', help='a folder or a list of videos, or a FILE.npz of features'
    )
    parser.add_argument('-o', '--output', required=True, type=Path, metavar='DIR')
    parser.add_argument(
        '-k', type=arguments.positive, help='also sort into exactly this many clusters'
    )
    arguments.add_duplicate_similarity(parser)
    arguments.add_labels(parser, 'for the gallery to start from')
    arguments.add_embedding_options(parser)


def run(args: argparse.Namespace) -> None:
    is_stored = args.source.endswith('.npz')
    if not is_stored and args.checkpoint is None:
        raise InputError(f'{args.source}: give a checkpoint and videos, or a .npz from `embed`.')
    from mmvi2clr.apis import embed
    from mmvi2clr.apis.cluster import cluster
    from mmvi2clr.apis.few_labels import labels_for
    from mmvi2clr.datasets.lists import read_videos
    from mmvi2clr.utils.files import all_or_none, check_writable

    for name in ('clusters.csv', 'typical.csv', 'duplicates.csv'):
        check_writable(args.output / name, [args.source, *(args.labels or ())])
    labelled = [
        read_videos(each, args.video_root, **arguments.listing(args)) for each in args.labels or ()
    ]
    if not (embeddings := arguments.stored_embeddings(args.source, args)):
        if args.k:
            count = len(read_videos(args.source, args.video_root, **arguments.listing(args)))
            if args.k > count:
                raise InputError(f'{args.source}: {count} videos cannot make {args.k} clusters.')
        embeddings = embed(args.checkpoint, args.source, **arguments.embedding_options(args))
    sorting = cluster(embeddings, k=args.k, duplicate_similarity=args.duplicate_similarity)
    with all_or_none(args.output) as staging:
        sorting.save(staging, labels_for(embeddings, labelled) if labelled else None)
        if not is_stored:
            embeddings.save(staging / 'embeddings.npz')  # another k then needs no decoding
    counts = ', '.join(f'{len(rows)} ({name})' for name, rows in sorting.typical.items())
    print(
        f'Sorted {len(embeddings.paths)} videos, and skipped {len(embeddings.skipped)}.\n'
        f'Clusters: {counts}. Near-duplicates: {len(sorting.duplicates)}.\n'
        f'Gallery, beside the CSV files: {args.output / "gallery.html"}'
    )
