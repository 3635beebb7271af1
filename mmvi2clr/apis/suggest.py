"""The twin of `mmvi2clr suggest`."""

from pathlib import Path

import numpy as np

from mmvi2clr.collection.embeddings import Embeddings
from mmvi2clr.collection.few_labels import labels_for
from mmvi2clr.collection.suggest import choose_rows
from mmvi2clr.datasets.list_writing import require_no_labels, write_list
from mmvi2clr.datasets.sources import matches_in, numbered
from mmvi2clr.datasets.videos import Videos, VideosLike
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import check_writable


def suggest(
    embeddings: Embeddings | str | Path,
    count: int = 40,
    *,
    output: str | Path | None = None,
    labels: VideosLike | None = None,
    groups: str | None = None,
    seed: int = 0,
) -> list[str]:
    """Chooses the videos that are most worth labelling next.

    First come the typical videos of the clusters that have no label, as in TypiClust (Hacohen,
    Dekel and Weinshall, ICML 2022), each from a new recording if its cluster has one. When the
    clusters run out, those follow that a linear probe is least sure of.

    Args:
        embeddings: From `embed` or `cluster`, or their .npz file.
        count: How many videos to choose.
        output: A list to write them in. A .csv has cells for the labels.
        labels: What is labelled already.
        groups: A regular expression for the part of a file name that names its recording.
        seed: That of the clustering.

    Returns:
        The addresses of the videos, the most useful first.

    Example:
        >>> suggest('sorted/embeddings.npz', 2, labels={'videos/a.mp4': 'run'})
        ['/data/videos/k.mp4', '/data/videos/c.mp4']
    """
    if output is not None:
        inputs = [] if labels is None else [path for path, _ in Videos.of(labels).named_paths()]
        check_writable(output, inputs)
        require_no_labels(Path(output))
    embeddings = Embeddings.of(embeddings)
    given = labels_for(embeddings, None if labels is None else Videos.of(labels).read())
    is_taken = np.array(given) != ''
    if not 1 <= count <= (~is_taken).sum():
        raise InputError(f'{(~is_taken).sum()} videos have no label, so {count} cannot be chosen.')
    paths = embeddings.paths.tolist()
    sources = numbered(matches_in(paths, groups) if groups else paths)
    rows = choose_rows(embeddings, count, given, is_taken, sources, seed)
    chosen = [embeddings.segments[row].address for row in rows]
    if output is not None:
        write_list(Path(output), ((address, '') for address in chosen))
    return chosen
