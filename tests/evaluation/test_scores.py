import numpy as np
import pytest
import torch
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from mmvi2clr.benchmark.scores import link_purity
from mmvi2clr.evaluation import Score, score
from mmvi2clr.evaluation.metric import EncoderRetrieval
from mmvi2clr.evaluation.scores import score_streams
from mmvi2clr.probe.fitting import fit_probe
from mmvi2clr.probe.standardizer import Standardizer


def blobs(count, seed):
    labels = np.random.default_rng(seed).integers(12, size=count)
    centers = np.random.default_rng(0).normal(size=(12, 16))
    features = 3 + 0.5 * centers[labels] + np.random.default_rng(seed).normal(size=(count, 16))
    return features * np.arange(1, 17), labels


def standardized(features, among):
    return Standardizer.fitted(among, among[:, :0], 1)(features, features[:, :0])


def sklearn_recall(gallery, gallery_labels, queries, labels, k):
    found = NearestNeighbors(n_neighbors=k, metric='cosine').fit(gallery).kneighbors(queries)[1]
    return pytest.approx(100 * (gallery_labels[found] == labels[:, None]).any(1).mean())


def test_retrieval_and_knn_agree_with_scikit_learn():
    (train, train_labels), (val, val_labels) = blobs(400, 1), blobs(1100, 2)
    labels, rows = torch.from_numpy(np.concatenate([train_labels, val_labels])), torch.arange(1500)
    scores = score(np.vstack([train, val]), labels, rows, rows >= 400)
    train, val = standardized(train, train), standardized(val, train)
    for k in (1, 5, 10, 20, 50):
        assert scores[f'R@{k}'] == sklearn_recall(train, train_labels, val, val_labels, k)
    knn = KNeighborsClassifier(20, metric='cosine').fit(train, train_labels)
    assert scores['kNN'] == pytest.approx(100 * knn.score(val, val_labels))
    assert scores['linear'] > scores['R@1'] > 100 / 12


@pytest.mark.parametrize('queries', [60, 200])
def test_the_validation_metric_agrees_with_scikit_learn(queries):
    features, labels = blobs(200, 1)
    rows = torch.arange(200)
    columns = dict.fromkeys(('video', 'image', 'joint'), torch.from_numpy(features))
    columns |= {'label': torch.from_numpy(labels), 'source': rows, 'is_query': rows < queries}
    metrics = EncoderRetrieval(topk=[1, 5]).compute_metrics(columns)
    gallery = slice(queries % 200, None)
    centred = features - features[gallery].mean(0)
    for stream, rows in (('video', standardized(features, features[gallery])), ('joint', centred)):
        asked = rows[:queries] if queries < 200 else None  # scikit-learn then leaves each one out
        for k in (1, 5):
            expected = sklearn_recall(rows[gallery], labels[gallery], asked, labels[:queries], k)
            assert metrics[f'{stream}_R@{k}'] == expected


def test_the_joint_linear_score_is_that_of_the_probe_that_fit_makes():
    (video, labels), rows = blobs(300, 1), np.arange(300)
    image = np.random.default_rng(3).normal(size=(300, 8)) + labels[:, None] / 4
    streams = {'video': video, 'image': image, 'joint': video}
    found = score_streams(streams, 0.3, labels, rows, rows >= 200)['joint']['linear']
    probe, _ = fit_probe(video[:200], image[:200], list(map(str, labels[:200])), rows[:200], 0.3)
    said = np.array(probe.classes, int)[probe.choose(probe.scores(video[200:], image[200:]))]
    assert 20 < found < 100 and (found.hits == (said == labels[200:])).all()


def test_group_scores_give_nothing_for_knowing_the_source():
    torch.manual_seed(0)
    groups = torch.arange(100).repeat_interleave(4)
    labels = groups // 20
    source_only = torch.randn(100, 64)[groups] + 0.01 * torch.randn(400, 64)
    rows = (labels, groups, torch.ones(400, dtype=torch.bool))
    blind = score(source_only, *rows)
    seeing = score(source_only + 3 * torch.randn(5, 64)[labels], *rows)
    for name in ('R@1', 'linear'):
        assert blind[name] < 35 and seeing[name] > 95


def test_an_interval_counts_sources_and_not_their_clips():
    hits = np.arange(400) // 4 % 2 == 0
    for sources, count in ((np.arange(400), 400), (np.arange(400) // 4, 100)):
        recall = Score.of(hits, sources)
        assert recall == 50 and recall.margin == pytest.approx(98 / count**0.5, rel=0.1)
    alone = Score.of(hits, np.zeros(400))
    assert alone.low < 10 and alone.high > 90


def test_link_purity_is_the_mean_over_videos_of_their_links_to_other_sources():
    clusters, labels, groups = torch.randint(6, (3, 60), generator=torch.Generator().manual_seed(0))
    links = (clusters[:, None] == clusters) & (groups[:, None] != groups)
    shares = [(labels[row] == own).float().mean() for row, own in zip(links, labels, strict=True)]
    assert link_purity(clusters, labels, groups) == pytest.approx(100 * np.nanmean(shares))
    assert link_purity(groups, labels, groups) is None
