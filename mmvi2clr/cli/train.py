"""Pretrain or fine-tune from a config."""

import argparse
import os
from typing import Any

from mmvi2clr.cli import arguments

# Flags that set one key of the config.
_SWITCHES = {
    'auto_scale_lr': 'auto_scale_lr.enable',
    'diff_rank_seed': 'randomness.diff_rank_seed',
    'deterministic': 'randomness.deterministic',
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='a config file, or the name of a shipped one')
    parser.add_argument(
        '--videos', action='append', metavar='SRC', help='a folder or a list; may repeat'
    )
    parser.add_argument(
        '--val-videos', action='append', metavar='SRC', help='labelled ones to validate on'
    )
    arguments.add_video_root(parser)
    arguments.add_val_options(parser)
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
    parser.add_argument(
        '--seed', type=arguments.not_negative, help='the random seed (default: drawn and logged)'
    )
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
    from mmvi2clr.apis import train

    is_first_rank = args.launcher != 'pytorch' or os.environ.get('RANK', '0') == '0'
    if args.dry_run and not is_first_rank:
        return
    cfg_options = dict(args.cfg_options)
    for flag, key in _SWITCHES.items():
        if getattr(args, flag):
            cfg_options[key] = True
    val_args = arguments.for_validation(args)
    result = train(
        args.config,
        videos_or_none(args, args.videos, args.video_root),
        val_videos=videos_or_none(val_args, args.val_videos, val_args.video_root),
        work_dir=args.work_dir,
        resume=True if args.resume == 'auto' else args.resume or False,
        seed=args.seed,
        amp=args.amp,
        validate=not args.no_validate,
        cfg_options=cfg_options,
        video_options=video_options(args, args.video_root),
        val_video_options=video_options(val_args, val_args.video_root),
        launcher=args.launcher,
        dry_run=args.dry_run,
    )
    if args.dry_run:
        print(result)


def videos_or_none(args: argparse.Namespace, paths: list[str] | None, root: str | None) -> Any:
    """The `Videos` that a flag names, or None if it was not given."""
    if not paths:
        return None
    return arguments.videos_from(args, paths if len(paths) > 1 else paths[0], root)


def video_options(args: argparse.Namespace, root: str | None) -> dict[str, Any]:
    """The flags on how videos are read, which also hold for those that the config names."""
    from mmvi2clr.lists.videos import READING_OPTIONS

    return {'root': root, **{name: getattr(args, name, None) for name in READING_OPTIONS}}
