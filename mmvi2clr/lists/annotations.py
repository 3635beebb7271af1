"""A tool's annotations as entries: those that are selected, in the videos that they mean."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from types import ModuleType

from mmvi2clr.lists.entries import Entry
from mmvi2clr.lists.folders import warn_once
from mmvi2clr.lists.list_file import Annotation, ListFile
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import MOMENT, Segment


class Annotations:
    """One list, in the format that the module `reader` knows."""

    def __init__(self, reader: ModuleType, files: list[ListFile]) -> None:
        self.file = files[0].path
        self.finder = files[0].finder
        self.label_fault = ''
        self._name = reader.NAME
        self._num_files = len(files)
        self._rows = [(str(file.path), note) for file in files for note in _read(reader, file)]
        self._select(files[0].options)

    def describe(self) -> str:
        others = f', with {self._num_files - 1} more files' if self._num_files > 1 else ''
        return f'as {self._name} writes it{others}'

    def _select(self, options: dict) -> None:
        choices: dict[str, set[str]] = defaultdict(set)
        for _, note in self._rows:
            for kind, value in note.within.items():
                choices[kind].add(value)
        text = str(options.get('select', ''))
        known = set().union(*choices.values())
        wanted = {text} if text in known else set(re.split(r'\s*,\s*', text))
        if len(choices['tier']) > 1 and 'label_column' in options and not wanted & choices['tier']:
            wanted.add(str(options['label_column']))
        if known and (unknown := wanted - known - {''}):
            offered = ', '.join(map(repr, sorted(known - {''})))
            raise InputError(f'{self.file}: has no {min(unknown)!r}. --select takes {offered}.')
        for kind, values in choices.items():
            chosen = (values & wanted) - {''}
            named = f'the {kind}s {", ".join(map(repr, sorted(values)))}'
            if chosen:
                kept = chosen | {None}
                self._rows = [row for row in self._rows if row[1].within.get(kind) in kept]
            elif len(values) > 1 and kind == 'tier':
                self.label_fault = f'the labels may be in {named}; choose with --select'
            elif len(values) > 1 and kind == 'subset':
                warn_once(f'{self.file}: {named} are read as one list. Choose with --select.')

    def entries(self) -> Iterator[Entry]:
        located = self._located()
        self._check_overlaps(located)
        counts = Counter(note.label for _, _, note in located)
        cut_up = {segment.path for segment, _, _ in located if not segment.is_whole}
        kept: dict[Segment, Entry] = {}
        for segment, file, note in located:
            earlier = kept[segment].label if segment in kept else None
            # Of two classes on one segment the rarer says more, as CliffDiving beside Diving.
            is_better = not earlier or (note.label and counts[note.label] < counts[earlier])
            if is_better and (note.label or not (segment.is_whole and segment.path in cut_up)):
                label = note.label or None
                kept[segment] = Entry(
                    note.line, segment.address, label, None, file, may_be_past_end=True
                )
        yield from kept.values()

    def _located(self) -> list[tuple[Segment, str, Annotation]]:
        names: dict[str, str] = {}
        for video in dict.fromkeys(note.video for _, note in self._rows):
            names[video] = self.finder.locate(video, self.file) or video.replace('\\', '/')
        rows = []
        for file, note in self._rows:
            if note.start <= note.end and note.end >= 0:
                start = round(max(0.0, note.start), 6)
                end = round(max(note.end, start + MOMENT), 6)
                rows.append((Segment(names[note.video], start, end), file, note))
        if lost := len(self._rows) - len(rows):
            warn_once(f'{self.file}: {lost} annotations have no time in a video, and are left out.')
        return rows

    def _check_overlaps(self, rows: list[tuple[Segment, str, Annotation]]) -> None:
        overlaps: Counter[tuple] = Counter()
        current: list[tuple[Segment, Annotation]] = []
        for segment, _, note in sorted((r for r in rows if r[2].label), key=lambda row: row[0]):
            current = [each for each in current if each[0].overlaps(segment)]
            for earlier, other in current:
                if other.label == note.label or self.label_fault:
                    continue
                both = f'{segment.address} is both {other.label!r} and {note.label!r}'
                people = [each.within.get('annotator') for each in (other, note)]
                if people[0] != people[1]:
                    self.label_fault = (
                        f'{both}, by the annotators {people[0]!r} and {people[1]!r}; choose one '
                        'with --select'
                    )
                elif segment.is_whole and earlier.is_whole:
                    self.label_fault = f'{both}; give each video one label'
                overlaps[tuple(sorted({other.label or '', note.label or ''}))] += 1
            current.append((segment, note))
        if overlaps and not self.label_fault:
            example = ' and '.join(overlaps.most_common(1)[0][0])
            warn_once(
                f'{self.file}: classes overlap {overlaps.total()} times, as {example} do. Both '
                'segments are kept or, if their times are equal, the one of the rarer class.'
            )


def _read(reader: ModuleType, file: ListFile) -> list[Annotation]:
    try:
        return list(reader.read(file))
    except InputError as error:
        raise InputError(f'{file.path}: {error}') from None
    except (ValueError, LookupError, TypeError, AttributeError, SyntaxError, csv.Error) as error:
        raise InputError(
            f'{file.path}: is not laid out as {reader.NAME} writes it ({error!r}). Export it again.'
        ) from error
