"""Where a run starts from, and making room for it in its work directory."""

import logging
import os
from pathlib import Path
from typing import Any

from mmengine import Config, dist

from mmvi2clr.config.files import is_pretraining
from mmvi2clr.engine.runners import RESUME_SCHEME
from mmvi2clr.utils.checkpoint import read_checkpoint, recipe_begun_with
from mmvi2clr.utils.compat import set_config_name
from mmvi2clr.utils.work_dir import (
    checkpoint_file,
    epoch_files,
    files_of_run,
    is_dumped_config,
    latest_checkpoint,
    point_to,
    set_aside,
)

_FILES_TO_LOAD = ('load_from', 'default_encoder', 'model.video_weights', 'model.image_weights')

logger = logging.getLogger('mmvi2clr')


def choose_start(cfg: Config, make_room: bool = True) -> None:
    """Settles `resume` and `load_from`. Rank 0 decides: the others may not see its folder."""
    options = [_starting_options(cfg, make_room) if dist.is_main_process() else {}]
    dist.broadcast_object_list(options)
    cfg.merge_from_dict(options[0])
    if cfg.load_from and (cfg.resume or is_pretraining(cfg)):
        cfg.load_from = RESUME_SCHEME + cfg.load_from


def spare_users_config(cfg: Config) -> None:
    """The runner writes the resolved config to the work directory, under its file's name."""
    if cfg.filename is None:
        return
    source, target = Path(cfg.filename), Path(cfg.work_dir, Path(cfg.filename).name)
    while target.exists() and (_same(source, target) or not is_dumped_config(target)):
        target = target.with_suffix(f'.resolved{target.suffix}')
    set_config_name(cfg, str(source.with_name(target.name)))


def _starting_options(cfg: Config, make_room: bool) -> dict[str, Any]:
    folder, resume = Path(cfg.work_dir).absolute(), cfg.get('resume')
    start = cfg.get('load_from') and str(cfg.load_from).removeprefix(RESUME_SCHEME)
    if resume == 'auto' or (resume and not start):
        # A job that is always started with --resume still needs its `load_from` the first time.
        latest = latest_checkpoint(folder)
        resume, start = latest is not None, latest or start
        if not resume and (aside := sorted(folder.glob('earlier_*/*.pth'), key=os.path.getmtime)):
            logger.warning(
                f'{folder} holds nothing to resume, so a new run starts. To continue the one that '
                f'was moved aside, give --resume {aside[-1].parent}.'
            )
    if start and '://' not in str(start):
        start = str(checkpoint_file(os.path.expanduser(start)))
    options = {'resume': bool(resume), 'load_from': start or None}
    if resume:
        checkpoint = read_checkpoint(start)
        recipe = recipe_begun_with(checkpoint)
        if recipe and cfg.model.get('video_share') is not None:
            logger.info(f'{start}: goes on as it began, with {recipe}.')
            options |= recipe
    if not make_room:
        return options
    if resume and _same(Path(start).parent, _checkpoint_folder(cfg)):
        _move_later_epochs(
            Path(start).absolute().parent, checkpoint.get('meta', {}).get('epoch', 0)
        )
        point_to(folder, start)
        return options
    for each in dict.fromkeys([folder, _checkpoint_folder(cfg).absolute()]):
        options |= _move_earlier_run(cfg, each, options)
    return options


def _move_later_epochs(folder: Path, epoch: int) -> None:
    """The run is about to write other checkpoints under their names."""
    if later := [path for path, number in epoch_files(folder).items() if number > epoch]:
        target = set_aside(folder, later)
        logger.warning(f'The checkpoints after epoch {epoch} have moved to {target}.')


def _move_earlier_run(cfg: Config, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    """Returns the options that named a file of it, with the file's new place."""
    earlier = [path for path in files_of_run(folder) if not _same(path, cfg.filename)]
    if not any(path.suffix == '.pth' or path.name == 'clusters' for path in earlier):
        return {}
    named = {key: options.get(key, _lookup(cfg, key)) for key in _FILES_TO_LOAD}
    moving = {
        key: Path(checkpoint_file(path)).resolve().name
        for key, path in named.items()
        if isinstance(path, str) and any(_same(path, each) for each in (folder, *earlier))
    }
    target = set_aside(folder, earlier)
    logger.warning(f'{folder} held an earlier run. Its files have moved to {target}.')
    return {key: str(target / name) for key, name in moving.items()}


def _checkpoint_folder(cfg: Config) -> Path:
    out_dir = _lookup(cfg, 'default_hooks.checkpoint.out_dir')
    return Path(out_dir, Path(cfg.work_dir).name) if out_dir else Path(cfg.work_dir)


def _lookup(cfg: Any, key: str) -> Any:
    for part in key.split('.'):
        cfg = cfg.get(part) if cfg else None
    return cfg


def _same(first: str | Path, second: str | Path | None) -> bool:
    both_exist = second is not None and os.path.exists(first) and os.path.exists(second)
    return both_exist and os.path.samefile(first, str(second))
