"""ActivityNet 1.3's JSON, as published and as MMAction2 1.2 has it. Many data sets use it too."""

from collections.abc import Iterator
from typing import Any

from mmvi2clr.lists.formats.thumos import NO_CLASS
from mmvi2clr.lists.list_file import Annotation, ListFile, number

NAME = 'ActivityNet'


def recognises(file: ListFile) -> bool:
    records = _database(file).values()
    are_records = all(isinstance(each, dict) for each in records)
    return are_records and any('annotations' in each for each in records)


def read(file: ListFile) -> Iterator[Annotation]:
    for line, (video, record) in enumerate(_database(file).items(), 1):
        within = {'subset': record['subset']} if 'subset' in record else {}
        notes = record.get('annotations') or []
        yield Annotation(line, video, within=within)
        for note in [notes] if isinstance(notes, dict) else notes:  # Kinetics has one.
            start, end = map(number, note['segment'])
            label = '' if note.get('label') is None else str(note['label'])
            if label != NO_CLASS:
                yield Annotation(line, video, label, start, end, within)


def _database(file: ListFile) -> dict[str, Any]:
    keyed = file.document.get('database', file.document) if isinstance(file.document, dict) else {}
    return keyed if isinstance(keyed, dict) else {}
