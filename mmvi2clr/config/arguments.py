"""Checking the arguments of our own constructors, with pydantic."""

import inspect
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from mmvi2clr.utils.errors import InputError

if TYPE_CHECKING:
    from pydantic import ValidationError

RULES: Any = {'arbitrary_types_allowed': True, 'extra': 'forbid'}
_PLAIN_WORDS = {
    'Input': 'it',
    'a valid boolean': 'True or False',
    'a valid integer': 'a whole number',
    'a valid string': 'text',
    'a valid ': 'a ',
}

Arguments = ParamSpec('Arguments')
Result = TypeVar('Result')


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Makes a constructor check its arguments against their annotations.

    A wrong or unknown argument raises an `InputError` that names it. An argument that is
    annotated with a dataclass may be given as a dict of its fields, and arrives as the dataclass,
    with its fields checked too.

    Args:
        function: An `__init__`, or any other function with annotations.

    Example:
        >>> from mmvi2clr.config.kinds import Share
        >>> @checked
        ... def smooth(momentum: Share = 0.5): ...
        >>> smooth(momentum=5)
        Traceback (most recent call last):
        mmvi2clr.utils.errors.InputError: smooth: momentum is 5; it should be less than or equal...
    """

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        # Decoder processes import our classes but build none, and should start quickly.
        from pydantic import ValidationError

        try:
            return _validating(function)(*args, **kwargs)
        except ValidationError as error:
            names = list(inspect.signature(function).parameters)
            key, *inside = error.errors()[0]['loc']
            if isinstance(key, int) and key < len(names):  # it was given by position
                key = names[key]
            owner = function.__qualname__.removesuffix('.__init__')
            raise InputError(f'{owner}: {explain(error, str(key), inside, names)}') from None

    return call


@cache
def _validating(function: Callable) -> Callable:
    from pydantic import validate_call

    return validate_call(config=RULES)(function)


def explain(
    error: 'ValidationError', key: str, inside: Iterable[int | str], known: Iterable[str] = ()
) -> str:
    """One sentence on the first fault that pydantic found, at the place `inside` of `key`."""
    fault = error.errors()[0]
    if 'error' in fault.get('ctx', {}):  # a dataclass's own check
        return str(fault['ctx']['error'])
    # A place holds fields, and also pydantic's names for the sides of a union.
    fields = [str(part) for part in inside if str(part).isidentifier()]
    fields = [name for name in fields if name not in ('bool', 'int', 'float', 'str')]
    key = '.'.join([key, *fields])
    if fault['type'] == 'unexpected_keyword_argument':
        return unknown_key(key, () if fields else known)
    if fault['type'].startswith('missing'):
        return f'{key} is missing.'
    rule = fault['msg'].partition(', unable')[0]
    for theirs, ours in _PLAIN_WORDS.items():
        rule = rule.replace(theirs, ours)
    return f'{key} is {fault["input"]!r}; {rule}.'


def unknown_key(key: str, known: Iterable[str]) -> str:
    """The message for a dotted key whose last part is none of `known`."""
    parent, _, name = key.rpartition('.')
    cause = f'{parent} has no such option' if parent else 'there is no such option'
    return (
        f'{key}: {cause}.{suggestion(name, known)} CHANGELOG.md lists the keys that have changed.'
    )


def suggestion(name: str, known: Iterable[str]) -> str:
    """' Did you mean …?', or nothing if no known name is near."""
    near = get_close_matches(name, list(known), 1, 0.5)
    return f' Did you mean {near[0]}?' if near else ''
