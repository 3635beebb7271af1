"""THUMOS 2014's temporal annotations, by their readme: `video start end`, in CLASS_val.txt."""

import re
from collections.abc import Iterator

from mmvi2clr.lists.cells import lines_of
from mmvi2clr.lists.list_file import Annotation, ListFile, number

NAME = 'THUMOS'
FILE_FOR_EACH_CLASS = True
NO_CLASS = 'Ambiguous'
_FILE = re.compile(r'([A-Z]\w+)_(val|test)\.txt')
_ROW = re.compile(r'"?(\w[^\s",;]*)"?[\s,;]+(\d+(?:[.,]\d+)?)[\s,;]+(\d+(?:[.,]\d+)?)')


def recognises(file: ListFile) -> bool:
    """MMAction2's lists of frames have three cells too, but no fractions."""
    if not _FILE.fullmatch(file.path.name):
        return False
    rows = [_ROW.fullmatch(line) for _, line in lines_of(file.path)]
    return all(rows) and any(not (row[2] + row[3]).isdecimal() for row in rows if row)


def read(file: ListFile) -> Iterator[Annotation]:
    label, subset = _FILE.findall(file.path.name)[0]
    for line, text in lines_of(file.path) if label != NO_CLASS else ():
        video, start, end = _ROW.findall(text)[0]
        yield Annotation(line, video, label, number(start), number(end), {'subset': subset})
