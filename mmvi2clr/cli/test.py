"""Score a fine-tuned classifier or a linear probe."""

import argparse
from pathlib import Path

from mmvi2clr.cli.arguments import (
    add_cfg_options,
    add_launcher,
    add_list_options,
    add_video_root,
    listing,
)
from mmvi2clr.config_files import load_config
from mmvi2clr.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='the config in the work directory, or a shipped one')
    parser.add_argument(
        'checkpoint', metavar='CKPT', help='a checkpoint or work directory of fine-tuning'
    )
    parser.add_argument('--videos', metavar='SRC', help="labelled videos (default: the config's)")
    add_video_root(parser)
    add_list_options(parser)
    parser.add_argument(
        '--work-dir', help="for the log and the confusion matrix (default: test/ in the config's)"
    )
    parser.add_argument('--dump', metavar='FILE.pkl', help="save every video's scores")
    add_cfg_options(parser)
    add_launcher(parser)


def run(args: argparse.Namespace) -> None:
    if args.dump and not args.dump.endswith(('.pkl', '.pickle')):
        raise InputError(f'{args.dump}: --dump writes a pickle, so end its name with .pkl.')
    cfg = load_config(args.config)
    from mmvi2clr.engine import launch, options
    from mmvi2clr.files import check_writable
    from mmvi2clr.settings.overrides import apply_options

    apply_options(cfg, args.cfg_options)
    if options.is_pretraining(cfg):
        raise InputError(f'{args.config}: is a pretraining config. Use `mmvi2clr evaluate`.')
    # In the training run's own folder, MMEngine would overwrite the config of that run.
    trained_in = cfg.get('work_dir') or f'work_dirs/{Path(cfg.filename).stem}'
    cfg.work_dir = args.work_dir or f'{trained_in}/test'
    cfg.update(launcher=args.launcher, load_from=args.checkpoint, resume=False)
    options.use_test_videos(cfg, args.videos, args.video_root)
    options.use_list_options(cfg, listing(args), ['test'])
    metrics = cfg.test_evaluator
    metrics = list(metrics) if isinstance(metrics, list | tuple) else [metrics]
    if 'cls_head' in cfg.model and not cfg.model.cls_head.get('multi_class'):
        metrics.append({'type': 'AccuracyByClass', 'folder': cfg.work_dir})
    if args.dump:
        check_writable(args.dump)
        metrics.append({'type': 'DumpResults', 'out_file_path': args.dump})
    cfg.test_evaluator = metrics if len(metrics) > 1 else cfg.test_evaluator
    launch.test(cfg)
