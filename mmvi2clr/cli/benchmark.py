"""Pretrain several configs over seeds, and compare them. Run it again to continue."""

import argparse
import os
from pathlib import Path

from mmvi2clr.cli.arguments import add_cfg_options, add_video_root, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('configs', nargs='+', metavar='CONFIG', help='files or shipped names')
    parser.add_argument(
        '--videos', required=True, metavar='SRC', help='labelled videos; only scoring sees labels'
    )
    parser.add_argument(
        '--val-videos', metavar='SRC', help='also scored; leave them out while choosing settings'
    )
    add_video_root(parser)
    parser.add_argument(
        '--groups',
        default=r'^v_.+_g\d+',
        metavar='REGEX',
        help="the part of a file name that names its source video (default: UCF101's, %(default)s)",
    )
    parser.add_argument('--seeds', nargs='+', type=int, default=[0, 1, 2], help='default: 0 1 2')
    parser.add_argument('--jobs', type=positive, default=1, help='runs at a time (default: 1)')
    parser.add_argument('-o', '--output', type=Path, default='work_dirs/benchmark', metavar='DIR')
    add_cfg_options(parser)


def run(args: argparse.Namespace) -> None:
    import mmvi2clr.plugin  # noqa: F401
    from mmvi2clr.benchmark.compare import compare
    from mmvi2clr.benchmark.scores import Collection

    videos, val_videos, root = (
        path and os.path.abspath(path) for path in (args.videos, args.val_videos, args.video_root)
    )
    collection = Collection(videos, val_videos, root, args.groups)
    print(compare(args.configs, args.seeds, collection, args.output, args.cfg_options, args.jobs))
    print(f'Wrote {args.output / "table.md"} and {args.output / "plot.png"}.')
