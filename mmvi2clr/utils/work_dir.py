"""A work directory: which checkpoint is its newest, who may write to it, and what is kept."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write, is_whole_archive

POINTER = 'last_checkpoint'
BEST = 'best.pth'
SKIPPED_FILE = 'skipped_videos.tsv'
_EPOCH = re.compile(r'epoch_(\d+)\.pth')
_LAUNCH = re.compile(r'\d{8}_\d{6}')
# The workers of a killed run share its lock, and take a few seconds to notice that it is gone.
_SECONDS_FOR_LOCK = 10

logger = logging.getLogger('mmvi2clr')


def epoch_files(folder: str | Path) -> dict[Path, int]:
    matches = {path: _EPOCH.fullmatch(path.name) for path in Path(folder).glob('*.pth')}
    return {path: int(match[1]) for path, match in matches.items() if match}


def checkpoints(folder: str | Path) -> list[Path]:
    """Newest first, whole or not. The pointer may be stale, or lead to where the folder was."""
    numbered = epoch_files(folder)
    found = sorted(numbered, key=numbered.__getitem__, reverse=True)
    pointer = Path(folder, POINTER)
    named = Path(pointer.read_text(encoding='utf-8').strip() if pointer.is_file() else '')
    beside = Path(folder, named.name)
    if not beside.is_file():
        return found or [named] * named.is_file()  # a config may send them to an `out_dir`
    if beside not in numbered:
        return [*found, beside] if beside.name == BEST else [beside, *found]
    # Release 1 left the later epochs of an earlier, longer run in place.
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
    """`path`, or the newest checkpoint if it is a work directory."""
    if not Path(path).is_dir() or Path(path, 'config.json').is_file():  # a published model's
        return path
    latest = latest_checkpoint(path)
    if latest is None:
        raise InputError(f'{path}: this folder holds no checkpoint.')
    return latest


def point_to(folder: str | Path, checkpoint: str | Path) -> None:
    with atomic_write(Path(folder, POINTER)) as pointer:
        pointer.write(str(Path(checkpoint).absolute()).encode())


@contextmanager
def locked(folder: str | Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however it ends."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    lock = FileLock(Path(folder, '.lock'))
    try:
        lock.acquire(_SECONDS_FOR_LOCK)
    except Timeout as error:
        raise InputError(
            f'{folder}: another run is using it. Wait for that one, or give another --work-dir.'
        ) from error
    try:
        yield
    finally:
        lock.release()


def is_dumped_config(path: Path) -> bool:
    """Whether a run wrote it. Each launch keeps a copy of what it wrote."""
    copies = path.parent.glob('*/vis_data/config.py')
    return path.is_file() and any(copy.read_bytes() == path.read_bytes() for copy in copies)


def files_of_run(folder: Path) -> list[Path]:
    """What runs wrote directly in `folder`, and nothing that the user put there."""
    names = (POINTER, BEST, SKIPPED_FILE, 'report.html')
    written = {path for path in checkpoints(folder) if path.parent == folder}
    for path in folder.glob('*'):
        if path.is_dir():
            is_ours = path.name == 'clusters' and any(path.glob('epoch_*.npz'))
            is_ours |= bool(_LAUNCH.fullmatch(path.name)) and (path / f'{path.name}.log').exists()
        else:
            is_ours = path.name in names or bool(
                re.fullmatch(r'(best_.+_)?epoch_\d+\.pth', path.name)
            )
            is_ours |= path.suffix == '.py' and is_dumped_config(path)
        written |= {path} if is_ours else set()
    return sorted(written)


def set_aside(folder: Path, paths: list[Path]) -> Path:
    """Moves `paths` to a new subfolder, which is a work directory like any other."""
    target = next(path for n in count(1) if not (path := folder / f'earlier_{n}').exists())
    newest = next((path for path in checkpoints(folder) if path in paths), None)
    target.mkdir()
    for path in paths:
        path.rename(target / path.name)
    if newest:
        point_to(target, target / newest.name)
    return target
