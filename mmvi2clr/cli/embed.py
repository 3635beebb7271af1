"""Write one row of features per video."""

import argparse
from itertools import chain

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument('source', metavar='SRC', help='a folder or a list of videos')
    parser.add_argument('-o', '--output', required=True, metavar='FILE.npz')
    arguments.add_embedding_options(parser)
    arguments.add_launcher(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import embed
    from mmvi2clr.datasets.lists import files_read
    from mmvi2clr.engine.ranks import failing_together, start_ranks
    from mmvi2clr.utils.files import check_writable
    from mmvi2clr.utils.work_dir import checkpoint_file

    rank = start_ranks(args.launcher)
    with failing_together():
        if rank == 0:
            named = [checkpoint_file(args.checkpoint), args.config]
            videos = files_read(args.source, args.video_root, **arguments.listing(args))
            check_writable(args.output, chain(named, videos))
        embeddings = embed(args.checkpoint, args.source, **arguments.embedding_options(args))
        if rank == 0:
            embeddings.save(args.output)
            skipped = f', and skipped {len(embeddings.skipped)}' if embeddings.skipped else ''
            kind = 'segments' if embeddings.has_times else 'videos'
            print(f'Wrote {len(embeddings.paths)} {kind} to {args.output}{skipped}.')
