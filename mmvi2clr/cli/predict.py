"""Label videos with a classifier, or from a few labelled ones."""

import argparse
from collections import Counter

from mmvi2clr.cli import arguments
from mmvi2clr.cli.fit import add_fitting_options, fitting_options, print_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'model',
        metavar='MODEL',
        help='a classifier from fit or from fine-tuning; with --labels, any encoder or FILE.npz',
    )
    parser.add_argument(
        'source',
        nargs='?',
        metavar='SRC',
        help='a folder, a list or a .npz of the videos; a MODEL that is a .npz needs none',
    )
    parser.add_argument('-o', '--output', required=True, metavar='FILE.csv')
    parser.add_argument(
        '--all-scores', action='store_true', help="add a column for each class's probability"
    )
    arguments.add_labels(parser, 'fit a classifier on these first, as fit does')
    add_fitting_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import predict

    result = predict(
        args.model,
        arguments.videos_from(args, args.source) if args.source else None,
        output=args.output,
        all_scores=args.all_scores,
        labels=arguments.labels_from(args),
        **fitting_options(args),
    )
    counts = Counter(row.label for row in result.rows).most_common(10)
    lines = [
        f'Labelled {len(result.rows)} videos in {args.output}, and skipped {len(result.skipped)}.',
        f'Most common: {", ".join(f"{label} ({count})" for label, count in counts)}.',
    ]
    if unlike := len(result.unlike):
        lines.append(
            f'{unlike} videos are unlike the labelled videos, so their labels are only guesses. '
            'Label some of them, and fit again.'
        )
    print_lines(lines, result.doubts, args.output)
