"""Annotations by which a component says more about an option than its type."""

from dataclasses import dataclass
from typing import Annotated, Any

from annotated_types import Ge, Gt, Le

Share = Annotated[float, Ge(0), Le(1)]
Count = Annotated[int, Ge(1)]
Whole = Annotated[int, Ge(0)]
Positive = Annotated[float, Gt(0)]
NotNegative = Annotated[float, Ge(0)]


@dataclass(frozen=True)
class PassedTo:
    """Says whose fields `**options: Annotated[Any, PassedTo(ClipSpec)]` stands for."""

    receiver: Any
