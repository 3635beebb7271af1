"""The Python API of `mmvi2clr search`."""

from pathlib import Path
from typing import TYPE_CHECKING

from mmvi2clr.apis.inputs import open_collection, open_encoder
from mmvi2clr.collection.search import Hit, check_origin, find_hits
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.lists.videos import VideosLike
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Model


def search(
    model: 'Model',
    videos: VideosLike | Embeddings,
    query: str | Path,
    *,
    top: int = 10,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
) -> list[Hit]:
    """Finds the videos, or the moments in recordings, that are most like a clip or a still image.

    Args:
        model: An encoder, as for `embed`.
        videos: Where to search: videos, or their embeddings by this encoder, or a .npz of those.
        query: A video, `FILE#t=START,END` or an image. The image encoder alone compares an image.
        top: How many hits are wanted.
        num_clips, num_workers, config: As for `embed`.

    Returns:
        The hits, best first. None overlaps the query, or another hit.
    """
    if top < 1:
        raise InputError(f'top is {top}; give 1 or more.')
    encoder = open_encoder(model, config, num_clips, num_workers)
    segment = Segment.at(str(query))
    # The query comes first, so that an unreadable one is refused before the long work.
    embedded, _ = encoder.embed_addresses([str(query)], str(query))
    collection = open_collection(encoder, videos).embeddings()
    check_origin(collection, encoder)
    return find_hits(encoder, collection, segment, embedded, top)
