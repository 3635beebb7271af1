"""The one guard for every command's output: it replaces only what it wrote, and nobody changed.

Each file that we write gets a receipt in the hidden folder `.mmvi2clr` beside it. The receipt is
named by a hash of the file's name and bytes, so it moves with the folder, stops matching once the
file is edited, and is never shared by two writers of different content. It holds the file's name
and, after a NUL, the command's.
"""

import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import is_zipfile

from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import remove_leftovers, temporary_name

RECEIPTS = '.mmvi2clr'
FORMAT_VERSION = 1
_MOST_NAMED = 8


class Outputs:
    """The files that a command may write. Making it refuses whatever is in their way.

    Inside `with`, write each file to `draft(path)`. All drafts take their places at the end, or
    none does. A path that got no draft is left from an earlier run, and is removed.

    Args:
        command: Whose files they are.
        paths: The files. None stands for one that is not wanted.
        inputs: What the command reads, which is never replaced: paths and `Videos`. Anything
            else, such as a loaded model, is ignored.
    """

    def __init__(
        self, command: str, paths: Iterable[str | Path | None], inputs: Iterable[object] = ()
    ) -> None:
        self._paths = list(dict.fromkeys(Path(path) for path in paths if path is not None))
        self._drafts: dict[Path, Path] = {}
        self._command = command
        inputs = list(inputs)
        for path in self._paths:
            if _is_among(path, inputs):
                raise InputError(f'{path}: is an input of this command. Write to another place.')
        self._check()
        for folder in {path.parent for path in self._paths}:
            _require_writable(folder)
            remove_leftovers(folder)

    def draft(self, path: str | Path) -> Path:
        """A hidden name of our own beside `path`, so that relative paths in it are right."""
        path = Path(path)
        if path not in self._paths:
            raise ValueError(f'{path} is not among the outputs that were checked')
        path.parent.mkdir(parents=True, exist_ok=True)
        return self._drafts.setdefault(path, temporary_name(path))

    def __enter__(self) -> 'Outputs':
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, _: object) -> None:
        try:
            if error is None:
                self._put_in_place()
        finally:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)
            self._drafts.clear()

    def _check(self) -> list[Path]:
        """Refuses what is not ours to replace, and returns the receipts of what is."""
        receipts = []
        in_the_way = []
        for path in self._paths:
            if path.is_dir():
                raise InputError(f'{path}: is a folder; give a file name, or move the folder.')
            if not os.path.lexists(path) or _is_empty(path):
                continue
            if receipt := _receipt_of(path):
                self._require_same_command(path, receipt)
                receipts.append(receipt)
            else:
                in_the_way.append(path)
        if in_the_way:
            raise InputError(
                f'{_some_of(in_the_way)}: in the way. mmvi2clr replaces only what it has a record '
                'of writing, and nobody has changed. Move or delete this, or write to another '
                'place.'
            )
        return receipts

    def _require_same_command(self, path: Path, receipt: Path) -> None:
        """If the receipt names none, a model or an array at least never becomes a table."""
        writer = os.fsdecode(receipt.read_bytes().partition(b'\0')[2])
        draft = self._drafts.get(path)
        if writer:
            is_same = writer == self._command
        else:
            is_same = draft is None or is_zipfile(draft) == is_zipfile(path)
        if not is_same:
            name = f'`mmvi2clr {writer}`' if writer else 'another command'
            raise InputError(
                f'{path}: {name} wrote it, and a command replaces only its own files. Move or '
                'delete it, or write to another place.'
            )

    def _put_in_place(self) -> None:
        new_receipts = {path: _receipt(path, draft) for path, draft in self._drafts.items()}
        old_receipts = self._check()  # the work may have taken hours
        # Receipts come first, so that a kill leaves no file of ours without one.
        for path, receipt in new_receipts.items():
            receipt.parent.mkdir(exist_ok=True)
            receipt.write_bytes(os.fsencode(f'{path.name}\0{self._command}'))
        for path, draft in self._drafts.items():
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
        if stale := [path for path in self._paths if path not in self._drafts and path.exists()]:
            for path in stale:
                path.unlink(missing_ok=True)
            logging.getLogger('mmvi2clr').warning(
                f'Removed {_some_of(stale)}, which an earlier run wrote and this one does not.'
            )
        for receipt in set(old_receipts) - set(new_receipts.values()):
            receipt.unlink(missing_ok=True)


def written_earlier(folder: str | Path, pattern: str) -> list[Path]:
    """The files that match `pattern`, and that we wrote and nobody has changed."""
    return [path for path in sorted(Path(folder).glob(pattern)) if _receipt_of(path)]


def _some_of(paths: list[Path]) -> str:
    more = f' and {len(paths) - _MOST_NAMED} more' if len(paths) > _MOST_NAMED else ''
    return ', '.join(map(str, paths[:_MOST_NAMED])) + more


def _is_among(path: Path, inputs: Iterable[object]) -> bool:
    """Whether the file `path` is one of `inputs`, under any name."""
    return path.exists() and any(
        os.path.exists(each) and path.samefile(each) for each in _named_files(inputs)
    )


def _named_files(inputs: Iterable[object]) -> Iterator[str | os.PathLike]:
    for each in inputs:
        if isinstance(each, str | os.PathLike):
            yield each
        elif isinstance(each, Videos):
            yield from (os.path.expanduser(path) for path, _ in each.named_paths())


def _is_empty(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and not path.stat().st_size


def _receipt_of(path: Path) -> Path | None:
    if path.is_symlink() or not path.is_file() or not (path.parent / RECEIPTS).is_dir():
        return None
    receipt = _receipt(path, path)
    return receipt if receipt.exists() else None


def _receipt(path: Path, content: Path) -> Path:
    """Where the receipt lies that says that we wrote the bytes of `content` at `path`."""
    digest = hashlib.sha256(os.fsencode(path.name) + b'\0')
    with content.open('rb') as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return path.parent / RECEIPTS / f'{FORMAT_VERSION}-{digest.hexdigest()}'


def _require_writable(folder: Path) -> None:
    """Raises now the error that would otherwise come after the work, and creates nothing."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f'{folder}: cannot write there: {error.strerror}.') from error
