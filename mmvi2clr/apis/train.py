"""Training from a config."""

import copy
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine import Config
from mmengine.hooks import Hook

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.config.files import load_config
from mmvi2clr.engine.run import video_config
from mmvi2clr.engine.run.cfg_options import apply_options
from mmvi2clr.engine.run.dry_run import estimate_run
from mmvi2clr.engine.run.fit_to_machine import use_mixed_precision
from mmvi2clr.engine.run.training import run_training
from mmvi2clr.lists.videos import VideosLike
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.work_dir import follow_move, former_place

_SEEDS = 2**32
_VALIDATION = ('val_dataloader', 'val_evaluator', 'val_cfg')


def train(
    config: str | Path | Config,
    videos: VideosLike | None = None,
    *,
    val_videos: VideosLike | None = None,
    work_dir: str | Path | None = None,
    resume: bool | str | Path = False,
    seed: int | None = None,
    amp: bool = False,
    validate: bool = True,
    cfg_options: Mapping[str, Any] | None = None,
    video_options: Mapping[str, Any] | None = None,
    val_video_options: Mapping[str, Any] | None = None,
    launcher: str = 'none',
    hooks: Sequence[Hook] = (),
    dry_run: bool = False,
) -> Path | str:
    """Pretrains or fine-tunes, as `mmvi2clr train` does.

    Args:
        config: A config's file, the name of a shipped one, or a loaded `Config`.
        videos: The training videos, in place of the config's. Fine-tuning needs their labels.
        val_videos: Labelled videos to validate on.
        work_dir: For logs and checkpoints. By default the config's, or `work_dirs/CONFIG`.
        resume: True continues the run in `work_dir`, if there is one. A path continues that
            checkpoint or folder.
        seed: The random seed. By default the config's, or one that is drawn and logged.
        amp: Whether to use mixed precision on GPUs.
        validate: False skips validation.
        cfg_options: Values for the config, by dotted key.
        video_options: Fields of `Videos`, such as `root` or `window`, for training videos that
            the config itself names.
        val_video_options: The same for its validation videos.
        launcher: How the ranks were started: 'none', 'pytorch', 'slurm' or 'mpi'.
        hooks: MMEngine hooks to run besides the config's.
        dry_run: Tries a few steps on a sample, and writes nothing.

    Returns:
        The work directory, which other functions take as a model. A dry run returns its
        estimates as text.
    """
    # The validation may be made only once its videos are known, so its options have to wait.
    options = dict(cfg_options or {})
    waiting = [
        key for key in options if val_videos and key.rpartition('.')[0].startswith(_VALIDATION)
    ]
    val_options = {key: options.pop(key) for key in waiting}
    cfg = config_for_launch(config, options, launcher)
    if work_dir:
        cfg.work_dir = os.fspath(work_dir)
    _use_videos(cfg, videos, val_videos, video_options or {}, val_video_options or {})
    apply_options(cfg, val_options)
    if not validate:
        video_config.drop_validation(cfg)
    if amp:
        use_mixed_precision(cfg)
    if resume is True:
        cfg.resume = 'auto'
    elif resume:
        cfg.update(resume=True, load_from=os.fspath(resume))
    cfg.randomness = {'seed': None, **(cfg.get('randomness') or {})}
    if seed is not None:
        cfg.randomness.seed = seed
    if not 0 <= (cfg.randomness.seed or 0) < _SEEDS:
        raise InputError(f'The seed is {cfg.randomness.seed}; give one from 0 to {_SEEDS - 1}.')
    if dry_run:
        ranks = int(os.environ.get('WORLD_SIZE', 1)) if launcher == 'pytorch' else 1
        return estimate_run(cfg, ranks)
    run_training(cfg, hooks)
    return Path(cfg.work_dir)


def config_for_launch(
    config: str | Path | Config, options: Mapping[str, Any] | None, launcher: str
) -> Config:
    """The config with `options` applied, its launcher set, and a work directory."""
    cfg = copy.deepcopy(config) if isinstance(config, Config) else load_config(config)
    folder = Path(cfg.filename).parent if cfg.filename else None
    if folder and (old_folder := former_place(folder)):  # a run's own config, in a moved project
        cfg = Config(follow_move(cfg.to_dict(), old_folder, folder), cfg.text, cfg.filename)
    apply_options(cfg, options or {})
    cfg.launcher = launcher
    if not cfg.get('work_dir'):
        cfg.work_dir = f'work_dirs/{Path(cfg.filename or "run").stem}'
    return cfg


def _use_videos(
    cfg: Config,
    videos: VideosLike | None,
    val_videos: VideosLike | None,
    options: Mapping[str, Any],
    val_options: Mapping[str, Any],
) -> None:
    video_config.set_video_options(cfg, 'train', options)
    video_config.use_videos(cfg, videos, val_videos)
    video_config.set_video_options(cfg, 'val', val_options)
    video_config.set_video_options(cfg, 'test', val_options)
