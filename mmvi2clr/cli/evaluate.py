"""Score the encoders by retrieval, kNN and a linear probe, next to random weights."""

import argparse
import json
from typing import Any

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument(
        '--videos', required=True, action='append', metavar='TRAIN', help='labelled gallery videos'
    )
    parser.add_argument(
        '--val-videos', required=True, action='append', metavar='VAL', help='labelled queries'
    )
    parser.add_argument('--json', action='store_true', help='print JSON in place of a table')
    parser.add_argument(
        '--baseline', action='append', default=[], metavar='MODEL', help='such as hf-hub:NAME'
    )
    parser.add_argument(
        '--max-gallery',
        type=arguments.positive,
        metavar='N',
        help='default: all; validation takes 20000',
    )
    parser.add_argument('--keep-seen', action='store_true', help='score training videos too')
    arguments.add_groups(parser)
    arguments.add_val_options(parser)
    arguments.add_embedding_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import evaluate

    with arguments.logging_to_stderr():
        result = evaluate(
            args.checkpoint,
            arguments.videos_from(args, args.videos),
            arguments.videos_from(arguments.for_validation(args), args.val_videos),
            baselines=args.baseline,
            max_gallery=args.max_gallery,
            keep_seen=args.keep_seen,
            **arguments.encoder_options(args),
        )
    if args.json:
        _print_json(result)
    else:
        _print_table(result)


def _print_json(result: dict[str, Any]) -> None:
    for by_weights in result.values():
        for scores in by_weights.values():
            for name, score in list(scores.items()):
                scores.update({f'{name} low': score.low, f'{name} high': score.high})
    print(json.dumps(result, indent=2))


def _print_table(result: dict[str, Any]) -> None:
    import rich.box
    from rich.table import Table
    from rich.text import Text

    table = Table('encoder', 'weights', box=rich.box.SIMPLE_HEAD, collapse_padding=True)
    table.caption = 'Percent, over the 95% interval. A frozen encoder is never random.'
    for name in (result['video'] | result['image'])['pretrained']:
        table.add_column(name)
    for stream, by_weights in result.items():
        for weights, scores in by_weights.items():
            cells = [f'{each:.1f}\n{each.low:.0f}–{each.high:.0f}' for each in scores.values()]
            table.add_row(stream, Text(weights, overflow='fold'), *cells)
    rich.print(table)
