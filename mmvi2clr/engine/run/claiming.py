"""Claiming a work directory: locking it, moving an earlier run aside, and putting that back."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import AcquireReturnProxy, FileLock, SoftFileLease, Timeout
from mmengine import Config, dist

from mmvi2clr.config.check import flattened
from mmvi2clr.utils import work_dir
from mmvi2clr.utils.compat import set_config_name
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import remove_leftovers

_FILES_TO_LOAD = ('load_from', 'default_encoder', 'model.video_weights', 'model.image_weights')
_LEASE_SECONDS = 10.0

logger = logging.getLogger('mmvi2clr')


@contextmanager
def claim_folders(cfg: Config) -> Iterator[list['FolderBeforeLaunch']]:
    """Rank 0 holds the run's folders for the block, and restores them if the block fails."""
    if not dist.is_main_process():
        yield []
        return
    with lock_folder(Path(cfg.work_dir)):
        paths = {Path(cfg.work_dir).absolute(), _checkpoint_folder(cfg)}
        for path in paths:
            remove_leftovers(path)
            remove_leftovers(path / 'clusters')
        folders = [FolderBeforeLaunch(path) for path in paths]
        try:
            yield folders
        except BaseException as error:
            for folder in folders:
                folder.restore(error)
            raise


def lock_folder(folder: Path) -> AcquireReturnProxy:
    """The lock is free again once this process ends, however it ends."""
    try:
        return FileLock(folder / '.lock', fallback_to_soft=False).acquire(_LEASE_SECONDS)
    except Timeout:
        pass
    except OSError:  # Some Lustre and NFS mounts lack flock. A killed run's lease runs out.
        lease = SoftFileLease(folder / '.lease', lease_duration=_LEASE_SECONDS)
        with suppress(Timeout):
            return lease.acquire(1.5 * _LEASE_SECONDS)
    raise InputError(f'{folder}: another run is using it. Wait, or give another --work-dir.')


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
        saved_a_new_epoch = not self._checkpoint_times().items() <= self._checkpoints.items()
        if saved_a_new_epoch or not self._checkpoints:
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


def choose_name_of_saved_config(cfg: Config) -> None:
    """The runner saves its config under its file's name, which must not replace a user's file."""
    if cfg.filename is None:
        return
    source = Path(cfg.filename)
    target = Path(cfg.work_dir, source.name)
    while target.exists() and (same_file(source, target) or not work_dir.is_dumped_config(target)):
        target = target.with_suffix(f'.resolved{target.suffix}')
    set_config_name(cfg, str(source.with_name(target.name)))


def move_aside(cfg: Config, start: str | None, resumed_epoch: int | None) -> dict[str, Any]:
    """Moves what the run would write over. Returns new values for options that named a file."""
    folder = Path(cfg.work_dir).absolute()
    checkpoints = _checkpoint_folder(cfg)
    if start and resumed_epoch is not None and same_file(Path(start).parent, checkpoints):
        epochs = work_dir.epoch_files(checkpoints)
        if later := [path for path, epoch in epochs.items() if epoch > resumed_epoch]:
            target = work_dir.set_aside(checkpoints, later)
            logger.warning(f'The checkpoints after epoch {resumed_epoch} have moved to {target}.')
        work_dir.point_to(folder, start)
        return {}
    settings: dict[str, Any] = dict(flattened(cfg.to_dict())) | {'load_from': start}
    files = {key: settings[key] for key in _FILES_TO_LOAD if isinstance(settings.get(key), str)}
    for each in dict.fromkeys((folder, checkpoints)):
        files |= _move_earlier_run(cfg, each, files)
    return files


def _move_earlier_run(cfg: Config, folder: Path, files: dict[str, str]) -> dict[str, str]:
    """Moves a run's files to a subfolder. Returns where those among `files` are now."""
    earlier = [path for path in work_dir.files_of_run(folder) if not same_file(path, cfg.filename)]
    if not any(path.suffix == '.pth' or path.name == 'clusters' for path in earlier):
        return {}
    names = {
        key: Path(work_dir.checkpoint_file(path)).resolve().name
        for key, path in files.items()
        if any(same_file(path, each) for each in (folder, *earlier))
    }
    target = work_dir.set_aside(folder, earlier)
    logger.warning(f'{folder} held an earlier run. Its files have moved to {target}.')
    return {key: str(target / name) for key, name in names.items()}


def _checkpoint_folder(cfg: Config) -> Path:
    folder = Path(cfg.work_dir).absolute()
    out_dir = dict(flattened(cfg.to_dict())).get('default_hooks.checkpoint.out_dir')
    return Path(out_dir, folder.name).absolute() if out_dir else folder


def same_file(first: str | Path, second: str | Path | None) -> bool:
    if second is None or not (os.path.exists(first) and os.path.exists(second)):
        return False
    return os.path.samefile(first, second)
