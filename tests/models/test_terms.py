"""Each loss term, and the bank, against their definitions, on a step that is laid out by hand."""

from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cross_entropy, normalize, pad

from mmvi2clr.clustering.clusters import LEFT_OUT, Clustering, Clusters
from mmvi2clr.models.bank import Bank
from mmvi2clr.models.losses import MILNCE, CenterNCE, DistillTerm, MateTerm, SiblingTerm, Step
from mmvi2clr.models.pairs import ClusterMates, OtherClusters
from mmvi2clr.utils.errors import InputError

STREAMS = ('video', 'image', 'joint', 'video_unit', 'video_features')
# Videos 0 to 2 are the only ones with mates outside their finest cluster. 7 is unreadable.
LEVELS = torch.tensor([[0, 1, 1, 2, 2, 3, 3, LEFT_OUT], [0, 0, 0, 1, 1, 2, 2, LEFT_OUT]])


def units(*shape):
    return normalize(torch.randn(*shape, 5), dim=-1)


def clustering_of(rows, levels=LEVELS):
    return Clustering(Clusters.of(rows['joint'], levels[0], 0.2, 1.5), levels, rows, 0.2, 1.5)


@pytest.fixture
def step():
    torch.manual_seed(0)
    rows, outputs = ({name: units(count) for name in STREAMS} for count in (8, 4))
    videos, clustering = torch.tensor([1, 3, 5, 7]), clustering_of(rows)
    pairs = ClusterMates()(videos, clustering), *OtherClusters()(videos, clustering)
    return Step(None, outputs, videos, videos != 7, None, rows, clustering, *pairs)


def picks(query, positive, negatives, temperature=0.2):
    """The loss of finding the positive among the negatives."""
    logits = torch.cat([positive[None], negatives]) @ query / temperature
    return cross_entropy(logits, torch.tensor(0))


def assert_is_mean(loss, expected):
    torch.testing.assert_close(loss, torch.stack(list(expected)).mean())


def outside(video, level=0):
    return [other for other in range(7) if LEVELS[level, other] != LEVELS[level, video]]


@pytest.mark.parametrize('target', [None, 'image'])
def test_mil_draws_a_clip_to_its_own_row_and_its_mates(step, target):
    rows, clips = step.rows[target or 'video'], step.outputs['video']
    expected = (
        picks(clips[place], rows[positive], rows[outside(video)])
        for place, video in enumerate([1, 3, 5])
        for positive in (video, video + 1)
    )
    assert_is_mean(MILNCE('video', target)(step), expected)


@pytest.mark.parametrize('stream,level', [('joint', None), ('video', 1)])
def test_center_picks_the_clusters_centre_in_its_stream_and_level(step, stream, level):
    clusters = Clusters.of(step.rows[stream], LEVELS[level or 0], 0.2, 1.5)
    logits = step.outputs[stream] @ clusters.centers.T / clusters.concentration
    expected = cross_entropy(logits[:3], clusters.labels[[1, 3, 5]])
    torch.testing.assert_close(CenterNCE(stream, level)(step), expected)


def test_center_samples_the_centres_only_while_each_video_is_one(step, monkeypatch):
    alone = torch.tensor([[0, 1, 2, 3, 4, 5, 6, LEFT_OUT]])
    steps = step, replace(step, clustering=clustering_of(step.rows, alone))
    exact = [CenterNCE()(each) for each in steps]
    monkeypatch.setattr('mmvi2clr.models.losses.center._WARM_UP_CENTERS', 2)
    assert CenterNCE()(steps[0]) == exact[0]
    assert CenterNCE()(steps[1]) != exact[1]


def test_mate_counts_only_videos_with_a_mate_outside_their_finest_cluster(step):
    rows = step.rows['video_unit']
    expected = picks(step.outputs['video_unit'][0], rows[0], rows[outside(1, level=1)])
    torch.testing.assert_close(MateTerm()(step), expected)


def test_agreed_mates_are_near_in_both_streams():
    torch.manual_seed(0)
    # Video 1 is near video 0 in both streams, 2 and 3 in one each, and 4 is of its own source.
    near, far = [1.0, 0.0], [0.0, 1.0]
    rows = {
        'video_unit': torch.tensor([near, near, near, far, near]),
        'image': torch.tensor([near, near, far, near, near]),
        'joint': units(5),
    }
    clustering = clustering_of(rows, torch.tensor([[0, 1, 2, 3, 0], [0, 0, 0, 0, 0]]))

    def shares(agreed):
        mates = MateTerm(count=500, agreed=agreed).mates(torch.tensor([0]), clustering)
        return (mates[0].bincount(minlength=5) / 500).tolist()

    assert shares(False) == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3, 0], abs=0.07)
    assert shares(True) == pytest.approx([0, 1, 0, 0, 0], abs=0.03)


def test_distillation_picks_the_own_image_row_even_among_its_mates(step):
    term = DistillTerm()
    term.setup({'video_features': 5, 'image': 5})
    (weight,) = term.parameters()
    features, rows = step.outputs['video_features'], step.rows['image']
    standard = (features - features.mean(0)) / (features.var(0, correction=0) + 1e-5).sqrt()
    guesses = normalize(standard @ weight.T)
    expected = (
        picks(guesses[place], rows[video], rows[[n for n in range(7) if n != video]])
        for place, video in enumerate([1, 3, 5])
    )
    assert_is_mean(term(step), expected)


def test_siblings_are_the_clips_of_one_video(step):
    videos = torch.tensor([1, 1, 3, 3])
    step = replace(step, videos=videos, valid=videos > 0, clips_per_video=2)
    clips = step.outputs['video']
    expected = (picks(clips[n], clips[n ^ 1], clips[videos != videos[n]]) for n in range(4))
    assert_is_mean(SiblingTerm()(step), expected)


@pytest.mark.parametrize(
    'term',
    [MILNCE('video'), MILNCE('image', 'video'), CenterNCE(), MateTerm(), SiblingTerm()],
    ids=['video', 'cross', 'center', 'mate', 'sibling'],
)
def test_no_term_falls_when_all_embeddings_drift_away_from_a_stale_bank(term):
    """At Kinetics' size a row is thousands of steps old, so the network can leave it behind."""
    torch.manual_seed(0)
    everyone = torch.arange(256)
    levels = torch.stack([everyone // 2, everyone // 8])
    old = torch.randn(32, 64)[levels[1]] + torch.randn(128, 64)[levels[0]] + torch.randn(256, 64)
    rows = dict.fromkeys(STREAMS, pad(normalize(old), (0, 1)))
    clustering = clustering_of(rows, levels)
    videos = everyone[::8].repeat_interleave(2)
    pairs = ClusterMates()(videos, clustering), *OtherClusters()(videos, clustering)
    clips = normalize(old[videos] + 2 * torch.randn(64, 64))

    def loss_after(drift):
        outputs = dict.fromkeys(STREAMS, normalize(pad(clips, (0, 1), value=drift)))
        torch.manual_seed(1)
        return term(Step(None, outputs, videos, videos >= 0, None, rows, clustering, *pairs, 2))

    assert loss_after(0.0) < loss_after(0.5) < loss_after(2.0)


def test_a_clip_needs_some_positive():
    with pytest.raises(InputError, match='no positive'):
        ClusterMates(count=0, own=False)


@pytest.mark.parametrize('momentum', [0.0, 0.25, 0.9])
def test_a_bank_row_keeps_the_momentums_share_of_itself(momentum):
    torch.manual_seed(0)
    bank, old, new = Bank(), units(4), units(3)
    bank.allocate(4, {'video': 5}, torch.device('cpu'))
    bank.write(torch.arange(4), {'video': old}, torch.ones(4, dtype=torch.bool), 0)
    new[1] = 0
    bank.write(torch.arange(3), {'video': new}, torch.tensor([True, True, False]), momentum)
    moved = normalize(momentum * old[:1] + (1 - momentum) * new[:1])
    torch.testing.assert_close(bank.rows['video'], torch.cat([moved, old[1:]]))
    assert bank.usable.tolist() == [True, True, False, True]


def test_a_saved_bank_fits_only_with_every_stream_at_its_width():
    bank = Bank()
    bank.allocate(4, {'video': 5, 'image': 3}, torch.device('cpu'))
    state = bank.state_dict()
    assert bank.fits(state) and not bank.fits({**state, 'image': state['video']})
    assert not bank.fits({'video': state['video']})
