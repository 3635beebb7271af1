"""The twin of `mmvi2clr cluster`."""

from pathlib import Path
from typing import TYPE_CHECKING

from mmvi2clr.apis.inputs import load_or_embed
from mmvi2clr.collection.cluster import (
    Clusters,
    find_clusters,
    write_clusters,
    write_duplicates,
    write_page,
    write_typical,
)
from mmvi2clr.collection.embeddings import Embeddings, is_stored
from mmvi2clr.collection.few_labels import labels_for
from mmvi2clr.datasets.videos import Videos, VideosLike
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import all_or_none, check_writable

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Model


class Sorting(Clusters):
    """What `cluster` found. The levels are 'level_0' (the finest), 'level_1', … and perhaps 'k'.

    Args:
        embeddings: The N rows that were sorted.
        clusters: For each level, the (N,) cluster of each row.
        typical: For each level, the row of each cluster's most typical video.
        duplicates: The near-duplicates, each as the row of a `copy`, that of its `original`, and
            their `similarity`.

    Example:
        >>> sorting = cluster('embeddings.npz', k=20)
        >>> sorting.embeddings.paths[sorting.clusters['k'] == 3]
        >>> sorting.save('sorted')
    """

    def save(self, folder: str | Path, labels: list[str] | None = None) -> None:
        """Writes clusters.csv, typical.csv, duplicates.csv and gallery.html: all, or none.

        Args:
            folder: Where the files go.
            labels: The gallery starts from these. There is one for each row, with '' for none.
        """
        with all_or_none(Path(folder)) as staging:
            write_clusters(self, staging / 'clusters.csv')
            write_typical(self, staging / 'typical.csv')
            write_duplicates(self, staging / 'duplicates.csv')
            write_page(self, staging / 'gallery.html', labels)


def cluster(
    model: 'Model | Embeddings | None',
    videos: VideosLike | None = None,
    *,
    output: str | Path | None = None,
    k: int | None = None,
    labels: VideosLike | None = None,
    duplicate_similarity: float = 0.99,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
) -> Sorting:
    """Sorts videos into FINCH's hierarchy of clusters (Sarfraz et al., CVPR 2019).

    Args:
        model: An encoder, as for `embed`. Embeddings, or their .npz file, stand in for both the
            encoder and the videos.
        videos: The videos to embed and sort.
        output: A folder for the files of `Sorting.save`, and for embeddings.npz.
        k: Also sorts the videos into exactly this many clusters.
        labels: Labelled videos, for the gallery to start from.
        duplicate_similarity: Videos that are at least this alike are near-duplicates.
        num_clips, num_workers, config: As for `embed`.

    Example:
        >>> cluster('hf-hub:facebook/dinov2-small', 'videos', output='sorted', k=20)
        >>> cluster('sorted/embeddings.npz', k=50).clusters['k']
    """
    if not 0 < duplicate_similarity <= 1:
        raise InputError(f'The duplicate similarity is {duplicate_similarity}; give 0 to 1.')
    named = [path for each in (videos, labels) if each for path, _ in Videos.of(each).named_paths()]
    if output is not None:
        for name in ('clusters.csv', 'typical.csv', 'duplicates.csv'):
            check_writable(Path(output, name), named)
    labelled = None if labels is None else Videos.of(labels).read()
    embeddings = load_or_embed(
        model, videos, num_clusters=k, num_clips=num_clips, num_workers=num_workers, config=config
    )
    sorting = Sorting(**vars(find_clusters(embeddings, k, duplicate_similarity)))
    if output is not None:
        with all_or_none(Path(output)) as staging:
            sorting.save(staging, None if labelled is None else labels_for(embeddings, labelled))
            if videos is not None and not is_stored(named[0]):
                embeddings.save(staging / 'embeddings.npz')  # another k then needs no decoding
    return sorting
