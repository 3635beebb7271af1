"""Pretrain several configs over seeds, and compare them. Run it again to continue."""

import argparse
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
    parser.add_argument(
        '--videos',
        action='append',
        required=True,
        metavar='SRC',
        help='labelled videos; only scoring sees the labels. Repeat it for more data sets',
    )
    parser.add_argument(
        '--val-videos',
        action='append',
        metavar='SRC',
        help='the unseen videos, one for each --videos (default: a quarter of those is held out)',
    )
    parser.add_argument(
        '--video-root',
        action='append',
        metavar='DIR',
        help="where a list's paths start, one for all or one for each --videos",
    )
    arguments.add_groups(parser, "a list's source column, or else UCF101's names")
    parser.add_argument(
        '--seeds', nargs='+', type=arguments.not_negative, default=[0, 1, 2], help='default: 0 1 2'
    )
    parser.add_argument(
        '--jobs', type=arguments.positive, default=1, help='runs at a time (default: 1)'
    )
    parser.add_argument(
        '--no-random-weights', action='store_true', help='do not score the untrained network'
    )
    parser.add_argument('-o', '--output', type=Path, default='work_dirs/benchmark', metavar='DIR')
    arguments.add_list_options(parser)
    arguments.add_cfg_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import benchmark

    count = len(args.videos)
    val_videos = args.val_videos or [None] * count
    roots = args.video_root or [None]
    if len(roots) == 1:
        roots = roots * count
    if len(val_videos) != count or len(roots) != count:
        raise InputError(
            f'Give --val-videos and --video-root once for each of the {count} --videos.'
        )
    data_sets = []
    for training, validation, root in zip(args.videos, val_videos, roots, strict=True):
        videos = arguments.videos_from(args, training, root)
        data_sets.append((videos, videos.replace(paths=validation) if validation else None))
    compared = benchmark(
        args.configs,
        *data_sets[0],
        output=args.output,
        more_data_sets=data_sets[1:],
        seeds=args.seeds,
        random_weights=not args.no_random_weights,
        jobs=args.jobs,
        cfg_options=args.cfg_options,
    )
    print(compared.table)
    print(f'Wrote {args.output / "table.md"} and {args.output / "plot.png"}.')
