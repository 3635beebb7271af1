"""Slow, obvious float64 versions, and features that are hard to get right."""

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

METRICS = ['cosine', 'euclidean']
KINDS = ['noise', 'flat', 'collapsed', 'last_bit', 'clumps', 'copies', 'scales', 'hub']


def make_features(kind, count, width=24, seed=0):
    generator = torch.Generator().manual_seed(seed)
    noise = torch.randn(count, width, generator=generator)
    centres = torch.randn(3, width, generator=generator)
    which = torch.randint(3, (count,), generator=generator)
    if kind == 'flat':
        return noise[:, :3]
    if kind == 'collapsed':
        return torch.cat([noise[:3], centres[0] + 1e-4 * noise[3:]])
    if kind == 'last_bit':
        return centres[which] * (1 + 2e-7 * noise)
    if kind == 'clumps':
        return centres[which] + noise * torch.tensor([1e-3, 1e-4, 1e-5])[which, None]
    if kind == 'copies':
        return torch.where(which[:, None] == 0, noise, centres[which])
    if kind == 'scales':
        return noise * 10 ** (4 * noise[:, :1])
    if kind == 'hub':
        return torch.cat([centres[:1], centres[0] + 0.1 * torch.nn.functional.normalize(noise[1:])])
    return noise


def distances(features, metric):
    """N x N, infinite on the diagonal."""
    points = np.asarray(features, np.float64)
    if metric == 'euclidean':
        matrix = cdist(points, points)
    else:
        lengths = np.linalg.norm(points, axis=1)
        points = points / np.where(lengths > 0, lengths, 1)[:, None]
        matrix = cdist(points, points, 'sqeuclidean') / 2
        matrix[lengths == 0] = matrix[:, lengths == 0] = 1
    np.fill_diagonal(matrix, np.inf)
    return matrix


def neighbors(features, metric):
    return distances(features, metric).argmin(1).tolist()


def means(features, labels):
    points = np.asarray(features, np.float64)
    return np.stack([points[labels == label].mean(0) for label in range(labels.max() + 1)])


def finch(features, metric):
    levels, labels, cut = [], np.arange(len(features)), None
    while True:
        matrix = distances(means(features, labels), metric)
        nearest = matrix.argmin(1)
        points_at = nearest[:, None] == np.arange(len(nearest))
        linked = points_at | points_at.T | (nearest[:, None] == nearest)
        np.fill_diagonal(linked, False)
        lengths = matrix * (1 + (points_at & points_at.T))
        cut = lengths[linked].max() if cut is None else cut
        count, merged = connected_components(linked & (lengths <= cut), directed=False)
        if levels and count in (1, len(nearest)):
            return levels
        labels = merged[labels]
        levels.append(labels.tolist())


def merge_to_k(features, labels, k, metric):
    labels = np.array(labels)
    while labels.max() >= k:
        matrix = distances(means(features, labels), metric)
        low, high = np.unravel_index(matrix.argmin(), matrix.shape)
        labels[labels == high] = low
        labels[labels > high] -= 1
    return labels.tolist()
