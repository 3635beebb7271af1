"""Comparing the records of what computed some features. `features/record.py` makes them."""

import json

import numpy as np

Record = dict[str, str]
"""A text for each of 'weights', 'pooling', 'inputs' and 'code'. An empty record says nothing."""

_ROUNDING = 5e-3  # the relative difference that another device may make to a feature


def what_differs(first: Record, second: Record) -> str:
    """The first part in which two records differ, or '' if none is known to."""
    for part in first:
        if part not in second:
            continue
        is_same = _same_outputs if part == 'code' else str.__eq__
        if not is_same(first[part], second[part]):
            return part
    return ''


def _same_outputs(first: str, second: str) -> bool:
    """Code is known by what it computes: each stream's outputs for some made-up videos."""
    ours = np.array(json.loads(first))
    theirs = np.array(json.loads(second))
    if ours.shape != theirs.shape:
        return False
    distances = np.linalg.norm(ours - theirs, axis=1)
    return bool((distances <= _ROUNDING * np.linalg.norm(ours, axis=1)).all())
