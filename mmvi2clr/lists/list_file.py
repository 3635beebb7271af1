"""What the reader of a tool's format is given, and what it yields."""

import csv
import math
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from mmvi2clr.lists.cells import Rows, text_rows
from mmvi2clr.lists.folders import Finder
from mmvi2clr.lists.records import holds_records, json_document

_HEAD_ROWS = 100


class Annotation(NamedTuple):
    """A label for a video as the tool names it, or for some seconds of it.

    `within` has what --select can choose by, such as its tier, subset or annotator.
    """

    line: int
    video: str
    label: str | None = None
    start: float = 0.0
    end: float = math.inf
    within: Mapping[str, str] = {}


class ListFile:
    """A user's file, with the options of its `Videos`.

    Tools store the paths of the machine that they ran on, so its `finder` always searches.
    """

    def __init__(self, path: Path, root: str, options: dict[str, Any]) -> None:
        self.path = path
        self.root = root
        self.options = options
        self.finder = Finder(root, os.path.abspath(path.parent), by_id=True, may_search=True)

    @cached_property
    def document(self) -> Any:
        """The JSON value that it holds, or None."""
        with suppress(ValueError):
            return json_document(self.path) if holds_records(self.path) else None

    @cached_property
    def heads(self) -> dict[str, list[list[str]]]:
        """The first rows that are not empty, as each separator splits them."""
        heads: dict[str, list[list[str]]] = {}
        for separator in '' if holds_records(self.path) else '\t,;':
            rows = heads[separator] = []
            with suppress(csv.Error):
                rows.extend(cells for _, cells in islice(self._rows(separator), _HEAD_ROWS))
        return heads

    def rows_if(self, is_signature: Callable[[list[str]], object]) -> Rows | None:
        """All rows, if one of the first is the signature. The separator gives it most cells."""
        fitting = [
            (len(row), at) for at, head in self.heads.items() for row in head if is_signature(row)
        ]
        return self._rows(max(fitting)[1]) if fitting else None

    def _rows(self, separator: str) -> Rows:
        return (row for row in text_rows(self.path, separator, self.finder) if any(row[1]))


def number(value: object) -> float:
    """A spreadsheet may have given it a decimal comma."""
    return float(str(value).replace(',', '.'))
