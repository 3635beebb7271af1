"""The configs that the flags of `train` and `test` stand for."""

from argparse import Namespace
from pathlib import Path

from mmengine import Config

from mmvi2clr.config.files import is_pretraining, load_config
from mmvi2clr.engine import options
from mmvi2clr.engine.overrides import apply_options
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import check_writable


def _loaded(flags: Namespace) -> Config:
    cfg = load_config(flags.config)
    apply_options(cfg, flags.cfg_options)
    cfg.launcher = flags.launcher
    cfg.work_dir = cfg.get('work_dir') or f'work_dirs/{Path(cfg.filename).stem}'
    return cfg


def training_config(flags: Namespace, listing: dict) -> Config:
    cfg = _loaded(flags)
    cfg.work_dir = flags.work_dir or cfg.work_dir
    options.use_videos(cfg, flags.videos, flags.val_videos, flags.video_root, flags.val_video_root)
    options.use_list_options(cfg, listing)
    if flags.groups:
        options.use_groups(cfg, flags.groups)
    if flags.no_validate:
        options.drop_validation(cfg)
    if flags.amp:
        options.use_mixed_precision(cfg)
    if flags.resume == 'auto':
        cfg.resume = 'auto'
    elif flags.resume:
        cfg.resume, cfg.load_from = True, flags.resume
    if flags.auto_scale_lr:
        cfg.merge_from_dict({'auto_scale_lr.enable': True})
    chosen = {name: True for name in ('diff_rank_seed', 'deterministic') if getattr(flags, name)}
    seed = {} if flags.seed is None else {'seed': flags.seed}
    cfg.randomness = {'seed': None, **(cfg.get('randomness') or {}), **chosen, **seed}
    return cfg


def testing_config(flags: Namespace, listing: dict) -> Config:
    if flags.dump and not flags.dump.endswith(('.pkl', '.pickle')):
        raise InputError(f'{flags.dump}: --dump writes a pickle, so end its name with .pkl.')
    cfg = _loaded(flags)
    if is_pretraining(cfg):
        raise InputError(f'{flags.config}: is a pretraining config. Use `mmvi2clr evaluate`.')
    # In the training run's own folder, MMEngine would overwrite the config of that run.
    cfg.work_dir = flags.work_dir or f'{cfg.work_dir}/test'
    cfg.update(load_from=flags.checkpoint, resume=False)
    options.point_loader_at(cfg, 'test', flags.videos, flags.video_root)
    options.use_list_options(cfg, listing, ['test'])
    metrics = cfg.test_evaluator
    metrics = list(metrics) if isinstance(metrics, list | tuple) else [metrics]
    if 'cls_head' in cfg.model and not cfg.model.cls_head.get('multi_class'):
        metrics.append({'type': 'AccuracyByClass', 'folder': cfg.work_dir})
    if flags.dump:
        check_writable(flags.dump)
        metrics.append({'type': 'DumpResults', 'out_file_path': flags.dump})
    cfg.test_evaluator = metrics if len(metrics) > 1 else cfg.test_evaluator
    return cfg
