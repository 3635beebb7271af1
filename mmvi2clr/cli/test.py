"""Score a classifier on labelled videos that it was not trained on."""

import argparse

from mmvi2clr.cli import arguments
from mmvi2clr.cli.train import video_options, videos_or_none


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'config',
        metavar='CLASSIFIER',
        help="a file from `fit`, or a fine-tune's work directory or config",
    )
    parser.add_argument(
        'checkpoint', nargs='?', metavar='CKPT', help="after a config, the fine-tune's checkpoint"
    )
    parser.add_argument(
        '--videos',
        action='append',
        metavar='SRC',
        help="labelled videos, and perhaps a .npz of their features (default: the config's)",
    )
    arguments.add_video_root(parser)
    arguments.add_list_options(parser)
    arguments.add_groups(parser)
    parser.add_argument('--keep-seen', action='store_true', help='score training videos too')
    parser.add_argument(
        '--work-dir', help="for the log and the confusion matrix (default: test/ in the config's)"
    )
    parser.add_argument('--dump', metavar='FILE.pkl', help="save every video's scores")
    arguments.add_cfg_options(parser)
    arguments.add_launcher(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import test

    scores = test(
        args.config,
        args.checkpoint,
        videos_or_none(args, args.videos, args.video_root),
        work_dir=args.work_dir,
        dump=args.dump,
        keep_seen=args.keep_seen,
        cfg_options=args.cfg_options,
        video_options=video_options(args, args.video_root),
        launcher=args.launcher,
    )
    if args.checkpoint is None:  # MMEngine prints those of its own loop
        print('  '.join(f'{name}: {value:.4f}' for name, value in scores.items()))
