"""Annotations by which a component says more about an option than its type."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

from annotated_types import Ge, Gt, Le


@dataclass(frozen=True)
class Within:
    low: float
    high: float
    text: str


@dataclass(frozen=True)
class PassedTo:
    """A dict of options for these callables, unless it names a `type` of its own.

    A string is a registered name. `Annotated[Any, PassedTo(...)]` on `**options` works too.
    """

    receivers: tuple[Any, ...]

    def __init__(self, *receivers: Any) -> None:
        object.__setattr__(self, 'receivers', receivers)


Share = Annotated[float, Within(0, 1, 'from 0 to 1'), Ge(0), Le(1)]
Count = Annotated[int, Within(1, math.inf, 'at least 1'), Ge(1)]
Whole = Annotated[int, Within(0, math.inf, 'at least 0'), Ge(0)]
Positive = Annotated[float, Within(math.ulp(0), math.inf, 'above 0'), Gt(0)]
NotNegative = Annotated[float, Within(0, math.inf, 'at least 0'), Ge(0)]
