"""Old names, until their users have moved."""

# ruff: noqa: F401
from collections.abc import Sequence
from pathlib import Path

from mmvi2clr.collection import few_labels
from mmvi2clr.collection.few_labels import Probe

Lists = str | Path | Sequence[str | Path]


def as_sequence(lists):
    return [lists] if isinstance(lists, str | Path) else list(lists or ())


def labels_for(embeddings, lists):
    labels = [''] * len(embeddings.paths)
    for each in lists:
        found = few_labels.labels_for(embeddings, each)
        labels = [new or old for old, new in zip(labels, found, strict=True)]
    return labels
