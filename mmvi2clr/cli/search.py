"""List the videos or moments most like a clip or a still image."""

import argparse
import json
import os

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument(
        'source', metavar='SRC', help='a folder or a list of videos, or a FILE.npz from `embed`'
    )
    parser.add_argument('query', metavar='QUERY', help='a video, FILE#t=START,END or an image')
    parser.add_argument(
        '--top', type=arguments.positive, default=10, help='how many to list (default: 10)'
    )
    parser.add_argument('--json', action='store_true', help='print JSON in place of lines')
    arguments.add_embedding_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis.search import search

    source = arguments.stored_embeddings(args.source, args) or args.source
    with arguments.logging_to_stderr():
        hits = search(
            args.checkpoint, source, args.query, top=args.top, **arguments.embedding_options(args)
        )
    if args.json:
        print(json.dumps([hit._asdict() for hit in hits], indent=2))
        return
    for hit in hits:
        times = f'\t{hit.start:.2f}\t{hit.end:.2f}' if 'start' in hit._asdict() else ''
        print(f'{hit.similarity:.3f}\t{os.fsencode(hit.path).decode(errors="replace")}{times}')
