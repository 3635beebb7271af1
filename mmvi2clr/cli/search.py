"""List the videos or moments most like a clip or a still image."""

import argparse
import json
import math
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
    from mmvi2clr.apis import search

    videos = arguments.videos_from(args, args.source)
    options = arguments.encoder_options(args)
    with arguments.logging_to_stderr():
        hits = search(args.checkpoint, videos, args.query, top=args.top, **options)
    records = []
    lines = []
    for hit in hits:
        record: dict[str, object] = {'path': hit.path, 'similarity': hit.similarity}
        line = f'{hit.similarity:.3f}\t{hit.path}'
        if not hit.segment.is_whole:
            record |= {'start': hit.start, 'end': None if math.isinf(hit.end) else hit.end}
            line += f'\t{hit.start:.2f}\t{hit.end:.2f}'
        records.append(record)
        lines.append(os.fsencode(line).decode(errors='replace'))
    print(json.dumps(records, indent=2) if args.json else '\n'.join(lines))
