"""A work directory: which files are a run's, and which checkpoint is its newest."""

import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write, is_whole_archive

POINTER = 'last_checkpoint'
BEST = 'best.pth'
SKIPPED_FILE = 'skipped_videos.tsv'
UNFINISHED = 'unfinished'  # an empty file, from a run's first step until its end
_EPOCH = re.compile(r'epoch_(\d+)\.pth')
_LAUNCH = re.compile(r'\d{8}_\d{6}')

logger = logging.getLogger('mmvi2clr')


def epoch_files(folder: str | Path) -> dict[Path, int]:
    matches = {path: _EPOCH.fullmatch(path.name) for path in Path(folder).glob('*.pth')}
    return {path: int(match[1]) for path, match in matches.items() if match}


def checkpoints(folder: str | Path) -> list[Path]:
    """Newest first, whole or not. The pointer may be stale, or lead to where the folder was."""
    numbered = epoch_files(folder)
    found = sorted(numbered, key=numbered.__getitem__, reverse=True)
    named = _pointed_at(folder)
    beside = Path(folder, named.name)
    if not beside.is_file():
        if not found and named.is_file():
            return [named]  # a config may send them to an `out_dir`
        return found
    if beside not in numbered:
        return [*found, beside] if beside.name == BEST else [beside, *found]
    # Later epochs that are older than the pointer's file belong to an earlier, longer run.
    written = beside.stat().st_mtime_ns
    return [p for p in found if numbered[p] <= numbered[beside] or p.stat().st_mtime_ns >= written]


def latest_checkpoint(folder: str | Path) -> Path | None:
    """The newest whole checkpoint, or None if there is none at all."""
    found = checkpoints(folder)
    for path in found:
        if is_whole_archive(path):
            return path
        logger.warning(f'{path}: damaged or cut short, so the checkpoint before it is used.')
    if found:
        raise InputError(
            f'{found[0]}: damaged or cut short, and {folder} holds no whole checkpoint.'
        )
    return None


def checkpoint_file(path: str | Path) -> str | Path:
    """`path`, or the newest checkpoint if it is the work directory of a finished run."""
    if not Path(path).is_dir() or Path(path, 'config.json').is_file():  # a published model's
        return path
    latest = latest_checkpoint(path)
    if latest is None:
        raise InputError(f'{path}: this folder holds no checkpoint.')
    if Path(path, UNFINISHED).exists():
        raise InputError(
            f'{path}: its run has not finished. If it was stopped, continue it with `mmvi2clr '
            f'train --resume`. To use what it has so far, give {latest}.'
        )
    return latest


def point_to(folder: str | Path, checkpoint: str | Path) -> None:
    with atomic_write(Path(folder, POINTER)) as pointer:
        pointer.write(str(Path(checkpoint).absolute()).encode())


def follow_move(config: Any, old_folder: str | Path, folder: str | Path) -> Any:
    """`config`, with its absolute paths as they are now that its run's folder has moved.

    A path follows the folder if something is at the same relative place. Otherwise it stays.
    """
    if isinstance(config, Mapping):
        return {key: follow_move(value, old_folder, folder) for key, value in config.items()}
    if isinstance(config, list | tuple):
        return type(config)(follow_move(value, old_folder, folder) for value in config)
    if not (isinstance(config, str) and os.path.isabs(config)):
        return config
    moved = os.path.abspath(os.path.join(folder, os.path.relpath(config, old_folder)))
    return moved if os.path.exists(moved.partition('#t=')[0]) else config


def former_place(folder: Path) -> Path | None:
    """Where the folder was when its newest checkpoint was written, if that is not here."""
    named = _pointed_at(folder)
    is_beside = named.is_absolute() and Path(folder, named.name).is_file()
    return named.parent if is_beside and named.parent != folder.absolute() else None


def _pointed_at(folder: str | Path) -> Path:
    pointer = Path(folder, POINTER)
    return Path(pointer.read_text('utf-8', 'replace').strip() if pointer.is_file() else '')


def is_dumped_config(path: Path) -> bool:
    """Whether a run wrote it. Each launch keeps a copy of what it wrote."""
    copies = path.parent.glob('*/vis_data/config.py')
    return path.is_file() and any(copy.read_bytes() == path.read_bytes() for copy in copies)


def files_of_run(folder: Path) -> list[Path]:
    """What runs wrote directly in `folder`, and nothing that the user put there."""
    own_checkpoints = {path for path in checkpoints(folder) if path.parent == folder}
    return sorted(own_checkpoints | set(filter(_is_of_a_run, folder.glob('*'))))


def _is_of_a_run(path: Path) -> bool:
    if path.name == 'clusters':
        return any(path.glob('epoch_*.npz'))
    if path.is_dir():
        return bool(_LAUNCH.fullmatch(path.name)) and (path / f'{path.name}.log').exists()
    if path.suffix == '.py':
        return is_dumped_config(path)
    is_checkpoint = bool(re.fullmatch(r'(best_.+_)?epoch_\d+\.pth', path.name))
    return is_checkpoint or path.name in (POINTER, BEST, SKIPPED_FILE, UNFINISHED, 'report.html')


def set_aside(folder: Path, paths: list[Path], name: str = 'earlier') -> Path:
    """Moves `paths` to a new subfolder `NAME_N`, which is a work directory like any other."""
    number = 1
    while (folder / f'{name}_{number}').exists():
        number += 1
    target = folder / f'{name}_{number}'
    newest = next((path for path in checkpoints(folder) if path in paths), None)
    target.mkdir()
    for path in paths:
        path.rename(target / path.name)
    # A file of that name which names none of these checkpoints is the user's.
    may_point = not (target / POINTER).exists() or (target / _pointed_at(target).name).is_file()
    if newest and may_point:
        point_to(target, target / newest.name)
    return target
