"""Pages for labelling videos in a given order: those of `suggest`, and a classifier's guesses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmvi2clr.report.listing import MAX_LISTED, listed_videos, locate, split_root
from mmvi2clr.report.page import write_page
from mmvi2clr.report.previews import shown_videos

_MOST_PREVIEWS = 100


def write_suggestions(
    output: Path,
    addresses: Sequence[str],
    rows: Sequence[int],
    labels: Sequence[str] | None = None,
    *,
    labelled_at: float | None = None,
) -> None:
    """A page that asks for the labels of `rows` of `addresses`, in that order."""
    _write(output, addresses, list(map(int, rows)), labels, labelled_at, {})


def write_predictions(
    output: Path,
    addresses: Sequence[str],
    predicted: Sequence[str],
    confidences: Sequence[float],
    labels: Sequence[str] | None = None,
    *,
    labelled_at: float | None = None,
) -> None:
    """A page to confirm or correct them in, the least sure first.

    Ahead of those come the videos whose given label differs from the prediction.
    """
    given = [''] * len(addresses) if labels is None else labels
    by_confidence = sorted(range(len(addresses)), key=lambda row: confidences[row])
    doubted = [row for row in reversed(by_confidence) if given[row] not in ('', predicted[row])]
    unlabelled = [row for row in by_confidence if not given[row]]
    columns: dict[str, list] = {
        'predicted': list(map(str, predicted)),
        'confidences': [round(float(each), 3) for each in confidences],
    }
    _write(output, addresses, doubted + unlabelled, labels, labelled_at, columns)


def _write(
    output: Path,
    addresses: Sequence[str],
    queue: list[int],
    labels: Sequence[str] | None,
    labelled_at: float | None,
    columns: dict[str, list],
) -> None:
    given = [''] * len(addresses) if labels is None else labels
    queue = queue[:MAX_LISTED]
    rows = list(range(len(addresses)))
    if len(rows) > MAX_LISTED:
        rows = sorted({*queue, *(row for row in rows if given[row])})
    place_of = {row: place for place, row in enumerate(rows)}
    places = [place_of[row] for row in queue]

    root, names = split_root([addresses[row] for row in rows])
    listed = listed_videos(root, names, [given[row] for row in rows], labelled_at)
    for title, column in columns.items():
        listed[title] = [column[row] for row in rows]
    gallery: dict[str, Any] = {
        'total': len(addresses),
        'listed': listed,
        'queue': places,
        'videos': shown_videos(root, names, places[:_MOST_PREVIEWS]),
        'levels': [],
        'mapped': False,
        'duplicates': [],
        'focus': [],
    }
    data = {'gallery': gallery, 'root': locate(root, names[0], output)}
    write_page('gallery.html', output, Path(root).name or 'Videos', data, {})
