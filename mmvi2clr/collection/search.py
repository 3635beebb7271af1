"""The videos, or the moments in recordings, most like a clip or a still image."""

import logging
import os
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from mmvi2clr.features.embeddings import ENCODERS, Embeddings
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.features.record import what_differs
from mmvi2clr.footage.copies import moments_with
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import IMAGE_EXTENSIONS, extension
from mmvi2clr.video.durations import duration_of
from mmvi2clr.video.images import is_animated
from mmvi2clr.video.segments import Segment

_REPEATABLE = 0.1  # relative error of embedding one video twice, with any device and decoder
_NEARLY_AS_ALIKE = 0.9
_HOPS_IN_A_WINDOW = 4
_MOST_QUERY_WINDOWS = 16
_CHECKED_FOR_COPIES = 10


class Hit(NamedTuple):
    """A video or a moment that `search` found.

    Args:
        path: Its file.
        similarity: From -1 to 1. A moment that has the query's own frames gets exactly 1.
        start: The second at which the moment starts. For a whole video it is 0.
        end: The second at which it ends. For a whole video it is infinite.
    """

    path: str
    similarity: float
    start: float
    end: float

    @property
    def segment(self) -> Segment:
        return Segment(self.path, self.start, self.end)


def find_hits(
    encoder: Encoder,
    collection: Embeddings,
    query: Segment,
    embedded_query: Embeddings,
    top: int,
) -> list[Hit]:
    """The `top` videos or moments of `collection` that are most like the query, best first."""
    is_still = extension(query.path) in IMAGE_EXTENSIONS and not is_animated(query.path)
    windows = [] if is_still else _query_windows(query, collection)
    if windows:
        embedded_windows, _ = encoder.embed_addresses(windows, query.address)
        embedded_query = Embeddings.joined([embedded_query, embedded_windows])
    queries = embedded_query.unit_features(collection, is_still)
    similarity = (collection.unit_features(still=is_still) @ queries.T).max(axis=1)
    ranked = _ranked_hits(collection.segments, similarity, query)
    hits = list(islice(ranked, max(top, _CHECKED_FOR_COPIES)))
    if not is_still:
        hits = _copies_first(hits, query)
    return hits[:top]


def check_origin(stored: Embeddings, encoder: Encoder) -> None:
    """Another network's features would give confident nonsense.

    Features that carry no record of what made them are checked by embedding one video again.
    """
    remedy = 'Give the checkpoint and the --clips that made them, or embed the videos again.'
    if any(getattr(stored, each).shape[1] != encoder.description.widths[each] for each in ENCODERS):
        raise InputError(f'The stored features are those of another network. {remedy}')
    if stored.made_by:
        if part := what_differs(stored.made_by, encoder.description.made_by):
            raise InputError(
                f'This model gives other features than those stored: they differ in their {part}. '
                f'{remedy}'
            )
        return
    address = stored.segments[0].address
    try:
        again, _ = encoder.embed_addresses([address], address)
    except InputError as error:
        logging.getLogger('mmvi2clr').warning(
            f'Cannot check that this checkpoint made the stored features: {error}'
        )
        return
    for stream in ENCODERS:
        now = getattr(again, stream)[0]
        before = getattr(stored, stream)[0]
        if np.linalg.norm(now - before) > _REPEATABLE * np.linalg.norm(now):
            raise InputError(f'{address} now gets other features than those stored. {remedy}')


def _query_windows(query: Segment, collection: Embeddings) -> list[str]:
    """Windows of the query, close enough together that one lines up with any stored window."""
    lengths = (collection.ends - collection.starts)[np.isfinite(collection.ends)]
    if not len(lengths):
        return []
    window = float(np.median(lengths))
    duration = duration_of(query.path)
    spare = min(query.end, duration) - query.start - window
    if spare <= 0:
        return []
    hop = max(window / _HOPS_IN_A_WINDOW, spare / _MOST_QUERY_WINDOWS)
    return [part.address for part in query.windows(duration, window, hop)]


def _ranked_hits(segments: list[Segment], similarity: np.ndarray, query: Segment) -> Iterator[Hit]:
    """A hit grows over the windows that meet it and are nearly as alike. None overlaps another."""
    in_time = sorted(range(len(segments)), key=lambda row: segments[row])
    place_of = np.argsort(in_time)
    taken = [_resolved(query)]

    def is_free(row: int) -> bool:
        segment = _resolved(segments[row])
        return not any(segment.overlaps(other) for other in taken)

    for best in np.argsort(-similarity, kind='stable').tolist():
        if not is_free(best):
            continue
        path, start, end = segments[best]
        earlier = reversed(in_time[: place_of[best]])
        later = in_time[place_of[best] + 1 :]
        for rows in (earlier, later):
            for row in rows:
                other = segments[row]
                meets = other.path == path and other.start <= end and start <= other.end
                is_alike = similarity[row] >= _NEARLY_AS_ALIKE * similarity[best]
                if not (meets and is_alike and is_free(row)):
                    break
                start = min(start, other.start)
                end = max(end, other.end)
        hit = Hit(path, float(similarity[best]), start, end)
        taken.append(_resolved(hit.segment))
        yield hit


def _copies_first(hits: list[Hit], query: Segment) -> list[Hit]:
    """A moment that has the query's own frames gets their times, and a similarity of 1."""
    places = [hit.segment for hit in hits[:_CHECKED_FOR_COPIES] if not hit.segment.is_whole]
    if not places:
        return hits
    copies: list[Segment] = []
    for copy in moments_with(query, places):
        is_query = _resolved(copy).overlaps(_resolved(query))
        if not is_query and not any(copy.overlaps(other) for other in copies):
            copies.append(copy)
    others = [hit for hit in hits if not any(hit.segment.overlaps(copy) for copy in copies)]
    return [Hit(copy.path, 1.0, copy.start, copy.end) for copy in copies] + others


def _resolved(segment: Segment) -> Segment:
    return segment._replace(path=os.path.realpath(segment.path))
