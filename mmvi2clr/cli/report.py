"""Write a page that shows what a pretraining run has learned so far."""

import argparse
from pathlib import Path

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('work_dir', type=Path, metavar='WORK_DIR', help='of a live or past run')
    parser.add_argument(
        '-o', '--output', type=Path, metavar='FILE', help='default: WORK_DIR/report.html'
    )
    parser.add_argument('--videos', metavar='SRC', help='the training videos, if they have moved')
    arguments.add_video_root(parser)


def run(args: argparse.Namespace) -> None:
    import mmvi2clr.plugin  # noqa: F401
    from mmvi2clr.report.run_report import write_report

    output = args.output or args.work_dir / 'report.html'
    verdict = write_report(args.work_dir, output, args.videos, args.video_root)
    print(f'{verdict.headline}. {verdict.reasons[0]}\nReport: {output}')
