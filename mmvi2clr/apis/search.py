"""The videos, or the moments in recordings, most like a clip or a still image."""

import logging
import math
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmvi2clr.apis.embed import Model, embed, embed_all, fixed_clips, loaded
from mmvi2clr.apis.pretrained import Pretrained
from mmvi2clr.collection.copies import find_copies
from mmvi2clr.collection.embeddings import ENCODERS, Embeddings
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import IMAGE_EXTENSIONS, extension
from mmvi2clr.video.durations import duration_of
from mmvi2clr.video.images import is_animated
from mmvi2clr.video.segments import Segment

_REPEATABLE = 0.1  # relative error of embedding one video twice, with any device and decoder
_NEARLY_AS_ALIKE = 0.9
_PHASES, _MOST_PARTS = 4, 16
_CHECKED_FOR_COPIES = 10


class _Pair(NamedTuple):
    path: str
    similarity: float


class Hit(_Pair):
    """It unpacks as `path, similarity`. A moment also has a `start` and an `end`, in seconds."""

    start: float = 0.0
    end: float = math.inf

    @classmethod
    def of(cls, segment: Segment, similarity: float) -> 'Hit':
        hit = cls(segment.path, similarity)
        hit.start, hit.end = segment.start, segment.end
        return hit

    @property
    def segment(self) -> Segment:
        return Segment(self.path, self.start, self.end)

    def _asdict(self) -> dict[str, Any]:
        times = {'start': self.start, 'end': None if math.isinf(self.end) else self.end}
        return super()._asdict() | ({} if self.segment.is_whole else times)


def search(
    checkpoint: Model,
    source: str | Path | Embeddings,
    query: str | Path,
    *,
    top: int = 10,
    num_clips: int = 4,
    config: str | Path | None = None,
    **options: Any,
) -> list[Hit]:
    """The `top` videos or moments of `source` most like `query`, best first, without the query.

    A still image is compared by the image encoder, a video by both. Other arguments are `embed`'s.
    """
    if top < 1:
        raise InputError(f'top is {top}; give 1 or more.')
    pretrained, asked = loaded(checkpoint, config), Segment.at(str(query))
    spec = fixed_clips(pretrained, num_clips)
    wanted = [
        embed_all(pretrained, spec, [asked.address], asked.address)[0]
    ]  # it may be unreadable
    if isinstance(source, Embeddings):
        _check_origin(source, pretrained, spec)
    else:
        source = embed(pretrained, source, num_clips=num_clips, **options)
    still = extension(asked.path) in IMAGE_EXTENSIONS and not is_animated(asked.path)
    if not still and (parts := _parts_like_windows(asked, source)):
        wanted.append(embed_all(pretrained, spec, parts, asked.address, 0)[0])
    queries = Embeddings.joined(wanted).unit_rows(source, still)
    similarity = (source.unit_rows(still=still) @ queries.T).amax(1).numpy()
    hits = list(islice(_hits(source.segments, similarity, asked), max(top, _CHECKED_FOR_COPIES)))
    return (hits if still else _copies_first(hits, asked))[:top]


def _copies_first(hits: list[Hit], query: Segment) -> list[Hit]:
    """A moment that has the query's own frames gets their times, and a similarity of 1."""
    places = [hit.segment for hit in hits[:_CHECKED_FOR_COPIES] if not hit.segment.is_whole]
    copies: list[Hit] = []
    for copy in find_copies(query, places) if places else ():
        is_query = _real(copy).overlaps(_real(query))
        if not (is_query or any(copy.overlaps(each.segment) for each in copies)):
            copies.append(Hit.of(copy, 1.0))
    return copies + [
        hit for hit in hits if not any(hit.segment.overlaps(c.segment) for c in copies)
    ]


def _real(segment: Segment) -> Segment:
    return segment._replace(path=os.path.realpath(segment.path))


def _parts_like_windows(query: Segment, source: Embeddings) -> list[str]:
    """Windows of the query, close enough together that one lines up with any stored window."""
    lengths = (source.ends - source.starts)[np.isfinite(source.ends)]
    if not len(lengths):
        return []
    window, duration = float(np.median(lengths)), duration_of(query.path)
    spare = min(query.end, duration) - query.start - window
    hop = max(window / _PHASES, spare / _MOST_PARTS)
    return [part.address for part in query.windows(duration, window, hop)] if spare > 0 else []


def _hits(segments: list[Segment], similarity: np.ndarray, query: Segment) -> Iterator[Hit]:
    """A hit grows over the windows that meet it and are nearly as alike. None overlaps another."""
    in_time = sorted(range(len(segments)), key=segments.__getitem__)
    places, taken = np.argsort(in_time), [_real(query)]

    def is_free(row: int) -> bool:
        return not any(map(_real(segments[row]).overlaps, taken))

    for best in filter(is_free, np.argsort(-similarity, kind='stable').tolist()):
        path, start, end = segments[best]
        for rows in (in_time[: places[best]][::-1], in_time[places[best] + 1 :]):
            for row in rows:
                other = segments[row]
                meets = other.path == path and other.start <= end and start <= other.end
                if not (
                    meets
                    and similarity[row] >= _NEARLY_AS_ALIKE * similarity[best]
                    and is_free(row)
                ):
                    break
                start, end = min(start, other.start), max(end, other.end)
        taken.append(_real(moment := Segment(path, start, end)))
        yield Hit.of(moment, float(similarity[best]))


def _check_origin(stored: Embeddings, pretrained: Pretrained, spec: ClipSpec) -> None:
    """Another network's features would give confident nonsense, so one video is embedded again."""
    remedy = 'Give the checkpoint and the --clips that made them, or embed the videos again.'
    if any(getattr(stored, e).shape[1] != pretrained.model.widths[e] for e in ENCODERS):
        raise InputError(f'The stored features are those of another network. {remedy}')
    address, encoder = stored.segments[0].address, 'video' if stored.video.size else 'image'
    try:
        again = getattr(embed_all(pretrained, spec, [address], address)[0], encoder)[0]
    except InputError as error:
        logging.getLogger('mmvi2clr').warning(
            f'Cannot check that this checkpoint made the stored features: {error}'
        )
        return
    if np.linalg.norm(again - getattr(stored, encoder)[0]) > _REPEATABLE * np.linalg.norm(again):
        raise InputError(f'{address} now gets other features than those stored. {remedy}')
