"""What a label is, for every command, and how labels become class numbers."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from mmvi2clr.lists.csv_files import cell_text
from mmvi2clr.lists.folders import warn_once
from mmvi2clr.utils.errors import InputError

NO_LABEL = -1
MAX_CLASS_NUMBER = 9999  # Larger numbers, such as barcodes, are names.
_NUMBERS = re.compile(r'[-+]?[0-9][-+0-9.,;eE\s]*')
_PACKED = re.compile(
    r'\[.*\]|\{.*\}|.*\s\d+\.\d+\s\d+\.\d+.*', re.DOTALL
)  # a list, or Charades' times


def label_in(cell: str, is_folder: bool = False) -> str:
    """The label that a cell or a folder's name holds, in one spelling, or '' for none."""
    if is_folder:
        return unicodedata.normalize('NFC', cell)
    text = unicodedata.normalize('NFC', cell_text(cell))
    return re.sub(r'^(-?[0-9]+)[.,]0{1,2}$', r'\1', text)  # pandas writes 3 as 3.0.


def number_classes(
    places: dict[str, str], are_names: bool, classes: Sequence[str] | None, partial: bool
) -> tuple[dict[str, int], list[str] | None]:
    """Each label's number, and the class names unless the labels are numbers themselves.

    `places` tells where each label first appears. Names are numbered in the order of `classes`,
    or else sorted. With `partial`, some videos may have no label. Raises `InputError`.
    """
    labels = {label: place for label, place in places.items() if label}
    if not labels or (set(labels) == {'-1'} and not are_names):  # MMAction2's mark for none
        return {}, None
    if '' in places and not partial:
        raise InputError(f'{places[""]}: no label, though others have one; label all or none')
    known = [unicodedata.normalize('NFC', name) for name in classes or []]
    if not (are_names or set(labels) <= set(known)):
        for label, place in labels.items():
            if cause := _fault_of(label, labels):
                raise InputError(f'{place}: {cause}')
        numbers = {label: int(label) for label in labels if re.fullmatch('[0-9]{1,99}', label)}
        if numbers and len(numbers) < len(labels):
            name = next(label for label in labels if label not in numbers)
            raise InputError(f'{labels[name]}: label {name!r} among numbers; use numbers or names')
        known_by_code = known and all(map(str.isdecimal, known))
        if numbers and max(numbers.values()) <= MAX_CLASS_NUMBER and not known_by_code:
            return numbers, None
    _warn_of_spellings(labels)
    numbers = {name: number for number, name in enumerate(known or sorted(labels))}
    for label, place in labels.items():
        if label not in numbers:
            raise InputError(
                f'{place}: class {label!r} is not a training class; rename or remove it'
            )
    return numbers, list(classes or numbers)


def _fault_of(label: str, labels: dict[str, str]) -> str:
    parts = re.split(r'\s*[,;|]\s*', label)
    if _PACKED.fullmatch(label) or (len(parts) > 1 and any(part in labels for part in parts)):
        return f'{label[:60]!r} holds several labels; give one, or a row to each segment'
    if label == '-1':
        return "bad label '-1', which may mean a class or none; rename it, or leave the cell empty"
    if re.search('[\udc80-\udcff]', label):
        return 'its label is not UTF-8 text; save the list as UTF-8'
    if _NUMBERS.fullmatch(label) or all(re.match(r'\d+[\s,;]', each) for each in labels):
        return (
            '' if label.isdecimal() else f'bad label {label!r}; give one number from 0, or a name'
        )
    return ''


def _warn_of_spellings(labels: dict[str, str]) -> None:
    spellings = defaultdict(list)
    for label, place in labels.items():
        spellings[
            re.sub(r'[\s_-]+|\.$', '', unicodedata.normalize('NFKC', label).casefold())
        ].append(f'{label!r} ({place})')
    for same in spellings.values():
        if len(same) > 1:
            warn_once(f'{" and ".join(same)} are two classes. Spell them alike if they are one.')
