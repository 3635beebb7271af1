"""Write one row of features per video."""

import argparse
from contextlib import ExitStack

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument('source', metavar='SRC', help='a folder or a list of videos')
    parser.add_argument('-o', '--output', required=True, metavar='FILE.npz')
    arguments.add_embedding_options(parser)
    arguments.add_launcher(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import embed

    videos = arguments.videos_from(args, args.source)
    rank = 0
    with ExitStack() as stack:
        if args.launcher != 'none':
            from mmvi2clr.engine.ranks import failing_together, start_ranks  # slow to import

            rank = start_ranks(args.launcher)
            stack.enter_context(failing_together())
        embeddings = embed(
            args.checkpoint, videos, output=args.output, **arguments.encoder_options(args)
        )
    if rank == 0:
        skipped = f', and skipped {len(embeddings.skipped)}' if embeddings.skipped else ''
        kind = 'segments' if embeddings.has_times else 'videos'
        print(f'Wrote {len(embeddings.paths)} {kind} to {args.output}{skipped}.')
