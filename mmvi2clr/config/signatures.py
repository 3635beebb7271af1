"""The options that a component takes, and the kinds of value for each, read from its signature."""

import inspect
import os
import typing
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from mmvi2clr.config.kinds import PassedTo, Within

FLAG, WHOLE, NUMBER, TEXT = 'True or False', 'a whole number', 'a number', 'text'
LIST, DICT, NONE = 'a list', 'a dict', 'None'
_KINDS: list[tuple[Any, str]] = [
    (NoneType, NONE),
    (bool, FLAG),
    (int, WHOLE),
    (float, NUMBER),
    ((str, os.PathLike), TEXT),
    (Mapping, DICT),
    (Iterable, LIST),
]
_UPSTREAM = ('mmengine', 'mmaction', 'mmpretrain', 'mmcv', 'torch', 'torchvision')


@dataclass
class Option:
    kinds: set[str] = field(default_factory=set)  # empty if the signature does not say
    within: Within | None = None
    choices: tuple[Any, ...] = ()
    receivers: tuple[Any, ...] = ()
    is_loose: bool = False

    def fault(self, value: Any) -> str | None:
        """What to give instead, if `value` will not do."""
        kind = kind_of(type(value))
        fits = {kind}
        if kind == WHOLE:
            fits |= {NUMBER, FLAG} if value in (0, 1) else {NUMBER}
        is_for_text = TEXT in self.kinds and not self.kinds & {FLAG, WHOLE, NUMBER}
        if self.is_loose and kind != TEXT and not (is_for_text and kind in (WHOLE, NUMBER)):
            fits |= {FLAG, WHOLE, NUMBER, LIST, DICT}
        if self.kinds and kind and not self.kinds & fits and value not in self.choices:
            named = [text for _, text in _KINDS if text in self.kinds - {NONE}]
            return ' or '.join([*named, *map(repr, self.choices)])
        if self.choices and not self.kinds and value not in self.choices:
            return ' or '.join(map(repr, self.choices))
        if self.within and kind in (WHOLE, NUMBER):
            return None if self.within.low <= value <= self.within.high else self.within.text
        return None


@dataclass
class Signature:
    """If it `is_open`, it takes other options too, and hands them to something unknown."""

    options: dict[str, Option] = field(default_factory=dict)
    is_open: bool = False
    is_users: bool = False


def kind_of(kind: Any) -> str | None:
    is_class = isinstance(kind, type)
    return next((text for base, text in _KINDS if is_class and issubclass(kind, base)), None)


@cache
def signature_of(*receivers: Any) -> Signature:
    """Of several callables, the first to name an option describes it."""
    found = Signature()
    for receiver in receivers:
        chain = [receiver]
        if isinstance(receiver, type):
            chain = [
                vars(each)['__init__'] for each in receiver.__mro__[:-1] if '__init__' in vars(each)
            ]
        found.is_users |= getattr(receiver, '__module__', 'torch').split('.')[0] not in (
            *_UPSTREAM,
            'mmvi2clr',
        )
        for function in chain:
            if not _add_options(found, function):
                break
    return found


def _add_options(found: Signature, function: Any) -> bool:
    """Tells whether it hands other options on, presumably to its base class."""
    function, hints = inspect.unwrap(function), {}
    with suppress(Exception):  # upstream annotations name what they never import
        hints = typing.get_type_hints(function, include_extras=True)
    is_ours = getattr(function, '__module__', '').startswith('mmvi2clr')
    is_method = getattr(function, '__name__', '') == '__init__'
    for name, parameter in inspect.signature(function).parameters.items():
        option = _option(hints.get(name, Any))
        if parameter.kind == parameter.VAR_KEYWORD:
            inner = signature_of(*option.receivers)
            found.options = inner.options | found.options
            found.is_open |= inner.is_open or not (option.receivers or (is_ours and is_method))
            return not option.receivers
        if option.kinds and parameter.default in (0, False):
            option.kinds.add(NONE)  # another way to turn it off
        if name != 'self' and parameter.kind != parameter.VAR_POSITIONAL:
            found.options.setdefault(
                name, option if is_ours else _loosened(option, parameter.default)
            )
    return False


def _option(annotation: Any) -> Option:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        option = _option(arguments[0])
        for note in arguments[1:]:
            option.within = note if isinstance(note, Within) else option.within
            option.receivers += note.receivers if isinstance(note, PassedTo) else ()
        return option
    if origin is Literal:
        return Option(choices=arguments)
    if origin in (Union, UnionType):
        parts = [_option(each) for each in arguments]
        # A class that a config cannot hold, such as a built module, adds no kind.
        return Option(
            set() if Any in arguments else set().union(*(part.kinds for part in parts)),
            next((part.within for part in parts if part.within), None),
            sum((part.choices for part in parts), ()),
            sum((part.receivers for part in parts), ()),
        )
    return Option({kind} if (kind := kind_of(origin or annotation)) else set())


def _loosened(option: Option, default: Any) -> Option:
    """Other people's annotations often leave out what works, so only text is told from the rest."""
    kinds = (option.kinds or set()) | {kind_of(type(default)) or NONE}
    if not kinds - {NONE}:
        return Option()
    return Option(kinds | {NONE}, is_loose=True)
