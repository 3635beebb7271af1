"""The options that a component takes, read from its signature."""

import inspect
import re
from dataclasses import dataclass, field, is_dataclass
from functools import cache
from typing import Annotated, Any, get_args, get_type_hints

from pydantic import AfterValidator
from pydantic_core import PydanticCustomError

from mmvi2clr.config.kinds import PassedTo

_LIBRARIES = ('mmengine', 'mmaction', 'mmpretrain', 'mmcv', 'torch', 'torchvision', 'mmvi2clr')


@dataclass
class Signature:
    """What a component takes.

    Attributes:
        options: The annotation of each option, for pydantic to check its value by.
        is_open: Whether it takes other options too, which it may ignore.
        is_users: Whether it is the user's own component.
    """

    options: dict[str, Any] = field(default_factory=dict)
    is_open: bool = False
    is_users: bool = False


@cache
def signature_of(component: Any) -> Signature:
    """Where a constructor takes `**options`, those of its base classes are added."""
    found = Signature(is_users=_package_of(component) not in _LIBRARIES)
    if isinstance(component, type):
        owners = [each for each in component.__mro__[:-1] if '__init__' in vars(each)]
        functions = [(vars(each)['__init__'], _package_of(each)) for each in owners]
    else:
        functions = [(component, _package_of(component))]

    for function, package in functions:
        is_ours = package == 'mmvi2clr'
        hints = get_type_hints(function, include_extras=True) if is_ours else {}
        rest = None
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind == parameter.VAR_KEYWORD:
                rest = hints.get(name, Any)
            elif name != 'self' and parameter.kind != parameter.VAR_POSITIONAL:
                found.options.setdefault(name, hints.get(name) or _loose_annotation(parameter))
        if rest is None:
            break
        if receiver := dataclass_in(rest):
            found.options = signature_of(receiver).options | found.options
            break
        found.is_open |= not is_ours
    return found


def dataclass_in(annotation: Any) -> Any:
    """The dataclass whose fields a dict with this annotation holds, or None."""
    if isinstance(annotation, PassedTo):
        return annotation.receiver
    if isinstance(annotation, type) and is_dataclass(annotation):
        return annotation
    return next(filter(None, map(dataclass_in, get_args(annotation))), None)


def _package_of(component: Any) -> str:
    return getattr(component, '__module__', '').partition('.')[0]


def _loose_annotation(parameter: inspect.Parameter) -> Any:
    """Other people's annotations often leave out what works, so only text is told from the rest.

    That catches the silent mistake: `with_pool2='no'` would count as True.
    """
    described = f'{parameter.annotation} {type(parameter.default).__name__}'.lower()
    words = set(re.findall(r'\w+', described))
    takes_text = words & {'str', 'literal', 'any'}
    takes_numbers = words & {'bool', 'int', 'float'}
    if not takes_text and (takes_numbers or words & {'tuple', 'list', 'sequence', 'dict'}):
        return Annotated[Any, AfterValidator(_refuse_text)]
    if 'str' in words and not takes_numbers:
        return Annotated[Any, AfterValidator(_refuse_numbers)]
    return Any


def _refuse_text(value: Any) -> Any:
    if isinstance(value, str):
        raise PydanticCustomError('text', 'it should not be text')
    return value


def _refuse_numbers(value: Any) -> Any:
    if isinstance(value, int | float) and not isinstance(value, bool):
        raise PydanticCustomError('number', 'it should not be a number')
    return value
