"""Pages for labelling videos in a given order: those of `suggest`, and a classifier's guesses."""

from collections.abc import Sequence
from pathlib import Path

from mmvi2clr.report.listing import MAX_LISTED, Lists, listed_videos, locate, split_root
from mmvi2clr.report.page import write_page
from mmvi2clr.report.previews import shown_videos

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
    _write(output, addresses, list(map(int, rows)), labels, lists, {})


def write_predictions(
    output: Path,
    addresses: Sequence[str],
    predicted: Sequence[str],
    confidences: Sequence[float],
    labels: Sequence[str] | None = None,
    *,
    lists: Lists = (),
    labelled_at: float | None = None,
    suspected: Sequence[int] = (),
    unlike: Sequence[int] = (),
    command: str = '',
) -> None:
    """A page with the rows of `suspected` label errors, those `unlike` the labelled videos, and
    then the predictions, the least sure first. `command` writes a page of further videos."""
    unlike_rows = set(map(int, unlike))
    unlabelled = [row for row in range(len(addresses)) if not (labels and labels[row])]
    unlabelled.sort(key=lambda row: (row not in unlike_rows, confidences[row]))
    columns: dict[str, list] = {
        'predicted': [
            '' if row in unlike_rows else str(name) for row, name in enumerate(predicted)
        ],
        'confidences': [round(float(each), 3) for each in confidences],
    }
    _write(output, addresses, [*map(int, suspected), *unlabelled], labels, lists, columns, command)


def _write(
    output: Path,
    addresses: Sequence[str],
    queue: list[int],
    labels: Sequence[str] | None,
    lists: Lists,
    columns: dict[str, list],
    command: str = '',
) -> None:
    queue = queue[:MAX_LISTED]
    rows = list(range(len(addresses)))
    if len(rows) > MAX_LISTED:
        rows = sorted({*queue, *(row for row in rows if labels and labels[row])})
    place_of = {row: place for place, row in enumerate(rows)}
    places = [place_of[row] for row in queue]

    root, names = split_root([addresses[row] for row in rows])
    listed = listed_videos(root, names, labels and [labels[row] for row in rows], lists)
    listed |= {title: [column[row] for row in rows] for title, column in columns.items()}
    videos = shown_videos(root, names, places[:_MOST_PREVIEWS])
    gallery = dict(total=len(addresses), listed=listed, queue=places, videos=videos, levels=[])
    data = {'gallery': gallery, 'root': locate(root, names[0], output), 'command': command}
    write_page('gallery.html', output, Path(root).name or 'Videos', data, {})
