"""The Python API of `mmvi2clr suggest`."""

import logging
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from mmvi2clr.apis.outputs import RECEIPTS, Outputs
from mmvi2clr.collection.few_labels import labels_for
from mmvi2clr.collection.suggest import choose_rows
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.features.stored import RowFinder
from mmvi2clr.lists.folders import FILE_NAME
from mmvi2clr.lists.sources import matches_in, numbered
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.lists.writing import extend_list, extensible_table, write_list
from mmvi2clr.report.review import write_suggestions
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

_SECONDS_TO_WAIT = 60


def suggest(
    embeddings: Embeddings | str | Path,
    count: int = 40,
    *,
    output: str | Path | Videos | None = None,
    labels: VideosLike | None = None,
    groups: str | None = None,
    seed: int = 0,
    video_root: str | Path | None = None,
) -> list[str]:
    """Chooses the videos that are most worth labelling next.

    First come the typical videos of the clusters that have no label, as in TypiClust (Hacohen,
    Dekel and Weinshall, ICML 2022), each from a new recording if its cluster has one. When the
    clusters run out, those follow that a linear probe is least sure of.

    Args:
        embeddings: From `embed` or `cluster`, or their .npz file.
        count: How many videos to choose, if so many are left.
        output: A list to add them to; a .csv has cells for the labels. If it exists, all that it
            holds is kept, its labels count, and its videos are not chosen again. A page to label
            them in is written beside it, with the suffix .html.
        labels: What else is labelled already.
        groups: A regular expression for the part of a file name that names its recording.
        seed: That of the clustering.
        video_root: The videos' folder, if they are no longer where the .npz file says.

    Returns:
        The addresses of the videos, the most useful first.
    """
    labels = None if labels is None else Videos.of(labels)
    target = None if output is None else Videos.of(output)
    file = None if target is None else Path(str(target)).expanduser()
    page = None if file is None else file.with_suffix('.html')
    if file and file == page:
        raise InputError(f'{file}: name a .csv or a .txt file. The page is written beside it.')
    if count < 1:
        raise InputError(f'{count} videos cannot be chosen; give 1 or more.')
    with Outputs('suggest', [page]) as outputs:
        listed = _read_if_there(target) if target else None
        others = labels.read() if labels else None
        embeddings = Embeddings.of(embeddings, video_root)
        given = labels_for(embeddings, others)
        lists = [others]
        with suppress(InputError):  # labels that are of no use here are kept all the same
            given = [a or b for a, b in zip(given, labels_for(embeddings, listed), strict=True)]
            lists.insert(0, listed)
        waiting = [row for row in _rows_of(listed, embeddings) if not given[row]]
        is_taken = np.array(given) != ''
        is_taken[waiting] = True
        paths = embeddings.paths.tolist()
        sources = numbered(matches_in(paths, groups) if groups else paths)
        rows = choose_rows(embeddings, count, given, is_taken, sources, seed)
        if len(rows) < count:
            logging.getLogger('mmvi2clr').warning(
                f'{count} were asked for, but only {len(rows)} are neither labelled nor listed.'
            )
        addresses = [segment.address for segment in embeddings.segments]
        if target and page:
            draft = outputs.draft(page)
            write_suggestions(draft, addresses, rows + waiting, given, lists=lists)
            _add_rows(target, rows, embeddings)
    return [addresses[row] for row in rows]


def _add_rows(target: Videos, rows: list[int], embeddings: Embeddings) -> None:
    """Reads the list again, since someone may have saved it while the page was made."""
    file = Path(str(target)).expanduser()
    (file.parent / RECEIPTS).mkdir(exist_ok=True)
    with FileLock(file.parent / RECEIPTS / 'lock', timeout=_SECONDS_TO_WAIT):
        there = set(_rows_of(_read_if_there(target), embeddings))
        entries = [(embeddings.segments[row].address, '') for row in rows if row not in there]
        if file.exists() and file.stat().st_size:
            extend_list(target, entries)
        else:
            write_list(file.resolve(), entries)


def _read_if_there(target: Videos) -> VideoList | None:
    file = Path(str(target)).expanduser()
    if not file.exists() or not file.stat().st_size:
        return None
    if FILE_NAME.fullmatch(file.name):
        raise InputError(f'{file}: is a video or an image. Write the list to another file.')
    try:
        return target.read() if extensible_table(target).sample else None
    except InputError as error:
        raise InputError(f'Cannot add to {file}. Mend it, or write another file. {error}') from None


def _rows_of(listed: VideoList | None, embeddings: Embeddings) -> list[int]:
    if listed is None:
        return []
    finder = RowFinder(embeddings)
    rows = []
    for segment in map(Segment.at, listed.addresses()):
        rows += finder.exactly(segment) or finder.centred_in(segment)
    return list(dict.fromkeys(rows))
