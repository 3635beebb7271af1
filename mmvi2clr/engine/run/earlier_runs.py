"""What a launch does with the run that is already in its work directory: resume it, or move it."""

import logging
import os
import shutil
from pathlib import Path
from typing import Any

from mmengine import Config, dist

from mmvi2clr.config.files import is_pretraining
from mmvi2clr.engine.run.checkpoints import RESUME_SCHEME
from mmvi2clr.engine.run.run_inputs import require_same_weights
from mmvi2clr.utils import work_dir
from mmvi2clr.utils.checkpoint import read_checkpoint
from mmvi2clr.utils.compat import set_config_name
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.migrate import resume_options

_FILES_TO_LOAD = ('load_from', 'default_encoder', 'model.video_weights', 'model.image_weights')

logger = logging.getLogger('mmvi2clr')


class FolderBeforeLaunch:
    """Remembers a folder of checkpoints, so that a launch which fails can be taken back.

    Some inputs, such as weights that do not fit, are found wrong only after an earlier run has
    been moved aside or its saved config has been replaced.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._paths = set(folder.glob('*'))
        self._checkpoints = self._checkpoint_times()
        self._contents = {
            path: path.read_bytes()
            for path in work_dir.files_of_run(folder)
            if path.suffix == '.py' or path.name == work_dir.POINTER
        }

    def restore(self, error: BaseException | None = None) -> None:
        """Puts the earlier run back, unless the launch that `error` ended has saved an epoch."""
        if not self._checkpoints or self._checkpoint_times().items() - self._checkpoints.items():
            return
        subfolders = sorted(set(self.folder.glob('earlier_*')) - self._paths)
        moved = [path for subfolder in subfolders for path in subfolder.iterdir()]
        is_refused = isinstance(error, InputError)
        if not (moved or is_refused):
            return  # a resumed run that was stopped, whose log is part of its history
        stayed = self._paths - {self.folder / path.name for path in moved}
        of_launch = [path for path in work_dir.files_of_run(self.folder) if path not in stayed]
        failed = work_dir.set_aside(self.folder, of_launch, 'failed')
        for path in moved:
            path.replace(self.folder / path.name)
        for subfolder in subfolders:
            subfolder.rmdir()
        for path, content in self._contents.items():
            path.write_bytes(content)
        self._checkpoints = {}
        if is_refused:
            shutil.rmtree(failed)  # the error says all that its log would
        if moved:
            log = '' if is_refused else f' The log of this launch is in {failed}.'
            logger.warning(f'Nothing was saved, so the earlier run is back in {self.folder}.{log}')

    def _checkpoint_times(self) -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in self.folder.glob('[!.]*.pth')}


def prepare_folders(cfg: Config) -> list[FolderBeforeLaunch]:
    """Deletes what killed runs left half written, and remembers the rest. It needs the lock."""
    folders = {Path(cfg.work_dir).absolute(), _checkpoint_folder(cfg)}
    for folder in folders:
        for path in (*folder.glob('.partial-*.pth'), *folder.glob('clusters/.partial-*')):
            path.unlink()
    return [FolderBeforeLaunch(folder) for folder in folders]


def choose_start(cfg: Config, make_room: bool = True) -> None:
    """Sets `resume` and `load_from`. Rank 0 decides, since the others may not see its folder."""
    message = [_starting_options(cfg, make_room) if dist.is_main_process() else {}]
    dist.broadcast_object_list(message)
    cfg.merge_from_dict(message[0])
    if cfg.load_from and (cfg.resume or is_pretraining(cfg)):
        cfg.load_from = RESUME_SCHEME + cfg.load_from


def choose_name_of_saved_config(cfg: Config) -> None:
    """The runner saves its config under its file's name, which must not replace a user's file."""
    if cfg.filename is None:
        return
    source = Path(cfg.filename)
    target = Path(cfg.work_dir, source.name)
    while target.exists() and (_same(source, target) or not work_dir.is_dumped_config(target)):
        target = target.with_suffix(f'.resolved{target.suffix}')
    set_config_name(cfg, str(source.with_name(target.name)))


def _starting_options(cfg: Config, make_room: bool) -> dict[str, Any]:
    folder = Path(cfg.work_dir).absolute()
    resume, start = _find_start(cfg, folder)
    options = {'resume': resume, 'load_from': start}
    if resume:
        checkpoint = read_checkpoint(start)
        _require_same_start(cfg, checkpoint, start)
        recipe = resume_options(checkpoint, cfg.model)
        if recipe:
            logger.info(f'{start}: goes on as it began, with {recipe}.')
            options |= recipe
    if not make_room:
        return options
    checkpoint_folder = _checkpoint_folder(cfg)
    if resume and _same(Path(start).parent, checkpoint_folder):
        _move_later_epochs(checkpoint_folder, checkpoint.get('meta', {}).get('epoch', 0))
        work_dir.point_to(folder, start)
        return options
    options |= _move_earlier_run(cfg, folder, options)
    if checkpoint_folder != folder:
        options |= _move_earlier_run(cfg, checkpoint_folder, options)
    return options


def _find_start(cfg: Config, folder: Path) -> tuple[bool, Any]:
    """Whether the run resumes, and the checkpoint that it starts from, if any."""
    resume = cfg.get('resume')
    start = str(cfg.get('load_from') or '').removeprefix(RESUME_SCHEME)
    if resume == 'auto' or (resume and not start):
        latest = work_dir.latest_checkpoint(folder)
        if latest:
            return True, str(latest)
        # A job that is always started with --resume still needs its `load_from` the first time.
        resume = False
        moved_aside = sorted(folder.glob('earlier_*/*.pth'), key=os.path.getmtime)
        if moved_aside:
            logger.warning(
                f'{folder} holds nothing to resume, so a new run starts. To continue the one that '
                f'was moved aside, give --resume {moved_aside[-1].parent}.'
            )
    if resume and os.path.isdir(start):
        start = str(work_dir.latest_checkpoint(start) or start)
    if start and '://' not in start:
        start = str(work_dir.checkpoint_file(os.path.expanduser(start)))
    return bool(resume), start or None


def _require_same_start(cfg: Config, checkpoint: dict[str, Any], start: str) -> None:
    """Under --resume, `load_from` still names the weights that the run was meant to begin with."""
    load_from = os.path.expanduser(cfg.get('load_from') or '')
    if cfg.resume != 'auto' or not os.path.exists(load_from):
        return
    own_folder = Path(start).parent
    if not (_same(own_folder, load_from) or _same(own_folder, Path(load_from).parent)):
        require_same_weights(checkpoint, start, str(work_dir.checkpoint_file(load_from)))


def _move_later_epochs(folder: Path, epoch: int) -> None:
    """The run is about to write other checkpoints under their names."""
    later = [path for path, number in work_dir.epoch_files(folder).items() if number > epoch]
    if later:
        target = work_dir.set_aside(folder, later)
        logger.warning(f'The checkpoints after epoch {epoch} have moved to {target}.')


def _move_earlier_run(cfg: Config, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    """Moves a run's files to a subfolder. Returns new values for the options that named one."""
    earlier = [path for path in work_dir.files_of_run(folder) if not _same(path, cfg.filename)]
    if not any(path.suffix == '.pth' or path.name == 'clusters' for path in earlier):
        return {}
    names = {}
    for key in _FILES_TO_LOAD:
        path = options.get(key, _lookup(cfg, key))
        if isinstance(path, str) and any(_same(path, each) for each in (folder, *earlier)):
            names[key] = Path(work_dir.checkpoint_file(path)).resolve().name
    target = work_dir.set_aside(folder, earlier)
    logger.warning(f'{folder} held an earlier run. Its files have moved to {target}.')
    return {key: str(target / name) for key, name in names.items()}


def _checkpoint_folder(cfg: Config) -> Path:
    folder = Path(cfg.work_dir).absolute()
    out_dir = _lookup(cfg, 'default_hooks.checkpoint.out_dir')
    return Path(out_dir, folder.name).absolute() if out_dir else folder


def _lookup(cfg: Any, key: str) -> Any:
    """The value of a dotted key, or None."""
    for part in key.split('.'):
        cfg = cfg.get(part) if cfg else None
    return cfg


def _same(first: str | Path, second: str | Path | None) -> bool:
    if second is None or not (os.path.exists(first) and os.path.exists(second)):
        return False
    return os.path.samefile(first, second)
