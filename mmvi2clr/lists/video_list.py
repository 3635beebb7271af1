"""The videos of folders and lists, as one compact table."""

import hashlib
import os
import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from mmvi2clr.lists.columns import TIME_FLAGS
from mmvi2clr.lists.entries import Entry
from mmvi2clr.lists.folders import address_under, warn_once
from mmvi2clr.lists.labels import NO_LABEL, number_classes
from mmvi2clr.lists.sources import match_in, shared_sources
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

# `start` and `end` are in the text of all names, `key` is the hash of the address, and `label`,
# `source` and `file` are places in lists of the different ones.
_FIELDS = ('start', 'end', 'label', 'source', 'file', 'line', 'key', 'details', 'is_confirmed')
_ROW = np.dtype([(name, np.int64) for name in _FIELDS])


class VideoList:
    """Videos in a few flat buffers, which forked workers share without ever copying them.

    Labels are judged only when they are asked for, so pretraining reads any list.
    """

    def __init__(
        self,
        origin: str,
        root: str,
        entries: Iterable[Entry],
        classes: Sequence[str] | None = None,
        groups: str | None = None,
        labels_are_folders: bool = False,
    ) -> None:
        self.origin = origin
        self.root = root
        self.groups = groups
        self.label_fault = ''
        self._classes = classes
        self._are_names = labels_are_folders
        text = bytearray()
        rows = array('q')
        files: dict[str, int] = {}
        labels: dict[str, int] = {}
        sources = {'': 0}
        for line, name, label, source, file, details, is_confirmed, _ in entries:
            start = len(text)
            text += name.encode(errors='surrogateescape')
            key = hash(os.path.normpath(address_under(root, name)))
            label_code = labels.setdefault(label or '', len(labels))
            source_code = sources.setdefault(source or '', len(sources))
            file_code = files.setdefault(file or origin, len(files))
            rows.extend((start, len(text), label_code, source_code, file_code, line, key, details))
            rows.append(is_confirmed)
        if not rows:
            raise InputError(f'{origin} holds no videos; give a list or a folder of videos')
        self._text = bytes(text)
        self._rows = np.frombuffer(rows, _ROW)
        self._files = list(files)
        self._sources = list(sources)
        self._labels = [unicodedata.normalize('NFC', label) for label in labels]
        self._drop_repeats()

    def __len__(self) -> int:
        return len(self._rows)

    def name(self, index: int) -> str:
        """The address as listed, which identifies the video wherever the collection is."""
        start, end = self._rows[index].item()[:2]
        return self._text[start:end].decode(errors='surrogateescape')

    def names(self) -> list[str]:
        return [self.name(index) for index in range(len(self))]

    def address(self, index: int) -> str:
        return address_under(self.root, self.name(index))

    def addresses(self) -> list[str]:
        return [self.address(index) for index in range(len(self))]

    def path(self, index: int) -> str:
        return Segment.at(self.address(index)).path

    def digest(self) -> bytes:
        """Equal for lists with the same entries in the same order, whatever their roots."""
        spans = np.stack([self._rows['start'], self._rows['end']], axis=1)
        return hashlib.sha256(self._text + spans.tobytes()).digest()

    def counts(self) -> tuple[int, int, int]:
        """How many files, segments of files and different labels it has."""
        num_labels = len({self._labels[code] for code in np.unique(self._rows['label'])} - {''})
        if b'#t=' not in self._text:
            return len(self), 0, num_labels
        segments = list(map(Segment.at, self.names()))
        num_files = len({segment.path for segment in segments})
        return num_files, sum(not segment.is_whole for segment in segments), num_labels

    def source(self, index: int) -> str:
        """The recording that `groups` or the list names for a video, or ''."""
        if self.groups is not None:
            return match_in(self.path(index), self.groups)
        return self._sources[self._rows['source'][index]]

    def source_names(self) -> list[str]:
        """Each video's `source`, or else its file."""
        return [self.source(at) or os.path.normpath(self.path(at)) for at in range(len(self))]

    @cached_property
    def sources(self) -> np.ndarray | None:
        """Each video's recording as an int64 from 0, or None if no two are known to share one."""
        if self.groups is None and len(self._sources) == 1 and b'#t=' not in self._text:
            return None
        return shared_sources(self.source_names(), self.groups)

    def label(self, index: int) -> str:
        """As it is listed, and not judged."""
        return self._labels[self._rows['label'][index]]

    def is_confirmed(self, index: int) -> bool:
        """Whether its `confirmed` cell says that a person gave its label, or took it away."""
        return bool(self._rows['is_confirmed'][index])

    def number_labels(
        self, classes: Sequence[str] | None = None, partial: bool = False
    ) -> tuple[np.ndarray | None, list[str] | None]:
        """Each video's class as an int64, or None, and the names, as `number_classes` says."""
        if self.label_fault:
            raise InputError(self.label_fault)
        places: dict[str, str] = {}
        for index in sorted(np.unique(self._rows['label'], return_index=True)[1]):
            places.setdefault(self.label(index), self._place(index))
        numbers, names = number_classes(places, self._are_names, classes, partial)
        by_code = np.array([numbers.get(label, NO_LABEL) for label in self._labels], np.int64)
        return by_code[self._rows['label']] if numbers else None, names

    def label_names(self) -> list[str]:
        """Each video's class as text, or '' if it has none."""
        numbers, classes = self.number_labels(partial=True)
        if numbers is None:
            return [''] * len(self)
        names = classes or list(map(str, range(numbers.max() + 1)))
        return ['' if number == NO_LABEL else names[number] for number in numbers.tolist()]

    @cached_property
    def _numbered(self) -> tuple[np.ndarray | None, list[str] | None]:
        return self.number_labels(self._classes)

    @property
    def labels(self) -> np.ndarray | None:
        return self._numbered[0]

    @property
    def classes(self) -> list[str] | None:
        return self._numbered[1]

    def _place(self, index: int) -> str:
        file, line = self._files[self._rows['file'][index]], self._rows['line'][index]
        return f'{file}, line {line}' if line else file

    def _drop_repeats(self) -> None:
        """Keeps each video's first row. A later list may give it another label."""
        rows = self._rows
        _, firsts, inverse = np.unique(rows['key'], return_index=True, return_inverse=True)
        repeats = np.flatnonzero(firsts[inverse] != np.arange(len(rows))).tolist()
        for index in repeats:
            first = firsts[inverse[index]]
            both = f'{self._place(index)}: {self.name(index)} is also at {self._place(first)}'
            is_same_list = rows['file'][first] == rows['file'][index]
            if is_same_list and rows['details'][first] != rows['details'][index]:
                raise InputError(
                    f'{both}, in a row that differs. If the rows are segments, name their times '
                    f'with {TIME_FLAGS}. If not, keep one row for each video.'
                )
            if self.label(first) and self.label(index) not in ('', self.label(first)):
                if is_same_list:
                    self.label_fault = f'{both}, with another label; keep one of them'
                else:
                    warn_once(f'{both}, with another label. The later one is used.')
            if self.label(index) or rows['is_confirmed'][index]:
                rows['label'][first] = rows['label'][index]
                rows['is_confirmed'][first] = rows['is_confirmed'][index]
        if repeats:
            example = self.name(repeats[0])
            warn_once(f'{self.origin}: {len(repeats)} repeated entries count once, as {example}.')
            self._rows = np.delete(rows, repeats)
