"""Pretrain several configs over seeds, and compare them. Run it again to continue."""

import argparse
import os
from itertools import cycle
from pathlib import Path

from mmvi2clr.cli import arguments
from mmvi2clr.utils.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'configs',
        nargs='+',
        metavar='CONFIG',
        help='files or shipped names, or hf-hub:NAME for a public encoder',
    )
    for flag, metavar, text in (
        ('--videos', 'SRC', 'labelled videos; only scoring sees labels. Repeat for more data sets'),
        ('--val-videos', 'SRC', 'also scored, one for each; leave out while choosing settings'),
        ('--video-root', 'DIR', "where a list's paths start, one for all or one for each"),
    ):
        parser.add_argument(
            flag, action='append', required=flag == '--videos', metavar=metavar, help=text
        )
    arguments.add_groups(parser, "a list's source column, or else UCF101's names")
    parser.add_argument('--seeds', nargs='+', type=int, default=[0, 1, 2], help='default: 0 1 2')
    parser.add_argument(
        '--jobs', type=arguments.positive, default=1, help='runs at a time (default: 1)'
    )
    parser.add_argument('-o', '--output', type=Path, default='work_dirs/benchmark', metavar='DIR')
    arguments.add_list_options(parser)
    arguments.add_cfg_options(parser)


def run(args: argparse.Namespace) -> None:
    import mmvi2clr.plugin  # noqa: F401
    from mmvi2clr.benchmark.compare import compare
    from mmvi2clr.benchmark.scores import DataSet

    count = len(args.videos)
    val_videos, roots = args.val_videos or [None] * count, args.video_root or [None]
    if len(val_videos) != count or len(roots) not in (1, count):
        raise InputError(
            f'Give --val-videos and --video-root once for each of the {count} --videos.'
        )
    data_sets = []
    for paths in zip(args.videos, val_videos, cycle(roots)):
        videos, val, root = (path and os.path.abspath(path) for path in paths)
        data_sets.append(DataSet(videos, val, root, args.groups, arguments.listing(args)))
    print(compare(args.configs, args.seeds, data_sets, args.output, args.cfg_options, args.jobs))
    print(f'Wrote {args.output / "table.md"} and {args.output / "plot.png"}.')
