"""Name the events of recordings with a classifier, or split them into activities without."""

import argparse
from pathlib import Path

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser, ', a classifier, or in place of both a FILE.npz of windows')
    parser.add_argument(
        'recordings', nargs='*', metavar='RECORDING', help='files, folders or lists of them'
    )
    parser.add_argument('-o', '--output', required=True, type=Path, metavar='DIR')
    parser.add_argument(
        '-k', type=arguments.positive, help='the number of activities in all recordings'
    )
    parser.add_argument(
        '--as-paper', action='store_true', help='split by temporally weighted FINCH, as published'
    )
    arguments.add_embedding_options(parser, window="the classifier's, or 2")


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import Events, timeline

    model = args.checkpoint if args.recordings else None
    recordings = arguments.videos_from(args, args.recordings or args.checkpoint)
    result = timeline(
        model,
        recordings,
        output=args.output,
        k=args.k,
        as_paper=args.as_paper,
        **arguments.encoder_options(args),
    )
    if isinstance(result, Events):
        count = len(result.durations)
        found = f'{len(result.events)} events'
        if unlike := len(result.unlike):
            found += f', {unlike} of them unlike the labelled videos'
        skipped = result.skipped
    else:
        count = len(set(result.embeddings.paths))
        found = f'{len(result.activities)} stretches of {result.clusters.max() + 1} activities'
        skipped = result.embeddings.skipped
    print(
        f'{count} recordings have {found}. Skipped: {len(skipped)}.\n'
        f'Page, beside the CSV and chapter files: {args.output / "timeline.html"}'
    )
