"""Score a fine-tuned classifier or a linear probe."""

import argparse

from mmvi2clr.cli import arguments
from mmvi2clr.cli.train import video_options, videos_or_none


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='the config in the work directory, or a shipped one')
    parser.add_argument(
        'checkpoint', metavar='CKPT', help='a checkpoint or work directory of fine-tuning'
    )
    parser.add_argument(
        '--videos', action='append', metavar='SRC', help="labelled videos (default: the config's)"
    )
    arguments.add_video_root(parser)
    arguments.add_list_options(parser)
    parser.add_argument(
        '--work-dir', help="for the log and the confusion matrix (default: test/ in the config's)"
    )
    parser.add_argument('--dump', metavar='FILE.pkl', help="save every video's scores")
    arguments.add_cfg_options(parser)
    arguments.add_launcher(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import test

    test(
        args.config,
        args.checkpoint,
        videos_or_none(args, args.videos, args.video_root),
        work_dir=args.work_dir,
        dump=args.dump,
        cfg_options=args.cfg_options,
        video_options=video_options(args, args.video_root),
        launcher=args.launcher,
    )
