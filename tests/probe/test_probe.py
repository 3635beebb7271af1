"""The probe's cuts, confidences, interval and doubts, on features whose truth is known."""

import numpy as np
import pytest

from mmvi2clr.probe.fitting import fit_probe
from mmvi2clr.probe.label_errors import suspected_errors
from mmvi2clr.probe.quality import Quality
from mmvi2clr.probe.thresholds import Target
from mmvi2clr.utils.errors import InputError


def drawn(seed, count=1200, kinds=6, noise=2.2, width=200):
    rng = np.random.default_rng(seed)
    truth = np.arange(count) % kinds
    features = rng.normal(size=(kinds, width))[truth] + noise * rng.normal(size=(count, width))
    return features.astype('f4'), truth


def fitted(features, labels, rows, sources=None):
    sources = rows if sources is None else sources[rows]
    return fit_probe(features[rows], features[rows, :0], labels[rows].astype(str), sources, 1.0)


def chosen(probe, features):
    numbers = probe.choose(probe.scores(features, features[:, :0]))
    return np.array(probe.classes)[numbers]


def rare(seed, events, nones, **options):
    features, truth = drawn(seed, **options)
    labels = np.where(truth == 0, 'event', 'none')
    rows = np.r_[np.flatnonzero(truth == 0)[:events], np.flatnonzero(truth)[:nones]]
    return features, labels, rows, np.setdiff1d(np.arange(len(truth)), rows)


def recall_and_false_alarms(probe, features, labels, rest):
    alarms = chosen(probe, features[rest]) == 'event'
    return alarms[labels[rest] == 'event'].mean(), alarms[labels[rest] == 'none'].mean()


@pytest.mark.parametrize('seed', range(3))
@pytest.mark.parametrize('nones', [6, 40, 200])
def test_more_labels_of_nothing_lose_no_events_and_doubt_none(seed, nones):
    features, labels, rows, rest = rare(seed, 4, nones)
    probe, held_out = fitted(features, labels, rows)
    recall, false_alarms = recall_and_false_alarms(probe, features, labels, rest)
    assert recall > 0.8 and false_alarms < 0.15
    assert not len(suspected_errors(probe, held_out))


@pytest.mark.parametrize('asked', [dict(recall=0.97), dict(recall=0.5), dict(false_alarms=0.02)])
def test_an_asked_recall_or_rate_holds_on_new_videos(asked):
    found = []
    for seed in range(4):
        features, labels, rows, rest = rare(seed, 50, 200, noise=5)
        probe, held_out = fitted(features, labels, rows)
        moved = Target(**asked).applied(probe, held_out)
        found.append(recall_and_false_alarms(moved, features, labels, rest))
    recall, false_alarms = np.mean(found, 0)
    if 'recall' in asked:
        assert asked['recall'] - 0.04 < recall < asked['recall'] + 0.12
    else:
        assert 0.002 < false_alarms < 0.03


def test_a_cut_that_the_labels_cannot_show_is_refused():
    probe, held_out = fitted(*rare(0, 4, 40)[:3])
    for asked, cause in [
        (dict(recall=0.95), 'needs 19 labels of event'),
        (dict(false_alarms=0.01), 'needs 99 labels other than event'),
        (dict(recall=0.5, event='cat'), 'no such class'),
        (dict(recall=0.5, false_alarms=0.1), 'Give one'),
        (dict(recall=90), 'between 0 and 1'),
    ]:
        with pytest.raises(InputError, match=cause):
            Target(**asked).applied(probe, held_out)


@pytest.mark.parametrize('noise', [3, 5, 8])
def test_confidences_are_as_high_as_the_accuracy(noise):
    gaps = []
    for seed in range(4):
        features, truth = drawn(seed, noise=noise)
        probe, _ = fitted(features, truth, np.arange(180))
        scores = probe.scores(features[180:], features[180:, :0])
        gaps.append(scores.max(1).mean() - (scores.argmax(1) == truth[180:]).mean())
    assert abs(np.mean(gaps)) < 0.05


def test_the_interval_holds_the_accuracy_on_new_sources_though_clips_of_one_are_alike():
    held = 0
    for seed in range(20):
        features, truth = drawn(seed, 400, kinds=4, noise=5)
        features, truth = features.repeat(2, 0), truth.repeat(2)  # two equal clips of each source
        probe, held_out = fitted(features, truth, np.arange(48), np.arange(800) // 2)
        quality = Quality.of(probe, held_out)
        accuracy = (chosen(probe, features[48:]) == truth[48:].astype(str)).mean()
        held += quality.low <= accuracy <= quality.high
        assert quality.high - quality.low < 0.55 and quality.baseline == 0.25
    assert held >= 18


def test_doubts_name_wrong_labels_and_the_confusions_count_them():
    features, truth = drawn(2, 180)
    given = truth.copy()
    given[:18] = (truth[:18] + 1) % 6
    probe, held_out = fitted(features, given, np.arange(180))
    doubted = suspected_errors(probe, held_out)
    assert (doubted < 18).sum() >= 9 and (doubted < 18).mean() > 0.9
    quality = Quality.of(probe, held_out)
    assert {(int(a) - int(b)) % 6 for a, b, _ in quality.confusions[:6]} == {1}
    assert quality.classes['0'].recall == pytest.approx(0.9, abs=0.07) and not quality.too_few


@pytest.mark.parametrize('sources', [[0, 0, 0, 0], [0, 1, 0, 1], [0, 1, 2, 3]])
def test_a_handful_of_labels_gives_a_classifier_and_says_it_cannot_tell(sources):
    features, truth = drawn(3, 100, kinds=2, noise=1)
    probe, held_out = fitted(features, truth, np.arange(4), np.array(sources))
    assert (chosen(probe, features) == truth.astype(str)).all()
    assert str(Quality.of(probe, held_out)).startswith('Too few labels to tell')
