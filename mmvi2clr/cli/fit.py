"""Fit a classifier on a model's frozen features, and say how good it is."""

import argparse
import os
from collections.abc import Sequence
from typing import Any

from mmvi2clr.cli import arguments

_DOUBTS_SHOWN = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser, '; or FILE.npz, for a classifier of embeddings')
    parser.add_argument(
        '--labels',
        action='append',
        required=True,
        metavar='LIST',
        help='labelled videos; may repeat',
    )
    parser.add_argument('-o', '--output', metavar='FILE.pth', help='(default: only score it)')
    parser.add_argument(
        '--only-events',
        action='store_true',
        help='with --window: the time between the labelled stretches is "nothing"',
    )
    add_fitting_options(parser)


def add_fitting_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--recall', type=float, metavar='R', help='find this share of the event, such as 0.9'
    )
    parser.add_argument(
        '--false-alarms',
        type=float,
        metavar='F',
        help='take at most this share of the other videos for the event, such as 0.05',
    )
    parser.add_argument('--event', metavar='CLASS', help='for those two (default: the rarest)')
    parser.add_argument(
        '--video-share',
        type=float,
        metavar='S',
        help='how much the video encoder counts, from 0 to 1 (default: chosen on unlike scenes)',
    )
    arguments.add_groups(parser)
    arguments.add_embedding_options(parser)


def fitting_options(args: argparse.Namespace) -> dict[str, Any]:
    names = ('recall', 'false_alarms', 'event', 'video_share')
    return {name: getattr(args, name) for name in names} | arguments.encoder_options(args)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import EventFit, fit

    labels = arguments.videos_from(args, args.labels)
    fitted = fit(
        args.checkpoint,
        labels,
        output=args.output,
        only_events=args.only_events,
        **fitting_options(args),
    )
    saved = f', and saved the classifier as {args.output}' if args.output else ''
    if isinstance(fitted, EventFit):
        classes = ', '.join(fitted.classifier.classes)
        lines = [f'Fitted on stretches of {classes}{saved}.', *fitted.notes]
        print_lines([*lines, 'When held out:', str(fitted.quality)], [], None)
        return
    counts = (
        f'{len(fitted.held_out.rows)} labelled videos of {len(fitted.classifier.classes)} classes'
    )
    lines = [f'Fitted on {counts}{saved}.', str(fitted.quality)]
    if len(fitted.shares) > 1:
        lines.append(
            f'On unlike scenes the video encoder alone gets {fitted.shares[1]:.0%}, and the image '
            f'encoder alone {fitted.shares[0]:.0%}. The video share is {fitted.video_share:g}.'
        )
    print_lines(lines, fitted.held_out.doubts, args.output)


def print_lines(lines: list[str], doubts: Sequence[Any], output: str | None) -> None:
    """Those lines, the labels that look wrong, and the page beside `output`."""
    from mmvi2clr.collection.predictions import page_beside

    if doubts:
        lines.append(f'{len(doubts)} given labels look wrong, going by the others:')
    for video, given, label, confidence in doubts[:_DOUBTS_SHOWN]:
        lines.append(f'  {video}: {given}, but like {label} ({confidence:.0%})')
    if output:
        lines.append(f'Confirm or correct the labels in {page_beside(output)}.')
    print(os.fsencode('\n'.join(lines)).decode(errors='replace'))
