"""Split recordings into their activities, without labels."""

import argparse
from pathlib import Path

from mmvi2clr.cli import arguments
from mmvi2clr.utils.errors import InputError

_WINDOW = 2.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser, ', or in place of both a FILE.npz of windows')
    parser.add_argument(
        'recordings', nargs='*', metavar='RECORDING', help='files, folders or lists of them'
    )
    parser.add_argument('-o', '--output', required=True, type=Path, metavar='DIR')
    parser.add_argument(
        '-k', type=arguments.positive, help='the number of activities in all recordings'
    )
    arguments.add_embedding_options(parser, window=f'{_WINDOW:g}')


def run(args: argparse.Namespace) -> None:
    sources = args.recordings or [args.checkpoint]
    if not (args.recordings or args.checkpoint.endswith('.npz')):
        raise InputError(f'{args.checkpoint}: give a model and recordings, or a .npz of windows.')
    from mmvi2clr.apis import Embeddings, embed, load_pretrained, timeline
    from mmvi2clr.utils.files import all_or_none, check_writable

    are_stored = all(source.endswith('.npz') for source in sources)
    check_writable(args.output / 'timeline.csv', sources)
    model = None
    if not are_stored:
        check_writable(args.output / 'embeddings.npz', sources)
        model = load_pretrained(args.checkpoint, args.config)
    options = {'window': _WINDOW, **arguments.embedding_options(args)}
    parts = [
        arguments.stored_embeddings(source, args) or embed(model or '', source, **options)
        for source in dict.fromkeys(sources)
    ]
    result = timeline(Embeddings.joined(parts), k=args.k)
    with all_or_none(args.output) as staging:
        result.save(staging)
        if not are_stored:
            result.embeddings.save(staging / 'embeddings.npz')  # for `search`, or another k
    print(
        f'{len(set(result.embeddings.paths))} recordings have {len(result.activities)} stretches '
        f'of {result.clusters.max() + 1} activities. Skipped: {len(result.embeddings.skipped)}.\n'
        f'Page, beside the CSV and chapter files: {args.output / "timeline.html"}'
    )
