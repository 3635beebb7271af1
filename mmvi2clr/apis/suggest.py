"""The twin of `mmvi2clr suggest`."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.few_labels import RowFinder, labelled_at, labels_for
from mmvi2clr.collection.suggest import choose_rows
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.lists.folders import FILE_NAME
from mmvi2clr.lists.sources import matches_in, numbered
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.lists.writing import extend_list, write_list
from mmvi2clr.report.review import write_suggestions
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment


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
        count: How many videos to choose.
        output: A list to add them to; a .csv has cells for the labels. If it exists, all that it
            holds is kept, its labels count, and its videos are not chosen again. A page to label
            them in is written beside it, with the suffix .html.
        labels: What else is labelled already.
        groups: A regular expression for the part of a file name that names its recording.
        seed: That of the clustering.
        video_root: The videos' folder, if they are no longer where the .npz file says.

    Returns:
        The addresses of the videos, the most useful first.

    Example:
        >>> suggest('sorted/embeddings.npz', 2, labels={'videos/a.mp4': 'run'})
        ['/data/videos/k.mp4', '/data/videos/c.mp4']
    """
    labels = None if labels is None else Videos.of(labels)
    target = None if output is None else Videos.of(output)
    file = None if target is None else Path(str(target)).expanduser()
    page = None if file is None else file.with_suffix('.html')
    if file and file == page:
        raise InputError(f'{file}: name a .csv or a .txt file. The page is written beside it.')
    if file and file.is_symlink():
        file = file.resolve()
    with Outputs([page]) as outputs:
        listed = _read_if_there(target) if target else None
        embeddings = Embeddings.of(embeddings, video_root)
        given = labels_for(embeddings, labels.read() if labels else None)
        with suppress(InputError):  # labels that are of no use here are kept all the same
            given = [a or b for a, b in zip(given, labels_for(embeddings, listed), strict=True)]
        unlabelled = given.count('')
        if not 1 <= count <= unlabelled:
            raise InputError(f'{unlabelled} videos have no label, so {count} cannot be chosen.')

        waiting = [row for row in _rows_of(listed, embeddings) if not given[row]]
        is_taken = np.array(given) != ''
        is_taken[waiting] = True
        paths = embeddings.paths.tolist()
        sources = numbered(matches_in(paths, groups) if groups else paths)
        rows = choose_rows(embeddings, count, given, is_taken, sources, seed)
        addresses = [segment.address for segment in embeddings.segments]

        if target and file and page:
            entries = [(addresses[row], '') for row in rows]
            if listed:
                extend_list(target, file, entries)
            else:
                write_list(file, entries)
            saved = max(labelled_at(labels) or 0, labelled_at(target) or 0) or None
            write_suggestions(
                outputs.draft(page), addresses, rows + waiting, given, labelled_at=saved
            )
    return [addresses[row] for row in rows]


def _read_if_there(target: Videos) -> VideoList | None:
    file = Path(str(target)).expanduser()
    if not file.exists() or not file.stat().st_size:
        return None
    if FILE_NAME.fullmatch(file.name):
        raise InputError(f'{file}: is a video or an image. Write the list to another file.')
    try:
        return target.read()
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
