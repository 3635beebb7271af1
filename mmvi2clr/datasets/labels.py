"""From a list's labels to class numbers, for what needs them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmvi2clr.datasets.folders import warn_once
from mmvi2clr.utils.errors import InputError

NO_LABEL = -1
_WHOLE_NUMBER = re.compile(r'(\+?[0-9]{1,15})(\.0*)?')  # pandas writes 3.0.
_NUMBERS = re.compile(r'[-+]?[0-9][-+0-9.,;eE\s]*|\[.*\]')
_PLACEHOLDERS = ('na', 'n/a', 'nan', 'null', '#n/a', '<na>')


class Written(NamedTuple):
    """Labels as a list has them: each video's place in `texts`, and each text's first line."""

    codes: np.ndarray
    texts: list[str]
    lines: list[int]
    fault: str = ''
    are_names: bool = False


def class_name(text: str) -> str:
    """One spelling for all Unicode forms, without the mark that keeps a spreadsheet's cell text."""
    return unicodedata.normalize('NFC', re.sub(r"^'(?=[-=+@'\t\r])", '', text))


def number_labels(
    origin: str, written: Written, classes: Sequence[str] | None, partial: bool = False
) -> tuple[np.ndarray | None, list[str] | None]:
    """Each video's class from 0, or None, and the class names unless the labels are numbers.

    Names are numbered in the order of `classes`, or else sorted. With `partial`, a video may
    have `NO_LABEL`. Raises `InputError`.
    """
    if written.fault:
        raise InputError(written.fault)
    lines: dict[str, int] = {}
    names = [class_name(text) for text in written.texts]
    for name, line in zip(names, written.lines, strict=True):
        lines.setdefault(name, line)

    def refuse(label: str, cause: str) -> InputError:
        return InputError(
            f'{origin}, line {lines[label]}: {cause}' if lines[label] else f'{origin}: {cause}'
        )

    blank = {'', '-1'} if partial or set(lines) == {'-1'} else {''}  # MMAction2's mark for none
    labels = [label for label in lines if label not in blank]
    if not labels:
        return None, None
    if '' in lines and not partial:
        raise refuse('', 'no label, though other lines have one; label all videos or none')
    known = None if classes is None else [unicodedata.normalize('NFC', name) for name in classes]
    whole = {label: int(match[1]) for label in labels if (match := _WHOLE_NUMBER.fullmatch(label))}
    are_names = written.are_names or bool(known and set(labels) <= set(known))
    for label in labels:
        if re.search('[\udc80-\udcff]', label) and lines[label] and not written.are_names:
            warn_once(f'{origin}, line {lines[label]}: its label is not UTF-8 text.')
        if are_names or label in whole:
            continue
        if _NUMBERS.fullmatch(label) or all(re.match(r'\d+[\s,;]', each) for each in labels):
            raise refuse(label, f'bad label {label!r}; give one number from 0, or a class name')
        if whole:
            raise refuse(label, f'label {label!r} among numbers; use numbers or names, not both')
    if whole and not are_names:
        number_of, classes = whole, None
    else:
        _warn_of_spellings(origin, {label: lines[label] for label in labels})
        classes = sorted(labels) if classes is None else list(classes)
        number_of = {name: number for number, name in enumerate(known or classes)}
        for label in (label for label in labels if label not in number_of):
            raise refuse(label, f'class {label!r} is not a training class; rename or remove it')
    numbers = np.array([number_of.get(name, NO_LABEL) for name in names], np.int64)
    return numbers[written.codes], classes


def _warn_of_spellings(origin: str, lines: dict[str, int]) -> None:
    spellings = defaultdict(list)
    for label, line in lines.items():
        shown = f'{label!r} (line {line})' if line else repr(label)
        spellings[re.sub(r'[\s_-]+', '', label.casefold())].append(shown)
    for key, same in spellings.items():
        if len(same) > 1:
            warn_once(f'{origin}: {" and ".join(same)} are two classes. Spell them alike if one.')
        elif key in _PLACEHOLDERS:
            warn_once(f'{origin}: {same[0]} is taken for a class. Leave the cell empty for none.')
