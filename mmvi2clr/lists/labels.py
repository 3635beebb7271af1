"""What a table's cells of labels say, and how labels become class numbers."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from mmvi2clr.lists.csv_files import MARKS_FOR_NONE, cell_text
from mmvi2clr.lists.folders import warn_once
from mmvi2clr.utils.errors import InputError

NO_LABEL = -1
CLASS_NUMBER = re.compile('0|[1-9][0-9]{0,3}')  # Others, such as 007 or a barcode, are names.
_NUMBERS = re.compile(r'[-+]?[0-9][-+0-9.,;eE\s]*')
_AS_PANDAS_WRITES = re.compile(r'(0|-?[1-9][0-9]*)(?:[.,]0{1,2})?')  # 3 as 3.0
_PACKED = re.compile(r'\[.*\]|\{.*\}|.*\s\d+\.\d+\s\d+\.\d+.*', re.DOTALL)  # lists, Charades' times


class LabelCells:
    """A table's labels are text as typed. MMAction2's lines have numbers, or else names."""

    def __init__(self, sample: Iterable[str], is_mmaction: bool) -> None:
        filled = [cell for cell in sample if cell and cell not in MARKS_FOR_NONE]
        self._are_numbers = is_mmaction or all(map(_AS_PANDAS_WRITES.fullmatch, filled))
        self._is_mmaction = is_mmaction
        self._texts: dict[str, str] = {}
        self._lines: dict[str, int] = {}
        self._unlabelled: Counter[str] = Counter()

    def text(self, cell: str, line: int) -> str:
        """The label in a cell, or '' for none."""
        if cell in MARKS_FOR_NONE:
            self._unlabelled[cell] += 1
            return ''
        if cell not in self._texts:
            text = cell_text(cell)
            if cell and text == cell:  # What has a text mark is never judged.
                self._lines[cell] = line
                if self._is_mmaction and cell.isdecimal():
                    text = cell.lstrip('0') or '0'
                elif self._are_numbers and (match := _AS_PANDAS_WRITES.fullmatch(cell)):
                    text = '' if match[1] == '-1' else match[1]  # MMAction2's mark for none
            self._texts[cell] = '' if cell == '-1' else text
        return self._texts[cell]

    def finish(self, origin: str) -> str:
        """Says which rows were taken for unlabelled, and returns what is unclear, if anything."""
        for mark, count in self._unlabelled.items():
            warn_once(
                f"{origin}: {count} rows with {mark} have no label. Write '{mark} for a class."
            )
        for cell, line in self._lines.items():
            if cause := self._fault_of(cell):
                return f'line {line}: {cause}'
        return ''

    def _fault_of(self, cell: str) -> str:
        label, cells = self._texts[cell], self._lines
        parts = re.split(r'\s*[,;|]\s*|(?<=\d)\s+(?=\d+$)', label)
        if _PACKED.fullmatch(label) or (len(parts) > 1 and any(part in cells for part in parts)):
            return f'{label[:60]!r} holds several labels; give one, or a row to each segment'
        if not label and any(self._texts.values()):
            return (
                "bad label '-1', which may mean a class or none; rename it, or leave the cell empty"
            )
        if re.search('[\udc80-\udcff]', label):
            return 'its label is not UTF-8 text; save the list as UTF-8'
        if not self._is_mmaction or not label or label.isdecimal():
            return ''
        if _NUMBERS.fullmatch(label) or all(re.match(r'\d+[\s,;]', each) for each in cells):
            return f'bad label {label!r}; give one number from 0, or a name'
        if any(map(str.isdecimal, cells)):
            return f'label {label!r} among numbers; use numbers or names'
        return ''


def number_classes(
    places: dict[str, str], are_names: bool, classes: Sequence[str] | None, partial: bool
) -> tuple[dict[str, int], list[str] | None]:
    """Each label's number, and the class names unless the labels are numbers themselves.

    `places` tells where each label first appears. Names are numbered in the order of `classes`,
    or else sorted. With `partial`, some videos may have no label. Raises `InputError`.
    """
    labels = {label: place for label, place in places.items() if label}
    if not labels:
        return {}, None
    if '' in places and not partial:
        raise InputError(f'{places[""]}: no label, though others have one; label all or none')
    known = [unicodedata.normalize('NFC', name) for name in classes or []]
    are_known_names = known and (set(labels) <= set(known) or all(map(str.isdecimal, known)))
    if not (are_names or are_known_names) and all(map(CLASS_NUMBER.fullmatch, labels)):
        return {label: int(label) for label in labels}, None
    _warn_of_spellings(labels)
    numbers = {name: number for number, name in enumerate(known or sorted(labels))}
    for label, place in labels.items():
        if label not in numbers:
            raise InputError(
                f'{place}: class {label!r} is not a training class; rename or remove it'
            )
    return numbers, list(classes or numbers)


def _warn_of_spellings(labels: dict[str, str]) -> None:
    spellings = defaultdict(list)
    for label, place in labels.items():
        plain = re.sub(r'[\s_-]+|\.$|^0+', '', unicodedata.normalize('NFKC', label).casefold())
        spellings[plain].append(f'{label!r} ({place})')
    for same in spellings.values():
        if len(same) > 1:
            warn_once(f'{" and ".join(same)} are two classes. Spell them alike if they are one.')
