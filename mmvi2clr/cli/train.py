"""Pretrain or fine-tune from a config."""

import argparse
import os
from pathlib import Path
from typing import Any

from mmvi2clr.cli.arguments import (
    add_cfg_options,
    add_groups,
    add_launcher,
    add_list_options,
    add_val_video_root,
    add_video_root,
    listing,
)
from mmvi2clr.config_files import load_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='a config file, or the name of a shipped one')
    parser.add_argument('--videos', metavar='SRC', help='a folder or a list of training videos')
    parser.add_argument('--val-videos', metavar='SRC', help='labelled validation videos')
    add_video_root(parser)
    add_val_video_root(parser)
    add_list_options(parser)
    add_groups(parser)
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
    add_cfg_options(parser)
    add_launcher(parser)


def configure(args: argparse.Namespace) -> Any:
    cfg = load_config(args.config)
    from mmvi2clr.engine import options
    from mmvi2clr.settings.overrides import apply_options

    apply_options(cfg, args.cfg_options)
    cfg.launcher = args.launcher
    cfg.work_dir = args.work_dir or cfg.get('work_dir') or f'work_dirs/{Path(cfg.filename).stem}'
    options.use_videos(cfg, args.videos, args.val_videos, args.video_root, args.val_video_root)
    options.use_list_options(cfg, listing(args))
    if args.groups:
        options.use_groups(cfg, args.groups)
    if args.no_validate:
        cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
    if args.amp:
        options.use_mixed_precision(cfg)
    if args.resume == 'auto':
        cfg.resume = 'auto'
    elif args.resume:
        cfg.resume, cfg.load_from = True, args.resume
    if args.auto_scale_lr:
        cfg.merge_from_dict({'auto_scale_lr.enable': True})
    flags = {name: True for name in ('diff_rank_seed', 'deterministic') if getattr(args, name)}
    seed = {} if args.seed is None else {'seed': args.seed}
    cfg.randomness = {'seed': None, **(cfg.get('randomness') or {}), **flags, **seed}
    return cfg


def run(args: argparse.Namespace) -> None:
    cfg = configure(args)
    from mmvi2clr.engine.dry_run import dry_run
    from mmvi2clr.engine.launch import train

    if not args.dry_run:
        train(cfg)
    elif args.launcher != 'pytorch':
        print(dry_run(cfg))
    elif os.environ.get('RANK', '0') == '0':
        print(dry_run(cfg, int(os.environ.get('WORLD_SIZE', 1))))
