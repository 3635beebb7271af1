"""The one protocol by which validation, `evaluate`, `benchmark` and the report score features."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from mmvi2clr.probe.fitting import fit_probe
from mmvi2clr.probe.interval import interval
from mmvi2clr.probe.standardizer import Standardizer, unit_length

STREAMS = ('video', 'image', 'joint')
RECALL_KS = (1, 5, 10, 20, 50)
KNN_K = 20
_QUERIES_AT_ONCE = 256


class Score(float):
    """A percentage, which works as a float.

    Attributes:
        low: Where its 95% interval starts.
        high: Where the interval ends.
        hits: Whether each query succeeded, in the order of their rows.

    Example:
        >>> recall = Score.of(hits=np.arange(40) < 30, sources=np.arange(40))
        >>> print(f'{recall:.0f} ({recall.low:.0f} to {recall.high:.0f})')
        75 (60 to 86)
    """

    low: float
    high: float
    hits: np.ndarray

    @classmethod
    def of(cls, hits: np.ndarray, sources: np.ndarray) -> 'Score':
        """The share of `hits`. In its interval, those of one of `sources` count as fewer."""
        result = cls(100 * hits.mean())
        result.hits = hits
        result.low, result.high = (100 * end for end in interval(hits, sources))
        return result

    @property
    def margin(self) -> float:
        """Half the width of the interval."""
        return (self.high - self.low) / 2


def score(
    features: ArrayLike,
    labels: ArrayLike,
    sources: ArrayLike,
    is_query: ArrayLike,
    *,
    ks: Sequence[int] = RECALL_KS,
    linear: bool = True,
    rescale: bool = True,
) -> dict[str, Score]:
    """Scores features by retrieval, by a vote of neighbours, and by the probe that `fit` makes.

    The queries search the other rows, called the gallery, and the probe is fitted on the gallery.
    If all rows are queries, they search each other, and the probe is fitted in ten folds by
    source. A query never finds a row of its own source.

    Args:
        features: N x D, as an array or a tensor.
        labels: N class numbers.
        sources: N numbers, equal for videos that were cut from one recording.
        is_query: N booleans, of which at least one is true.
        ks: For which k to give R@k: how often the k nearest rows include the query's class.
        linear: Whether to fit the probe, which takes the longest.
        rescale: Whether retrieval standardises the features by the gallery, or only centres them.
            Give False for a joint embedding, where rescaling would undo the streams' shares.

    Returns:
        `R@k` for each of `ks`, `kNN` if one of them is at least 20, and `linear`.
    """
    features = np.asarray(features, np.float32)
    task = _Task(labels, sources, is_query)
    scores = task.retrieval(features, ks, rescale) if ks else {}
    if linear:
        scores['linear'] = task.linear(features, features[:, :0], video_share=1)
    return scores


def score_streams(
    streams: Mapping[str, np.ndarray],
    video_share: float,
    labels: np.ndarray,
    sources: np.ndarray,
    is_query: np.ndarray,
    ks: Sequence[int] = RECALL_KS,
) -> dict[str, dict[str, Score]]:
    """`score` for each of a model's `STREAMS`. As in `fit`, the joint probe takes both encoders."""
    encoders = [name for name in ('video', 'image') if streams[name].size]
    scores = {name: score(streams[name], labels, sources, is_query, ks=ks) for name in encoders}
    if len(encoders) == 2:
        task = _Task(labels, sources, is_query)
        scores['joint'] = task.retrieval(streams['joint'], ks, rescale=False)
        scores['joint']['linear'] = task.linear(streams['video'], streams['image'], video_share)
    return scores


class _Task:
    def __init__(self, labels: ArrayLike, sources: ArrayLike, is_query: ArrayLike) -> None:
        self.labels = np.unique(np.asarray(labels), return_inverse=True)[1]
        self.sources = np.asarray(sources)
        is_query = np.asarray(is_query, bool)
        self.is_cross_validated = is_query.all()
        self.queries = np.flatnonzero(is_query)
        self.gallery = self.queries if self.is_cross_validated else np.flatnonzero(~is_query)

    def retrieval(self, features: np.ndarray, ks: Sequence[int], rescale: bool) -> dict[str, Score]:
        if rescale:
            nothing = features[:, :0]
            rows = Standardizer.fitted(features[self.gallery], nothing, 1)(features, nothing)
        else:
            rows = unit_length(features - features[self.gallery].mean(0))
        found = self._nearest_labels(rows, max(ks))
        truth = self.labels[self.queries]
        hits = {f'R@{k}': (found[:, :k] == truth[:, None]).any(1) for k in ks}
        if max(ks) >= KNN_K:
            votes = [np.bincount(row[row >= 0], minlength=1) for row in found[:, :KNN_K]]
            winners = [each.argmax() if each.any() else -1 for each in votes]  # the lowest in a tie
            hits['kNN'] = winners == truth
        return {name: Score.of(each, self.sources[self.queries]) for name, each in hits.items()}

    def linear(self, video: np.ndarray, image: np.ndarray, video_share: float) -> Score:
        gallery, queries = self.gallery, self.queries
        classes = np.unique(self.labels[gallery])
        chosen = np.zeros(len(queries), int)
        if len(classes) > 1:
            probe, held_out = fit_probe(
                video[gallery],
                image[gallery],
                self.labels[gallery].tolist(),
                self.sources[gallery],
                video_share,
            )
            if self.is_cross_validated:
                chosen = probe.choose(held_out.scores)
            else:
                chosen = probe.choose(probe.scores(video[queries], image[queries]))
        hits = classes[chosen] == self.labels[queries]
        if self.is_cross_validated and len(classes) > 1:
            hits &= held_out.has_training_class
        return Score.of(hits, self.sources[queries])

    def _nearest_labels(self, rows: np.ndarray, count: int) -> np.ndarray:
        """The labels of each query's nearest rows of other sources in turn, and then -1."""
        gallery = rows[self.gallery]
        count = min(count, len(gallery))
        found = []
        for some in np.array_split(self.queries, len(self.queries) // _QUERIES_AT_ONCE + 1):
            distances = -rows[some] @ gallery.T
            distances[self.sources[some, None] == self.sources[self.gallery]] = np.inf
            each = np.arange(len(some))[:, None]
            nearest = distances.argpartition(count - 1)[:, :count]
            nearest = nearest[each, distances[each, nearest].argsort()]
            is_other_source = np.isfinite(distances[each, nearest])
            found.append(np.where(is_other_source, self.labels[self.gallery[nearest]], -1))
        return np.concatenate(found)
