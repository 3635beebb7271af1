"""Pages for labelling videos in a given order: those of `suggest`, and a classifier's guesses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmvi2clr.report.listing import MAX_LISTED, Lists, page_data
from mmvi2clr.report.page import write_page

_MOST_PREVIEWS = 100


def write_suggestions(
    output: Path,
    addresses: Sequence[str],
    rows: Sequence[int],
    labels: Sequence[str] | None = None,
    *,
    lists: Lists = (),
) -> None:
    """A page that asks for the labels of `rows` of `addresses`, in that order."""
    _write(output, addresses, rows, labels, lists)


def write_predictions(
    output: Path,
    addresses: Sequence[str],
    predicted: Sequence[str],
    confidences: Sequence[float],
    labels: Sequence[str] | None = None,
    *,
    lists: Lists = (),
    suspected: Sequence[int] = (),
    unlike: Sequence[int] = (),
    command: str = '',
) -> None:
    """A page with the rows of `suspected` label errors, those `unlike` the labelled videos, and
    then the predictions, the least sure first. `command` writes a page of further videos."""
    unlike_rows = set(unlike)
    unlabelled = [row for row in range(len(addresses)) if not (labels and labels[row])]
    unlabelled.sort(key=lambda row: (row not in unlike_rows, confidences[row]))
    names = ['' if row in unlike_rows else str(name) for row, name in enumerate(predicted)]
    columns = dict(predicted=names, confidences=[round(float(each), 3) for each in confidences])
    _write(output, addresses, [*suspected, *unlabelled], labels, lists, command, **columns)


def _write(
    output: Path,
    addresses: Sequence[str],
    queue: Sequence[int],
    labels: Sequence[str] | None,
    lists: Lists,
    command: str = '',
    **columns: Any,
) -> None:
    queue = queue[:MAX_LISTED]
    needed = [*queue, *(row for row, label in enumerate(labels or ()) if label)]
    data, place_of = page_data(output, addresses, labels, lists, queue[:_MOST_PREVIEWS], needed)
    data['gallery']['queue'] = [place_of[row] for row in queue]
    for title, column in columns.items():
        data['gallery']['listed'][title] = [column[row] for row in place_of]
    write_page('gallery.html', output, {**data, 'command': command}, {})
