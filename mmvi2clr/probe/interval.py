"""How far a score on some videos may lie from that on others.

The clips of one source tend to be right or wrong together, so they count as fewer rows.
"""

import numpy as np

NORMAL_95 = 1.96


def interval(hits: np.ndarray, sources: np.ndarray, inflation: float = 1) -> tuple[float, float]:
    """Wilson's 95% interval of the share of `hits`, from 0 to 1.

    Unlike resampling, it holds for few rows and near 0 and 1.

    Args:
        hits: N booleans.
        sources: N numbers or names, equal for the rows of one recording.
        inflation: By how much the variance is multiplied, for hits that share training rows.

    Example:
        >>> low, high = interval(np.arange(40) < 30, sources=np.arange(40))
        >>> print(f'{low:.0%} to {high:.0%}')
        60% to 86%
    """
    share = float(hits.mean())
    sizes = np.unique(sources, return_counts=True)[1]
    count = sizes.sum() ** 2 / np.square(sizes).sum()  # if each source is all right or all wrong
    if (error := standard_error(hits, sources)) > 1e-9:
        count = np.clip(share * (1 - share) / error**2, count, len(hits))
    extra = NORMAL_95**2 * inflation / count
    middle = (share + extra / 2) / (1 + extra)
    margin = np.sqrt(extra * share * (1 - share) + extra**2 / 4) / (1 + extra)
    return max(0.0, float(middle - margin)), min(1.0, float(middle + margin))


def standard_error(values: np.ndarray, sources: np.ndarray) -> float:
    """Of the mean of N values, such as one model's hits minus another's, clustered by source."""
    numbers = np.unique(sources, return_inverse=True)[1]
    return float(np.linalg.norm(np.bincount(numbers, values - values.mean())) / len(values))
