"""Write one row of features per video."""

import argparse
import os

from mmvi2clr.cli.arguments import add_embedding_options, add_launcher, embedding_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('checkpoint', metavar='CKPT', help='a pretraining checkpoint')
    parser.add_argument('source', metavar='SRC', help='a folder or a list of videos')
    parser.add_argument('-o', '--output', required=True, metavar='FILE.npz')
    add_embedding_options(parser)
    add_launcher(parser)
    # Under torchrun, each rank would otherwise embed everything and write the same file.
    parser.set_defaults(launcher='pytorch' if 'TORCHELASTIC_RUN_ID' in os.environ else 'none')


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import embed
    from mmvi2clr.engine.ranks import failing_together, start_ranks
    from mmvi2clr.files import check_writable

    rank = start_ranks(args.launcher)
    with failing_together():
        if rank == 0:
            check_writable(args.output)
        embeddings = embed(args.checkpoint, args.source, **embedding_options(args))
        if rank == 0:
            embeddings.save(args.output)
            skipped = f', and skipped {len(embeddings.skipped)}' if embeddings.skipped else ''
            print(f'Wrote {len(embeddings.paths)} videos to {args.output}{skipped}.')
