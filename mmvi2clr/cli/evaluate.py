"""Score both encoders by retrieval, kNN and a linear probe, beside random weights."""

import argparse
import json

from mmvi2clr.cli.arguments import add_embedding_options, add_groups, embedding_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'checkpoint', metavar='CKPT', help='a pretraining checkpoint or work directory'
    )
    parser.add_argument('--videos', required=True, metavar='TRAIN', help='labelled gallery videos')
    parser.add_argument('--val-videos', required=True, metavar='VAL', help='labelled queries')
    parser.add_argument('--json', action='store_true', help='print JSON in place of a table')
    add_groups(parser)
    add_embedding_options(parser)


def run(args: argparse.Namespace) -> None:
    from contextlib import redirect_stdout
    from sys import stderr

    from rich import box
    from rich import print as show
    from rich.table import Table

    from mmvi2clr.apis import evaluate

    with redirect_stdout(stderr):  # MMEngine logs to standard output
        result = evaluate(
            args.checkpoint,
            args.videos,
            args.val_videos,
            groups=args.groups,
            **embedding_options(args),
        )
    if args.json:
        print(json.dumps(result, indent=2))
        return
    table = Table(
        'encoder', 'weights', *result['video']['random'], box=box.SIMPLE_HEAD, collapse_padding=True
    )
    for encoder, rows in result.items():
        for weights, scores in rows.items():
            table.add_row(encoder, weights, *(f'{score:.1f}' for score in scores.values()))
    show(table)
