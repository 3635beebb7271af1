"""Stored embeddings in an encoder's place."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment


@dataclass(frozen=True)
class StoredRows:
    """Has an `Encoder`'s methods, and looks up the rows that it would compute."""

    embeddings: Embeddings
    num_clips: int = 4

    def with_one_still(self) -> 'StoredRows':
        return self

    def checkpoint(self) -> None:
        """There is no network to keep."""

    def embed(self, videos: VideoList) -> Embeddings:
        """The rows of these videos, or of any windows inside them."""
        finder = RowFinder(self.embeddings)
        rows = []
        skipped = {}
        for address in videos.addresses():
            found = finder.inside(Segment.at(address))
            rows += found
            if not found:
                reason = self.embeddings.skipped.get(address, 'it has no features; embed it too')
                skipped[address] = reason
        if not rows:
            address, reason = next(iter(skipped.items()))
            raise InputError(f'{videos.origin}: no video can be labelled. {address}: {reason}')
        return replace(self.embeddings.subset(list(dict.fromkeys(rows))), skipped=skipped)

    def covering(self, addresses: Sequence[str], origin: str) -> Embeddings:
        return self.embeddings

    def windows_of(self, recordings: Videos) -> tuple[Embeddings, float, float]:
        """The windows are those that were stored."""
        hop = hop_of(self.embeddings)
        window = round(float(np.median(self.embeddings.ends - self.embeddings.starts)), 6)
        return self.embeddings, window, hop


FeatureSource = Encoder | StoredRows
"""What the door makes of a `model`."""


def hop_of(embeddings: Embeddings) -> float:
    """The usual seconds from one stored window to the next."""
    if not np.isfinite(embeddings.ends).all():
        raise InputError('Events need windows. Embed the recordings with --window SECONDS.')
    order = np.lexsort((embeddings.starts, embeddings.paths))
    paths = embeddings.paths[order]
    steps = np.diff(embeddings.starts[order])[paths[1:] == paths[:-1]]
    return round(float(np.median(steps if steps.size else embeddings.ends - embeddings.starts)), 6)


class RowFinder:
    """Finds a segment's rows in some embeddings, by its real path, in logarithmic time."""

    def __init__(self, embeddings: Embeddings) -> None:
        self._embeddings = embeddings
        self._real = cache(os.path.realpath)
        self._exact = defaultdict(list)
        in_file = defaultdict(list)
        middles = (embeddings.starts + embeddings.ends) / 2
        for row in np.argsort(middles, kind='stable').tolist():
            path, start, end = embeddings.segments[row]
            self._exact[self._real(path), start, end].append(row)
            in_file[self._real(path)].append(row)
        self._in_file = {path: (np.array(rows), middles[rows]) for path, rows in in_file.items()}

    def exactly(self, segment: Segment) -> list[int]:
        return self._exact.get((self._real(segment.path), segment.start, segment.end), [])

    def centred_in(self, segment: Segment) -> list[int]:
        """The rows whose middle lies inside the segment."""
        if self._real(segment.path) not in self._in_file:
            return []
        rows, middles = self._in_file[self._real(segment.path)]
        first = np.searchsorted(middles, segment.start, 'right')
        return rows[first : np.searchsorted(middles, segment.end, 'left')].tolist()

    def inside(self, segment: Segment) -> list[int]:
        """The rows that lie wholly inside the segment, or are it."""
        starts, ends = self._embeddings.starts, self._embeddings.ends
        rows = {*self.centred_in(segment), *self.exactly(segment)}
        return sorted(r for r in rows if segment.start <= starts[r] and ends[r] <= segment.end)
