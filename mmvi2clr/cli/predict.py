"""Label videos with a fine-tuned classifier, or from a few labelled ones."""

import argparse
import os
from collections import Counter

from mmvi2clr.cli import arguments

_DOUBTS_SHOWN = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'model',
        metavar='MODEL',
        help='a fine-tuned checkpoint or work directory; with --labels, any encoder or FILE.npz',
    )
    parser.add_argument(
        'source', nargs='?', metavar='SRC', help='a folder or a list of videos; FILE.npz needs none'
    )
    parser.add_argument('-o', '--output', required=True, metavar='FILE.csv')
    arguments.add_labels(parser, 'fit a linear probe on these')
    arguments.add_embedding_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import predict

    result = predict(
        args.model,
        arguments.videos_from(args, args.source) if args.source else None,
        output=args.output,
        labels=arguments.labels_from(args),
        **arguments.encoder_options(args),
    )
    counts = Counter(row.label for row in result.rows).most_common(10)
    lines = [
        f'Labelled {len(result.rows)} videos in {args.output}, and skipped {len(result.skipped)}.',
        f'Most common: {", ".join(f"{label} ({count})" for label, count in counts)}.',
    ]
    if result.doubts:
        lines.append(f'{len(result.doubts)} given labels look wrong, going by the others:')
    for video, given, label, confidence in result.doubts[:_DOUBTS_SHOWN]:
        lines.append(f'  {video}: {given}, but like {label} ({confidence:.0%})')
    print(os.fsencode('\n'.join(lines)).decode(errors='replace'))
