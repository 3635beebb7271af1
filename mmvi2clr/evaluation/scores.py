"""The one protocol by which validation, `evaluate`, `benchmark` and the report score features."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mmvi2clr.evaluation.retrieval import nearest, standardize

STREAMS = ('video', 'image', 'joint')
RECALL_KS = (1, 5, 10, 20, 50)
KNN_K = 20
_FOLDS = 5
_RESAMPLES = 2000


class Score(float):
    """A percentage, which works as a float.

    Attributes:
        low: Where its 95% interval starts.
        high: Where the interval ends.
        hits: Whether each query succeeded, in the order of their rows.

    Example:
        >>> recall = Score.of(hits=np.array([True, False]), sources=np.array([0, 1]))
        >>> float(recall), recall.low, recall.high
        (50.0, 0.0, 100.0)
    """

    low: float
    high: float
    hits: np.ndarray

    @classmethod
    def of(cls, hits: np.ndarray, sources: np.ndarray) -> 'Score':
        """The share of `hits`, with an interval from resampling their `sources`."""
        result = cls(100 * hits.mean())
        result.hits = hits
        numbers = np.unique(sources, return_inverse=True)[1]
        if numbers.max() == 0:  # one source says nothing about others
            result.low, result.high = 0.0, 100.0
        else:
            means = resampled_means(np.bincount(numbers, 100.0 * hits), np.bincount(numbers))
            result.low, result.high = np.percentile(means, [2.5, 97.5]).tolist()
        return result

    @property
    def margin(self) -> float:
        """Half the width of the interval."""
        return (self.high - self.low) / 2


def score(
    features: Tensor | np.ndarray,
    labels: Tensor | np.ndarray,
    sources: Tensor | np.ndarray,
    is_query: Tensor | np.ndarray,
    *,
    ks: Sequence[int] = RECALL_KS,
    linear: bool = True,
    rescale: bool = True,
) -> dict[str, Score]:
    """Scores features by retrieval, by a vote of neighbours, and by a linear probe.

    The queries search the other rows, called the gallery, and the probe is fitted on the gallery.
    If all rows are queries, they search each other, and the probe is fitted in five folds by
    source. A query never finds a row of its own source.

    Args:
        features: N x D.
        labels: N class numbers.
        sources: N numbers, equal for videos that were cut from one recording.
        is_query: N booleans, of which at least one is true.
        ks: For which k to give R@k: how often the k nearest rows include the query's class.
        linear: Whether to fit the probe, which takes the longest.
        rescale: Whether retrieval standardises the features by the gallery, or only centres them.
            Give False for a joint embedding, where rescaling would undo the streams' shares.

    Returns:
        `R@k` for each of `ks`, `kNN` if one of them is at least 20, and `linear`.

    Example:
        >>> scores = score(features, labels, sources, is_query, ks=[1])
        >>> print(f"{scores['R@1']:.0f} ± {scores['R@1'].margin:.0f}")
    """
    features, labels, sources, is_query = map(
        torch.as_tensor, (features, labels, sources, is_query)
    )
    hits = _retrieval_hits(features, labels, sources, is_query, ks, rescale) if ks else {}
    if linear:
        hits['linear'] = _probe_hits(
            features.numpy(), labels.numpy(), sources.numpy(), is_query.numpy()
        )
    return {name: Score.of(hit, sources[is_query].numpy()) for name, hit in hits.items()}


def _retrieval_hits(
    features: Tensor,
    labels: Tensor,
    sources: Tensor,
    is_query: Tensor,
    ks: Sequence[int],
    rescale: bool,
) -> dict[str, np.ndarray]:
    in_gallery = is_query if is_query.all() else ~is_query
    if rescale:
        features = standardize(features, features[in_gallery])
    else:
        features = features - features[in_gallery].mean(0)
    groups = (sources[is_query], sources[in_gallery])
    neighbors = nearest(features[is_query], features[in_gallery], max(ks), groups)
    is_found = neighbors >= 0

    classes, class_numbers = labels[in_gallery].unique(return_inverse=True)
    found = class_numbers[neighbors]
    truth = labels[is_query]
    is_right = (classes[found] == truth[:, None]) & is_found
    hits = {f'R@{k}': is_right[:, :k].any(1) for k in ks}
    if max(ks) >= KNN_K:
        votes = torch.zeros(len(truth), len(classes))
        votes.scatter_add_(1, found[:, :KNN_K], is_found[:, :KNN_K].float())
        hits['kNN'] = classes[votes.argmax(1)] == truth  # the lowest class wins a tie
    return {name: hit.numpy() for name, hit in hits.items()}


def _probe_hits(
    features: np.ndarray, labels: np.ndarray, sources: np.ndarray, is_query: np.ndarray
) -> np.ndarray:
    # scikit-learn takes a second to import, and most users of this package fit no probe.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GroupKFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    is_right = np.zeros(len(labels), bool)
    num_sources = len(np.unique(sources))
    if not is_query.all():
        folds = [(~is_query, is_query)]
    elif num_sources > 1:
        folds = list(GroupKFold(min(_FOLDS, num_sources)).split(features, groups=sources))
    else:
        return is_right
    for fitted, asked in folds:
        if len(set(labels[fitted])) == 1:
            guesses = labels[fitted][0]
        else:
            probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))
            with warnings.catch_warnings():
                warnings.simplefilter('ignore', ConvergenceWarning)
                guesses = probe.fit(features[fitted], labels[fitted]).predict(features[asked])
        is_right[asked] = guesses == labels[asked]
    return is_right[is_query]


def resampled_means(sums: np.ndarray, counts: np.ndarray, seed: int = 0) -> np.ndarray:
    """The mean in each of 2,000 resamples, from each source's sum and count.

    A source's clips succeed or fail together, so whole sources are drawn, with replacement.
    """
    random = np.random.default_rng(seed)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    return np.array([sums[drawn].sum(0) / counts[drawn].sum() for drawn in draws])
