"""A list file or a folder, as a compact table of videos."""

import hashlib
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mmvi2clr.config.kinds import Positive
from mmvi2clr.datasets.columns import Entry, Table, read_table
from mmvi2clr.datasets.cutting import cut_entries
from mmvi2clr.datasets.folders import videos_in, warn_once
from mmvi2clr.datasets.labels import Written, class_name, number_labels
from mmvi2clr.datasets.sources import source_names, sources_of
from mmvi2clr.datasets.tables import lines_of
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import IMAGE_EXTENSIONS, VIDEO_EXTENSIONS, extension
from mmvi2clr.video.segments import Segment

if TYPE_CHECKING:
    from mmvi2clr.datasets.videos import Videos

_ROOT_PROBES = 200
_SPLIT = re.compile(
    r'(?i)(videos?_)?(train(ing)?|val(id(at(e|ion))?)?|test(ing)?|dev|eval)(_?set)?'
)


@dataclass(frozen=True)
class ListOptions:
    """`window` cuts every video into segments of that many seconds, which start `hop` apart.

    A column is given by its title, or by its number from 1.
    """

    window: Positive | None = None
    hop: Positive | None = None
    path_column: str | int | None = None
    label_column: str | int | None = None

    def __post_init__(self) -> None:
        if self.hop is not None and self.window is None:
            raise InputError('A hop needs a window: give --window too.')
        if any(not 1e-3 <= time < np.inf for time in (self.window, self.hop) if time is not None):
            raise InputError('The window and the hop are seconds; give 0.001 or more.')


class VideoList:
    """Videos in a few flat buffers, which forked workers share without ever copying them.

    Labels are judged only when `labels` or `classes` is asked for.
    """

    def __init__(
        self,
        origin: str,
        root: str,
        entries: Iterable[Entry],
        classes: Sequence[str] | None,
        groups: str | None = None,
    ) -> None:
        self.groups = groups
        self.origin, self.root, self._wanted = origin, root, classes
        text, ends = bytearray(), array('q', [0])
        codes, lines, keys = array('i'), array('q'), array('q')
        labels: dict[str, tuple[int, int]] = {}  # each one's code and first line
        sources, source_codes = {'': 0}, array('i')
        for line, name, label, source in entries:
            if not source and '#t=' in name:
                source = self._real(Segment.at(name).path)
            source_codes.append(sources.setdefault(source, len(sources)))
            text += name.encode(errors='surrogateescape')
            ends.append(len(text))
            codes.append(labels.setdefault(label, (len(labels), line))[0])
            lines.append(line)
            keys.append(hash(self._real(name)))
        if not codes:
            raise InputError(f'{origin} holds no videos; give a list or a folder of videos')
        self._text, self._spans = bytes(text), np.stack([ends[:-1], ends[1:]], axis=1)
        kept = self._first_entries(np.asarray(keys), lines, codes)
        self._spans = self._spans[kept]
        self.written = Written(np.asarray(codes)[kept], [*labels], [n for _, n in labels.values()])
        self.listed_sources = (
            (np.asarray(source_codes)[kept], [*sources]) if len(sources) > 1 else None
        )

    def __len__(self) -> int:
        return len(self._spans)

    def name(self, index: int) -> str:
        """The address as listed, which identifies the video wherever the collection is."""
        start, end = self._spans[index].tolist()
        return self._text[start:end].decode(errors='surrogateescape')

    def names(self) -> list[str]:
        return [self.name(index) for index in range(len(self))]

    def address(self, index: int) -> str:
        return os.path.join(self.root, self.name(index))

    def addresses(self) -> list[str]:
        return [self.address(index) for index in range(len(self))]

    def path(self, index: int) -> str:
        return Segment.at(self.address(index)).path

    def label(self, index: int) -> str:
        return class_name(self.written.texts[self.written.codes[index]])

    def source(self, index: int) -> str:
        """The recording that the list names for a video, or ''."""
        if not self.listed_sources:
            return ''
        codes, names = self.listed_sources
        return names[codes[index]]

    def source_names(self) -> list[str]:
        """Each video's recording: the match of `groups`, else the list's column, else its file."""
        return source_names(self, self.groups)

    @cached_property
    def sources(self) -> np.ndarray | None:
        """Each video's recording as an int64 from 0, or None if no two are known to share one."""
        return sources_of(self, self.groups)

    @property
    def label_fault(self) -> str:
        return self.written.fault

    def number_labels(
        self, classes: Sequence[str] | None = None, partial: bool = False
    ) -> tuple[np.ndarray | None, list[str] | None]:
        return number_labels(self.origin, self.written, classes, partial)

    def label_names(self) -> list[str]:
        """Each video's class as text, or '' if it has none."""
        numbers, classes = self.number_labels(partial=True)
        if numbers is None:
            return [''] * len(self)
        return ['' if n < 0 else classes[n] if classes else str(n) for n in numbers.tolist()]

    @cached_property
    def _numbered(self) -> tuple[np.ndarray | None, list[str] | None]:
        return number_labels(self.origin, self.written, self._wanted)

    @property
    def labels(self) -> np.ndarray | None:
        """int64 from 0. Raises `InputError` if they have no single reading."""
        return self._numbered[0]

    @property
    def classes(self) -> list[str] | None:
        """Their names, unless they were plain numbers."""
        return self._numbered[1]

    def digest(self) -> bytes:
        """Equal for lists with the same entries in the same order, whatever their roots."""
        return hashlib.sha256(self._text + self._spans.tobytes()).digest()

    def _real(self, name: str) -> str:
        return os.path.normpath(name if name.startswith('/') else f'{self.root.rstrip("/")}/{name}')

    def _first_entries(self, keys: np.ndarray, lines: array, labels: array) -> np.ndarray:
        """A mask of each video's first entry. Only entries with equal hashes are compared."""
        kept, ordered = np.ones(len(self), bool), np.sort(keys)
        first_of: dict[str, int] = {}
        example, relabelled = '', 0
        for at in np.flatnonzero(np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]])).tolist():
            if (first := first_of.setdefault(self._real(self.name(at)), at)) != at:
                kept[at] = False
                relabelled += labels[at] != labels[first]
                example = example or f'{self.name(at)}, lines {lines[first]} and {lines[at]}'
        if example:
            note = f' {relabelled} had another label; the first one is used.' if relabelled else ''
            warn_once(
                f'{self.origin}: left out {(~kept).sum()} repeated entries ({example}).{note}'
            )
        return kept


class _Part(NamedTuple):
    """What one of the user's paths holds. Names are relative to `root`."""

    root: str
    entries: Iterable[Entry]
    table: Table | None = None
    classes: list[str] | None = None


def read_paths(named: 'Videos', classes: Sequence[str] | None, distributed: bool) -> VideoList:
    """The work of `Videos.read`."""
    parts = [_read_part(named, path, label) for path, label in named.named_paths()]
    tables = [part.table for part in parts if part.table]
    root = os.path.commonpath({part.root for part in parts})
    entries = chain.from_iterable(_entries_from(root, part) for part in parts)
    may_be_trimmed = any('youtube_id' in table.titles for table in tables)
    entries = cut_entries(
        entries, str(named), root, named.window, named.hop, may_be_trimmed, distributed
    )
    videos = VideoList(str(named), root, entries, classes or parts[0].classes, named.groups)
    are_names = not tables and all(label is None for _, label in named.named_paths())
    fault = next((table.label_fault for table in tables if table.label_fault), '')
    videos.written = videos.written._replace(fault=fault, are_names=are_names)
    probes = np.linspace(0, len(videos) - 1, min(len(videos), _ROOT_PROBES)).astype(int)
    is_found = any(table.finds_videos for table in tables)
    if not is_found and not any(os.path.exists(videos.path(at)) for at in probes):
        raise InputError(
            f'{named}: its videos are not under {root} (there is no {videos.path(0)}); '
            'give the folder where its paths start with --video-root'
        )
    return videos


def _entries_from(root: str, part: _Part) -> Iterable[Entry]:
    if part.root == root:
        return part.entries
    folder = os.path.relpath(part.root, root)
    return (entry._replace(name=os.path.join(folder, entry.name)) for entry in part.entries)


def _read_part(named: 'Videos', path: str, label: str | None) -> _Part:
    root = os.path.expanduser(named.root or '')
    segment = Segment.at(os.path.expanduser(path))
    is_video = extension(segment.path) in VIDEO_EXTENSIONS | IMAGE_EXTENSIONS
    is_video = is_video or not segment.is_whole
    file = Path(segment.path)
    is_alone = isinstance(named.paths, str)
    if not is_alone and (is_video or not file.exists()) and Path(root, file).exists():
        file = Path(root, file)
    if not file.exists() and (is_alone or not is_video):
        raise InputError(f'{file} is not a file or folder; give a list or a folder of videos')
    if file.is_dir() and segment.is_whole:
        entries = _folder_entries(file)
        if label is not None:
            entries = [entry._replace(label=label) for entry in entries]
        if entries or is_alone:
            return _Part(os.path.abspath(file), entries)
        is_video = True  # a folder of frames
    if is_video or label is not None:
        file = Path(os.path.abspath(file))
        name = segment._replace(path=file.name).address
        return _Part(str(file.parent), [Entry(0, name, label or '')])
    if re.fullmatch(r'.+_test_split\d\.txt', file.name):
        raise InputError(f'{file} is a published split; convert it with `mmvi2clr lists hmdb51`')
    root = os.path.abspath(root or file.parent)
    table = read_table(file, root, named.path_column, named.label_column)
    if re.fullmatch(r'(train|test)list0\d\.txt', file.name) and (
        ucf := ucf101_classes(file.parent)
    ):
        # As published, one list counts from 1 and the other has no labels.
        relabelled = (each._replace(label=Path(each.name).parent.name) for each in table.entries())
        return _Part(root, relabelled, table, ucf)
    return _Part(root, table.entries(), table)


def read_videos(
    collection: Any, root: Any = None, classes: Sequence[str] | None = None, **options: Any
) -> VideoList:
    from mmvi2clr.datasets.videos import Videos

    return Videos(collection, root, **options).read(classes)


def list_options(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those among a data set's config, or among parsed arguments."""
    given = ((field.name, settings.get(field.name)) for field in fields(ListOptions))
    return {name: value for name, value in given if value is not None}


def videos_of(dataset: Mapping[str, Any]) -> VideoList:
    """What a data set's config names."""
    root = (dataset.get('data_prefix') or {}).get('video') or None
    return read_videos(dataset['ann_file'], root, dataset.get('classes'), **list_options(dataset))


def files_read(
    collection: str | os.PathLike[str], root: str | None, **options: Any
) -> Iterator[str]:
    """A list and its videos. The list is read only if the caller gets that far."""
    yield Segment.at(os.fspath(collection)).path
    videos = read_videos(collection, root, **options)
    yield from map(videos.path, range(len(videos)))


def ucf101_classes(folder: Path) -> list[str] | None:
    index = folder / 'classInd.txt'
    return [line.split()[-1] for _, line in lines_of(index)] if index.is_file() else None


def _folder_entries(folder: Path) -> list[Entry]:
    names = videos_in(str(folder))
    parents = {os.path.dirname(name) for name in names}
    # In any other layout, such as train/run/ beside val/run/, the classes would be a guess.
    has_classes = '' not in parents and len({os.path.dirname(each) for each in parents}) == 1
    if has_classes and all(_SPLIT.fullmatch(os.path.basename(each)) for each in parents):
        has_classes = False
        warn_once(
            f'{folder}: {" and ".join(sorted(parents))} are splits, not classes, so its videos '
            'have no labels. Give each split its own option, such as --videos and --val-videos.'
        )
    return [Entry(0, name, os.path.basename(os.path.dirname(name)) * has_classes) for name in names]
