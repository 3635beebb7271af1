"""Training from a config, and testing a classifier."""

import copy
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine import Config
from mmengine.hooks import Hook

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.config.cfg_options import apply_options
from mmvi2clr.config.files import is_pretraining, load_config
from mmvi2clr.datasets.videos import VideosLike
from mmvi2clr.engine import video_config
from mmvi2clr.engine.dry_run import estimate_run
from mmvi2clr.engine.fit_to_machine import use_mixed_precision
from mmvi2clr.engine.training import run_test, run_training
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import check_writable
from mmvi2clr.utils.work_dir import follow_move, former_place

_SEEDS = 2**32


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

    Example:
        >>> run = train('vi2clr_tiny', 'videos', cfg_options={'train_cfg.max_epochs': 50})
        >>> labels = {'videos/a.mp4': 'run', 'videos/b.mp4': 'jump'}
        >>> train('finetune_tiny', labels, cfg_options={'load_from': run})
        PosixPath('work_dirs/finetune_tiny')
    """
    cfg = _load(config, cfg_options, launcher)
    if work_dir:
        cfg.work_dir = os.fspath(work_dir)
    _use_videos(cfg, videos, val_videos, video_options or {}, val_video_options or {})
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


def test(
    config: str | Path | Config,
    checkpoint: str | Path,
    videos: VideosLike | None = None,
    *,
    work_dir: str | Path | None = None,
    dump: str | Path | None = None,
    cfg_options: Mapping[str, Any] | None = None,
    video_options: Mapping[str, Any] | None = None,
    launcher: str = 'none',
) -> dict[str, float]:
    """Scores a fine-tuned classifier or a linear probe, as `mmvi2clr test` does.

    Args:
        config: The config in the classifier's work directory, or a shipped one.
        checkpoint: A checkpoint or work directory of fine-tuning.
        videos: Labelled videos, in place of the config's.
        work_dir: For the log and the confusion matrix. By default, `test/` in the config's.
        dump: A `.pkl` file for every video's scores.
        cfg_options: Values for the config, by dotted key.
        video_options: Fields of `Videos`, such as `root`, for videos that the config names.
        launcher: How the ranks were started: 'none', 'pytorch', 'slurm' or 'mpi'.

    Returns:
        The scores by name, such as 'acc/top1'.

    Example:
        >>> test('mine/finetune_tiny.py', 'mine', 'val.csv')['acc/top1']
        0.85
    """
    if dump and Path(dump).suffix not in ('.pkl', '.pickle'):
        raise InputError(f'{dump}: --dump writes a pickle, so end its name with .pkl.')
    cfg = _load(config, cfg_options, launcher)
    if is_pretraining(cfg):
        raise InputError(f'{cfg.filename}: is a pretraining config. Use `mmvi2clr evaluate`.')
    # In the training run's own folder, MMEngine would overwrite the config of that run.
    cfg.work_dir = os.fspath(work_dir or Path(cfg.work_dir, 'test'))
    cfg.update(load_from=os.fspath(checkpoint), resume=False)
    video_config.point_loader_at(cfg, 'test', videos)
    video_config.set_video_options(cfg, 'test', video_options or {})
    _add_test_outputs(cfg, dump)
    return run_test(cfg)


def _load(config: str | Path | Config, options: Mapping[str, Any] | None, launcher: str) -> Config:
    cfg = copy.deepcopy(config) if isinstance(config, Config) else load_config(config)
    folder = Path(cfg.filename).parent if cfg.filename else None
    if folder and (old_folder := former_place(folder)):  # a run's own config, in a moved project
        cfg = Config(follow_move(cfg.to_dict(), old_folder, folder), cfg.text, cfg.filename)
    options = {
        key: os.fspath(value) if isinstance(value, Path) else value
        for key, value in (options or {}).items()
    }
    apply_options(cfg, options)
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
    if options.get('groups') and not is_pretraining(cfg):
        raise InputError(f'{cfg.filename}: --groups is for pretraining only.')
    video_config.set_video_options(cfg, 'train', options)
    video_config.use_videos(cfg, videos, val_videos)
    video_config.set_video_options(cfg, 'val', val_options)
    video_config.set_video_options(cfg, 'test', val_options)


def _add_test_outputs(cfg: Config, dump: str | Path | None) -> None:
    """Adds the metrics that write the confusion matrix and the dump."""
    added = []
    if 'cls_head' in cfg.model and not cfg.model.cls_head.get('multi_class'):
        added.append({'type': 'AccuracyByClass', 'folder': cfg.work_dir})
    if dump:
        check_writable(dump)
        added.append({'type': 'DumpResults', 'out_file_path': os.fspath(dump)})
    if added:
        own = cfg.test_evaluator
        cfg.test_evaluator = [*own, *added] if isinstance(own, list | tuple) else [own, *added]
