"""List the videos most like a clip or a still image."""

import argparse
import json
import os
import sys

from mmvi2clr.cli.arguments import add_embedding_options, embedding_options, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'checkpoint', metavar='CKPT', help='a pretraining checkpoint or work directory'
    )
    parser.add_argument(
        'source', metavar='SRC', help='a folder or a list of videos, or a FILE.npz from `embed`'
    )
    parser.add_argument('query', metavar='QUERY', help='a video or an image')
    parser.add_argument('--top', type=positive, default=10, help='how many to list (default: 10)')
    parser.add_argument('--json', action='store_true', help='print JSON in place of lines')
    add_embedding_options(parser)


def run(args: argparse.Namespace) -> None:
    from contextlib import redirect_stdout

    from mmvi2clr.apis import Embeddings
    from mmvi2clr.apis.search import search

    source = Embeddings.load(args.source) if args.source.endswith('.npz') else args.source
    with redirect_stdout(sys.stderr):  # MMEngine logs to standard output
        hits = search(args.checkpoint, source, args.query, top=args.top, **embedding_options(args))
    if args.json:
        print(json.dumps([hit._asdict() for hit in hits], indent=2))
        return
    for path, similarity in hits:
        print(f'{similarity:.3f}\t{os.fsencode(path).decode(errors="replace")}')
