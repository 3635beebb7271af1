"""Sort videos into clusters, and list the typical ones and the near-duplicates."""

import argparse
from pathlib import Path

from mmvi2clr.cli.arguments import add_embedding_options, embedding_options, positive
from mmvi2clr.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'checkpoint',
        nargs='?',
        metavar='CKPT',
        help='a pretraining checkpoint or work directory; FILE.npz needs none',
    )
    parser.add_argument(
        'source', metavar='SRC', help='a folder or a list of videos, or a FILE.npz from `embed`'
    )
    parser.add_argument('-o', '--output', required=True, type=Path, metavar='DIR')
    parser.add_argument('-k', type=positive, help='also sort into exactly this many clusters')
    parser.add_argument(
        '--duplicate-similarity',
        type=_similarity,
        default=0.99,
        metavar='S',
        help='videos at least this alike are near-duplicates (default: %(default)s)',
    )
    add_embedding_options(parser)


def _similarity(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise argparse.ArgumentTypeError(f'{text} is not above 0 and at most 1')
    return float(text)


def run(args: argparse.Namespace) -> None:
    is_stored = args.source.endswith('.npz')
    if not is_stored and args.checkpoint is None:
        raise InputError(f'{args.source}: give a checkpoint and videos, or a .npz from `embed`.')
    from mmvi2clr.apis import Embeddings, embed
    from mmvi2clr.apis.cluster import cluster
    from mmvi2clr.datasets.lists import read_videos
    from mmvi2clr.files import all_or_none, check_writable

    for name in ('clusters.csv', 'typical.csv', 'duplicates.csv'):
        check_writable(args.output / name, [args.source])
    if is_stored:
        embeddings = Embeddings.load(args.source)
    else:
        if args.k and args.k > (count := len(read_videos(args.source, args.video_root))):
            raise InputError(f'{args.source}: {count} videos cannot make {args.k} clusters.')
        embeddings = embed(args.checkpoint, args.source, **embedding_options(args))
    sorting = cluster(embeddings, k=args.k, duplicate_similarity=args.duplicate_similarity)
    with all_or_none(args.output) as staging:
        sorting.save(staging)
        if not is_stored:
            embeddings.save(staging / 'embeddings.npz')  # another k then needs no decoding
    counts = ', '.join(f'{len(rows)} ({name})' for name, rows in sorting.typical.items())
    print(
        f'Sorted {len(embeddings.paths)} videos, and skipped {len(embeddings.skipped)}.\n'
        f'Clusters: {counts}. Near-duplicates: {len(sorting.duplicates)}.\n'
        f'Gallery, beside the CSV files: {args.output / "gallery.html"}'
    )
