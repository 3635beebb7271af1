"""Score both encoders by retrieval, kNN and a linear probe, next to random weights."""

import argparse
import json
from typing import Any

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument('--videos', required=True, metavar='TRAIN', help='labelled gallery videos')
    parser.add_argument('--val-videos', required=True, metavar='VAL', help='labelled queries')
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
    arguments.add_groups(parser)
    arguments.add_val_video_root(parser)
    arguments.add_embedding_options(parser)


def run(args: argparse.Namespace) -> None:
    from rich import box
    from rich import print as show
    from rich.table import Table
    from rich.text import Text

    from mmvi2clr.apis import evaluate

    with arguments.logging_to_stderr():
        result: dict[str, Any] = evaluate(
            args.checkpoint,
            args.videos,
            args.val_videos,
            groups=args.groups,
            val_video_root=args.val_video_root,
            baselines=args.baseline,
            max_gallery=args.max_gallery,
            **arguments.embedding_options(args),
        )
    rows = [(encoder, name, each[name]) for encoder, each in result.items() for name in each]
    if args.json:
        for _, _, scores in rows:
            for name, score in list(scores.items()):
                scores.update({f'{name} low': score.low, f'{name} high': score.high})
        print(json.dumps(result, indent=2))
        return
    table = Table('encoder', 'weights', *rows[0][2], box=box.SIMPLE_HEAD, collapse_padding=True)
    table.caption = 'Percent, over the 95% interval from resampling the sources'
    for encoder, weights, scores in rows:
        cells = (f'{each:.1f}\n{each.low:.0f}–{each.high:.0f}' for each in scores.values())
        table.add_row(encoder, Text(weights, overflow='fold'), *cells)
    show(table)
