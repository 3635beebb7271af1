import numpy as np
import pytest
import torch
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import StandardScaler

from mmvi2clr.evaluation.metric import EncoderRetrieval
from mmvi2clr.evaluation.probes import group_scores, link_purity, split_scores


def blobs(count, seed):
    labels = np.random.default_rng(seed).integers(12, size=count)
    centers = np.random.default_rng(0).normal(size=(12, 16))
    features = 3 + 0.5 * centers[labels] + np.random.default_rng(seed).normal(size=(count, 16))
    return features * np.arange(1, 17), labels


def sklearn_recall(gallery, gallery_labels, queries, labels, k):
    found = NearestNeighbors(n_neighbors=k, metric='cosine').fit(gallery).kneighbors(queries)[1]
    return pytest.approx(100 * (gallery_labels[found] == labels[:, None]).any(1).mean())


def test_retrieval_and_knn_agree_with_scikit_learn():
    (train, train_labels), (val, val_labels) = blobs(400, 1), blobs(1100, 2)
    scores = split_scores(*map(torch.from_numpy, (train, train_labels, val, val_labels)))
    train, val = train - train.mean(0), val - val.mean(0)
    for k in (1, 5, 10, 20, 50):
        assert scores[f'R@{k}'] == sklearn_recall(train, train_labels, val, val_labels, k)
    knn = KNeighborsClassifier(20, metric='cosine').fit(train, train_labels)
    assert scores['kNN'] == pytest.approx(100 * knn.score(val, val_labels))
    assert scores['linear'] > scores['R@1'] > 100 / 12


@pytest.mark.parametrize('queries', [60, 200])
def test_the_validation_metric_agrees_with_scikit_learn(queries):
    features, labels = blobs(200, 1)
    rows = torch.arange(200)
    columns = [torch.from_numpy(labels), rows < queries, *[torch.from_numpy(features)] * 2]
    metrics = EncoderRetrieval(topk=[1, 5]).compute_metrics(columns)
    gallery = slice(queries % 200, None)
    features = StandardScaler().fit(features[gallery]).transform(features)
    asked = features[:queries] if queries < 200 else None  # scikit-learn then leaves each one out
    for k in (1, 5):
        expected = sklearn_recall(features[gallery], labels[gallery], asked, labels[:queries], k)
        assert metrics[f'video_R@{k}'] == expected


def test_group_scores_give_nothing_for_knowing_the_source():
    torch.manual_seed(0)
    groups = torch.arange(100).repeat_interleave(4)
    labels = groups // 20
    source_only = torch.randn(100, 64)[groups] + 0.01 * torch.randn(400, 64)
    assert max(group_scores(source_only, labels, groups).values()) < 35
    assert (
        min(group_scores(source_only + 3 * torch.randn(5, 64)[labels], labels, groups).values())
        > 95
    )


def test_link_purity_is_the_mean_over_videos_of_their_links_to_other_sources():
    clusters, labels, groups = torch.randint(6, (3, 60), generator=torch.Generator().manual_seed(0))
    links = (clusters[:, None] == clusters) & (groups[:, None] != groups)
    shares = [(labels[row] == own).float().mean() for row, own in zip(links, labels, strict=True)]
    assert link_purity(clusters, labels, groups) == pytest.approx(100 * np.nanmean(shares))
    assert link_purity(groups, labels, groups) is None
