"""A list file or a folder, as a compact table of videos."""

import hashlib
import logging
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from mmvi2clr.datasets.decoding.images import frame_series
from mmvi2clr.datasets.decoding.video import IMAGE_EXTENSIONS, VIDEO_EXTENSIONS, extension
from mmvi2clr.datasets.list_files import Entry, entries_of, lines_of
from mmvi2clr.errors import InputError

logger = logging.getLogger('mmvi2clr')

_ROOT_PROBES = 200
_LITTER = ('.', '__MACOSX', '@eaDir', '$RECYCLE.BIN')
_WHOLE_NUMBER = re.compile(r'(\+?[0-9]{1,15})(\.0*)?')  # pandas writes 3.0.
_NUMBERS = re.compile(r'[-+]?[0-9][-+0-9.,;eE\s]*')


class VideoList:
    """Videos in a few flat buffers, which forked workers share without ever copying them.

    `labels` is int64 from 0, or None. `classes` names them, unless they were plain numbers.
    `sources`, if the list has such a column, holds each video's number in the names beside it.
    """

    def __init__(
        self,
        root: str,
        text: bytes,
        spans: np.ndarray,
        labels: np.ndarray | None,
        classes: list[str] | None,
        sources: tuple[np.ndarray, list[str]] | None = None,
    ) -> None:
        self.root, self.labels, self.classes, self.sources = root, labels, classes, sources
        self._text, self._spans = text, spans

    def __len__(self) -> int:
        return len(self._spans)

    def name(self, index: int) -> str:
        """The entry as listed, which identifies the video wherever the collection is."""
        start, end = self._spans[index].tolist()
        return self._text[start:end].decode(errors='surrogateescape')

    def names(self) -> list[str]:
        return [self.name(index) for index in range(len(self))]

    def path(self, index: int) -> str:
        return os.path.join(self.root, self.name(index))

    def source(self, index: int) -> str:
        return self.sources[1][self.sources[0][index]] if self.sources else ''

    def digest(self) -> bytes:
        """Equal for lists with the same entries in the same order, whatever their roots."""
        return hashlib.sha256(self._text + self._spans.tobytes()).digest()


def read_videos(
    source: str | os.PathLike[str],
    root: str | os.PathLike[str] | None = None,
    classes: Sequence[str] | None = None,
) -> VideoList:
    """Reads a folder, or a list whose paths start at `root` (by default, at its own folder).

    Class names are numbered in the order of `classes`, or else sorted. Raises `InputError`.
    """
    source = Path(source).expanduser()
    entries: Iterable[Entry]
    if source.is_dir():
        root, entries = os.path.abspath(source), _folder_entries(source)
    elif not source.is_file():
        raise InputError(f'{source} is not a file or folder; give a list or a folder of videos')
    else:
        root = os.path.abspath(source.parent if root is None else os.path.expanduser(root))
        if extension(source.name) in VIDEO_EXTENSIONS | IMAGE_EXTENSIONS:
            root, entries = os.path.abspath(source.parent), [(0, source.name, '', '')]
        else:
            entries = entries_of(source, root)
        if re.fullmatch(r'(train|test)list0\d\.txt', source.name) and (
            ucf := ucf101_classes(source.parent)
        ):
            # As published, one list counts from 1 and the other has no labels.
            entries = ((line, name, Path(name).parent.name, '') for line, name, _, _ in entries)
            classes = classes or ucf

    text, ends, codes, lines, keys = bytearray(), array('q', [0]), *(array('q') for _ in range(3))
    first_seen: dict[str, tuple[int, int]] = {}  # Label: its code and line.
    origins, origin_codes = {'': 0}, array('i')
    for line, name, label, origin in entries:
        origin_codes.append(origins.setdefault(origin, len(origins)))
        text += name.encode(errors='surrogateescape')
        ends.append(len(text))
        codes.append(first_seen.setdefault(label, (len(first_seen), line))[0])
        lines.append(line)
        keys.append(hash(_identity(root, name)))
    if not codes:
        raise InputError(f'{source} holds no videos; give a list or a folder of videos')

    spans = np.stack([ends[:-1], ends[1:]], axis=1)
    videos = VideoList(root, bytes(text), spans, None, None)
    _check_root(source, videos)
    numbers, classes = _number_labels(source, first_seen, classes)
    labels = None if numbers is None else numbers[np.asarray(codes)]
    kept = _without_repeats(source, videos, np.asarray(keys), lines, labels)
    labels = None if labels is None else labels[kept]
    sources = (np.asarray(origin_codes)[kept], list(origins)) if len(origins) > 1 else None
    return VideoList(root, videos._text, spans[kept], labels, classes, sources)


def files_read(source: str | os.PathLike[str], root: str | None = None) -> Iterator[str]:
    """A list and its videos. The list is read only if the caller gets that far."""
    yield os.fspath(source)
    videos = read_videos(source, root)
    yield from map(videos.path, range(len(videos)))


def ucf101_classes(folder: Path) -> list[str] | None:
    index = folder / 'classInd.txt'
    return [line.split()[-1] for _, line in lines_of(index)] if index.is_file() else None


def _identity(root: str, name: str) -> str:
    return os.path.normpath(name if name.startswith('/') else f'{root.rstrip("/")}/{name}')


def _check_root(source: Path, videos: VideoList) -> None:
    probes = np.linspace(0, len(videos) - 1, min(len(videos), _ROOT_PROBES)).astype(int)
    if not any(os.path.exists(videos.path(index)) for index in probes):
        raise InputError(
            f'{source}: its videos are not under {videos.root} (there is no {videos.path(0)}); '
            'give the folder where its paths start with --video-root'
        )


def _number_labels(
    source: Path, first_seen: dict[str, tuple[int, int]], classes: Sequence[str] | None
) -> tuple[np.ndarray | None, list[str] | None]:
    """The number of each distinct label, and the class names."""

    def refuse(label: str, cause: str) -> InputError:
        line = first_seen[label][1]
        return InputError(f'{source}, line {line}: {cause}' if line else f'{source}: {cause}')

    labels = list(first_seen)
    if labels in ([''], ['-1']):  # The latter is MMAction2's mark for no label.
        return None, None
    if '' in labels:
        raise refuse('', 'no label, though other lines have one; label all videos or none')
    if not source.is_dir():
        matches = {label: _WHOLE_NUMBER.fullmatch(label) for label in labels}
        numbers = [int(match[1]) for match in matches.values() if match]
        are_class_names = classes and set(labels) <= set(classes)  # Folders called 1, 2, ...
        if len(numbers) == len(labels) and not are_class_names:
            return np.array(numbers, np.int64), None
        all_led_by_numbers = all(re.match(r'\d+[\s,;]', label) for label in labels)
        for label in (label for label in labels if not (matches[label] or are_class_names)):
            if all_led_by_numbers or _NUMBERS.fullmatch(label):
                raise refuse(label, f'bad label {label!r}; give one number from 0, or a class name')
            if numbers:
                raise refuse(
                    label, f'label {label!r} among numbers; use numbers or names, not both'
                )
    classes = sorted(labels) if classes is None else list(classes)
    number_of = {name: number for number, name in enumerate(classes)}
    for label in labels:
        if label not in number_of:
            raise refuse(label, f'class {label!r} is not a training class; rename or remove it')
    return np.array([number_of[label] for label in labels], np.int64), classes


def _without_repeats(
    source: Path,
    videos: VideoList,
    keys: np.ndarray,
    lines: Sequence[int],
    labels: np.ndarray | None,
) -> np.ndarray:
    """A mask of each video's first entry. Only entries with equal hashes are compared."""
    kept = np.ones(len(videos), bool)
    ordered = np.sort(keys)
    first_of: dict[str, int] = {}
    example, relabelled = '', 0
    for index in np.flatnonzero(np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]])).tolist():
        first = first_of.setdefault(_identity(videos.root, videos.name(index)), index)
        if first != index:
            kept[index] = False
            relabelled += labels is not None and labels[index] != labels[first]
            example = example or f'{videos.name(index)}, lines {lines[first]} and {lines[index]}'
    if example:
        note = f' {relabelled} had another label; the first one is used.' if relabelled else ''
        logger.warning(f'{source}: left out {(~kept).sum()} repeated entries ({example}).{note}')
    return kept


def _folder_entries(folder: Path) -> list[Entry]:
    names = sorted(_walk(str(folder), '', frozenset()))
    parents = {os.path.dirname(name) for name in names}
    # In any other layout, such as train/ and val/ side by side, the classes would be a guess.
    has_classes = '' not in parents and len({os.path.dirname(each) for each in parents}) == 1
    return [
        (0, name, os.path.basename(os.path.dirname(name)) if has_classes else '', '')
        for name in names
    ]


def _walk(folder: str, prefix: str, ancestors: frozenset[str]) -> Iterator[str]:
    """Video files and folders of frames. Links are followed, but not in circles."""
    real = os.path.realpath(folder)
    if real in ancestors:
        return
    with os.scandir(folder) as listing:
        items = [item for item in listing if not item.name.startswith(_LITTER)]
    has_videos = False
    for item in items:
        if item.name == 'lost+found':
            continue
        if item.is_dir():
            inside = _walk(item.path, f'{prefix}{item.name}/', ancestors | {real})
        else:
            inside = iter([prefix + item.name] * (extension(item.name) in VIDEO_EXTENSIONS))
        for name in inside:
            has_videos = True
            yield name
    if prefix and not has_videos:
        series = frame_series(item.name for item in items)
        if any(len(frames) > 1 for frames in series.values()):
            yield prefix[:-1]
