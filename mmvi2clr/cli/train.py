"""Pretrain or fine-tune from a config."""

import argparse
import os

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='a config file, or the name of a shipped one')
    parser.add_argument('--videos', metavar='SRC', help='a folder or a list of training videos')
    parser.add_argument('--val-videos', metavar='SRC', help='labelled validation videos')
    arguments.add_video_root(parser)
    arguments.add_val_video_root(parser)
    arguments.add_list_options(parser)
    arguments.add_groups(parser)
    parser.add_argument('--work-dir', help='for logs and checkpoints (default: work_dirs/CONFIG)')
    parser.add_argument(
        '--resume',
        nargs='?',
        const='auto',
        metavar='CKPT',
        help='continue from this checkpoint or folder, or from the latest in the work directory',
    )
    parser.add_argument('--amp', action='store_true', help='mixed precision, on GPUs')
    parser.add_argument('--no-validate', action='store_true', help='skip validation')
    parser.add_argument(
        '--auto-scale-lr', action='store_true', help='scale the learning rate with the total batch'
    )
    parser.add_argument('--seed', type=int, help='the random seed (default: drawn and logged)')
    parser.add_argument('--diff-rank-seed', action='store_true', help='another seed on each rank')
    parser.add_argument('--deterministic', action='store_true', help='deterministic cuDNN kernels')
    parser.add_argument(
        '--dry-run',
        action='store_true',
        help='check everything, try a few steps, estimate time and space, and write nothing',
    )
    arguments.add_cfg_options(parser)
    arguments.add_launcher(parser)


def run(args: argparse.Namespace) -> None:
    import mmvi2clr.plugin  # noqa: F401
    from mmvi2clr.engine import dry_run, flags, launch

    cfg = flags.training_config(args, arguments.listing(args))
    if not args.dry_run:
        launch.train(cfg)
    elif args.launcher != 'pytorch':
        print(dry_run.dry_run(cfg))
    elif os.environ.get('RANK', '0') == '0':
        print(dry_run.dry_run(cfg, int(os.environ.get('WORLD_SIZE', 1))))
