"""The Python API of `mmvi2clr cluster`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from mmvi2clr.apis.inputs import open_collection
from mmvi2clr.apis.outputs import Outputs, written_earlier
from mmvi2clr.collection.cluster import (
    SortedVideos,
    find_clusters,
    write_cluster_page,
    write_clusters,
    write_duplicates,
    write_typical,
)
from mmvi2clr.collection.few_labels import labels_for
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.utils.errors import InputError

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Model

_FILES = ('clusters.csv', 'typical.csv', 'duplicates.csv', 'gallery.html')


class Sorting(SortedVideos):
    """What `cluster` found. The levels are 'level_0' (the finest), 'level_1', … and perhaps 'k'.

    Args:
        embeddings: The N rows that were sorted.
        clusters: For each level, the (N,) cluster of each row.
        typical: For each level, the row of each cluster's most typical video.
        duplicates: For each `copy`, its row, that of its `original`, and their `similarity`.
    """

    def save(self, folder: str | Path, labels: list[str] | None = None) -> None:
        """Writes clusters.csv, typical.csv, duplicates.csv and gallery.html: all, or none.

        Args:
            folder: Where the files go.
            labels: The gallery starts from these. There is one for each row, with '' for none.
        """
        stale = written_earlier(folder, 'embeddings.npz')
        with Outputs('cluster', [*(Path(folder, name) for name in _FILES), *stale]) as outputs:
            self._write(outputs, Path(folder), labels)
            for file in stale:
                self.embeddings.save(outputs.draft(file))

    def _write(
        self,
        outputs: Outputs,
        folder: Path,
        labels: list[str] | None,
        listed: VideoList | None = None,
    ) -> None:
        page = folder / 'gallery.html'
        had_previews = page.exists() and b'data:image/webp' in page.read_bytes()
        if had_previews and not any(map(os.path.exists, self.embeddings.paths)):
            raise InputError(
                f'{page} would lose its previews, as there is no {self.embeddings.paths[0]}. Give '
                "the videos' folder with --video-root, or write to another place."
            )
        write_clusters(self, outputs.draft(folder / 'clusters.csv'))
        write_typical(self, outputs.draft(folder / 'typical.csv'))
        write_duplicates(self, outputs.draft(folder / 'duplicates.csv'))
        write_cluster_page(self, outputs.draft(page), labels, listed)


def cluster(
    model: 'Model | Embeddings | None',
    videos: VideosLike | None = None,
    *,
    output: str | Path | None = None,
    k: int | None = None,
    labels: VideosLike | None = None,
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
        num_clips, num_workers, config: As for `embed`.
    """
    videos = None if videos is None else Videos.of(videos)
    labels = None if labels is None else Videos.of(labels)
    labelled = None if labels is None else labels.read()
    rows = open_collection(model, videos, config, num_clips, num_workers)
    rows.require_enough_for(k)
    files = [] if output is None else [Path(output, name) for name in _FILES]
    stored = None if output is None else rows.file_in(output)
    with Outputs('cluster', [*files, stored], inputs=[model, videos, labels]) as outputs:
        embeddings = rows.embeddings()
        sorting = Sorting(**vars(find_clusters(embeddings, k)))
        if output is not None:
            given = None if labelled is None else labels_for(embeddings, labelled)
            sorting._write(outputs, Path(output), given, labelled)
        if stored:
            embeddings.save(outputs.draft(stored))
    return sorting
