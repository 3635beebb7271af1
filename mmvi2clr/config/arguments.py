"""Checking the arguments of our own constructors, with pydantic."""

import inspect
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import wraps
from typing import ParamSpec, TypeVar

from pydantic import ConfigDict, ValidationError, validate_call

from mmvi2clr.utils.errors import InputError

RULES = ConfigDict(arbitrary_types_allowed=True, extra='forbid')

Arguments = ParamSpec('Arguments')
Result = TypeVar('Result')


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Makes a constructor check its arguments against their annotations.

    A wrong or unknown argument raises an `InputError` that names it. An argument that is
    annotated with a dataclass may be given as a dict of its fields, and arrives as the dataclass.

    Args:
        function: An `__init__`, or any other function with annotations.

    Example:
        >>> class Smoothing:
        ...     @checked
        ...     def __init__(self, momentum: Share = 0.5): ...
        >>> Smoothing(momentum=5)
        InputError: Smoothing: momentum is 5; it should be less than or equal to 1.
    """
    validating = validate_call(config=RULES)(function)
    names = list(inspect.signature(function).parameters)
    owner = function.__qualname__.removesuffix('.__init__')

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return validating(*args, **kwargs)
        except ValidationError as error:
            key = error.errors()[0]['loc'][0]
            if isinstance(key, int) and key < len(names):  # it was given by position
                key = names[key]
            raise InputError(f'{owner}: {explain(error, str(key), names)}') from None

    return call


def explain(error: ValidationError, key: str, known: Iterable[str] = ()) -> str:
    """One sentence on the first fault that pydantic found in the argument `key`."""
    fault = error.errors()[0]
    if 'error' in fault.get('ctx', {}):  # a dataclass's own check
        return str(fault['ctx']['error'])
    is_unknown = fault['type'] in ('unexpected_keyword_argument', 'extra_forbidden')
    is_missing = fault['type'].startswith('missing')
    # The rest of a location holds fields, and also pydantic's names for the sides of a union.
    fields = [str(part) for part in fault['loc'][1:] if str(part).isidentifier()]
    fields = [name for name in fields if name not in ('bool', 'int', 'float', 'str')]
    key = '.'.join([key, *fields])
    if is_unknown:
        return unknown_key(key, () if fields else known)
    if is_missing:
        return f'{key} is missing.'
    return f'{key} is {fault["input"]!r}; {fault["msg"].replace("Input", "it", 1)}.'


def unknown_key(key: str, known: Iterable[str]) -> str:
    """The message for a dotted key whose last part is none of `known`."""
    hint = suggestion(key.rpartition('.')[2], known)
    return f'{key}: there is no such option.{hint} CHANGELOG.md lists the keys that have changed.'


def suggestion(name: str, known: Iterable[str]) -> str:
    """' Did you mean …?', or nothing if no known name is near."""
    near = get_close_matches(name, list(known), 1, 0.5)
    return f' Did you mean {near[0]}?' if near else ''
