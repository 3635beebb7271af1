"""How the model wires its encoders, terms and bank together, with one-layer encoders."""

import pytest
import torch
from mmengine.registry import MODELS
from torch import nn
from torch.nn.functional import normalize

from mmvi2clr.clustering.clusters import LEFT_OUT, Clustering, Clusters
from mmvi2clr.models import LossTerm, Vi2CLR
from mmvi2clr.models.heads import PrincipalHead
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.vectors import concat_weighted

LABELS = torch.tensor([0, 0, 1, 1, LEFT_OUT])
COMPONENTS = dict(
    fusion=dict(type='JointHead'),
    pooling=dict(type='MeanPooling'),
    losses=dict(witness=dict(type='WitnessTerm')),
    positives=dict(type='ClusterMates'),
    negatives=dict(type='OtherClusters'),
    bank=dict(type='Bank'),
    data_preprocessor=dict(type='ClipPreprocessor'),
)


@MODELS.register_module()
class OneLayer(nn.Sequential):
    def __init__(self, dims, width):
        super().__init__({2: nn.Conv2d, 3: nn.Conv3d}[dims](3, width, 1))


@MODELS.register_module()
class WitnessTerm(LossTerm):
    def forward(self, step):
        self.step = step
        return torch.tensor(3.0)


def model_of(**options):
    torch.manual_seed(0)
    model = Vi2CLR(
        dict(type='OneLayer', dims=3, width=6, _scope_='mmengine'),
        dict(type='OneLayer', dims=2, width=7, _scope_='mmengine'),
        dict(type='ProjectionHead', hidden_channels=16, out_channels=4),
        **COMPONENTS | options,
    )
    model.bank = bank = model.new_bank(5)
    for rows in bank.rows.values():
        rows.copy_(normalize(torch.randn_like(rows)))
    clusters = Clusters.of(bank.rows['joint'], LABELS, 0.2, 1.5)
    model.clustering = Clustering(clusters, LABELS[None], bank.rows, 0.2, 1.5)
    return model


def batch_of(index, clips_per_video=1):
    clips = torch.randn(len(index) * clips_per_video, 3, 2, 4, 4)
    index = torch.tensor(index)
    return dict(clips=clips, frames=clips[:, :, 1], index=index, readable=index != 2)


def test_a_step_moves_the_rows_towards_each_videos_mean_by_the_configs_momentum():
    model = model_of(bank=dict(type='Bank', momentum=0.8))
    old = {name: rows.clone() for name, rows in model.bank.rows.items()}
    model(**batch_of([3, 0], clips_per_video=2), mode='loss')
    for name, rows in model.bank.rows.items():
        means = model.losses['witness'].step.outputs[name].view(2, 2, -1).mean(1)
        old[name][[3, 0]] = normalize(0.8 * old[name][[3, 0]] + 0.2 * means)
        torch.testing.assert_close(rows, old[name])


def test_terms_are_weighted_and_logged_by_name_and_see_which_clips_count():
    terms = dict(
        witness=dict(type='WitnessTerm', weight=2.5), other=dict(type='WitnessTerm'), dropped=None
    )
    model = model_of(losses=terms, positives=dict(type='ClusterMates', count=2))
    losses = model(**batch_of([0, 2, 4], clips_per_video=2), mode='loss')
    assert losses == {'loss_witness': 7.5, 'loss_other': 3}
    step = model.losses['witness'].step
    assert (step.videos.tolist(), step.clips_per_video) == ([0, 0, 2, 2, 4, 4], 2)
    assert step.valid.tolist() == [True] * 2 + [False] * 4
    assert step.positives[:4].tolist() == [[0, 1, 1]] * 2 + [[2, 3, 3]] * 2


def test_the_preprocessors_image_features_and_flags_reach_the_step():
    model, given = model_of(), torch.randn(2, 7)
    flags = torch.tensor([False, True])
    model(**batch_of([0, 3]), image_features=given, scene_free=flags, mode='loss')
    step = model.losses['witness'].step
    assert step.outputs['image_features'] is given and step.scene_free is flags


def test_the_samplers_take_their_counts_from_the_config():
    model = model_of(
        positives=dict(type='ClusterMates', count=3, own=False),
        negatives=dict(type='OtherClusters', count=2),
    )
    model(**batch_of([0, 3]), mode='loss')
    step = model.losses['witness'].step
    assert step.positives.tolist() == [[1] * 3, [2] * 3] and len(step.negatives) == 2


@pytest.mark.parametrize('fusion', ['JointHead', 'ConcatFusion'])
def test_the_joint_features_are_of_unit_length_and_as_wide_as_stated(fusion):
    model = model_of(fusion=dict(type=fusion)).eval()
    outputs = model(**batch_of([0, 1, 3], clips_per_video=2))
    assert outputs['joint_features'].shape == (3, model.widths['joint'])
    torch.testing.assert_close(outputs['joint_features'].norm(dim=1), torch.ones(3))


def test_joint_similarity_is_the_streams_weighted_by_their_shares():
    video, image = torch.randn(4, 5), 9 * torch.randn(4, 3)
    joint, video, image = concat_weighted(video, image, 0.3), normalize(video), normalize(image)
    torch.testing.assert_close(joint @ joint.T, 0.3 * video @ video.T + 0.7 * image @ image.T)


def test_a_frozen_image_encoder_neither_learns_nor_leaves_evaluation():
    model = model_of(freeze_image_backbone=True).train()
    assert model.backbone.training and not model.image_backbone.training
    assert not any(each.requires_grad for each in model.image_backbone.parameters())


def test_the_frozen_head_keeps_the_main_directions_of_standardised_features(monkeypatch):
    monkeypatch.setattr('mmvi2clr.models.heads._ROWS_AT_ONCE', 7)
    torch.manual_seed(0)
    hidden = torch.randn(50, 2)
    varying = hidden @ torch.randn(2, 5) * torch.tensor([1, 10, 100, 0.1, 1]) + 7
    features, head = torch.cat([varying, torch.ones(50, 1)], 1), PrincipalHead(6, 2)
    head.fit(features)
    standard = (varying - varying.mean(0)) / varying.std(0, correction=0)
    torch.testing.assert_close(head.standardize(features)[:, :5], standard)
    rows, expected = head(features), normalize(standard)
    torch.testing.assert_close(rows @ rows.T, expected @ expected.T, atol=1e-4, rtol=0)


def test_the_heads_keep_the_tensors_that_checkpoints_hold():
    model = model_of(
        fusion=dict(type='ConcatFusion'),
        data_preprocessor=dict(type='ClipPreprocessor', swap_prob=1),
    )
    names = [name for name, _ in model.named_parameters() if name.startswith(('video_', 'fusion'))]
    layers = ['0.weight', '1.weight', '1.bias', '3.weight', '3.bias']
    assert names == [f'video_head.layers.{name}' for name in layers]
    assert model.data_preprocessor.swap_prob == 1


def test_stills_need_a_frozen_encoder():
    with pytest.raises(InputError, match='stills needs'):
        model_of(stills={'count': 1})


@pytest.mark.parametrize(
    'losses,message',
    [
        (dict(video=None), 'model.losses is empty'),
        (dict(video=dict(type='ClipFlip')), 'model.losses.video: ClipFlip is no LossTerm'),
        (dict(mine=dict(type='MILNCE', stream='audio')), "no stream 'audio'. It has video, image"),
    ],
)
def test_an_objective_that_cannot_train_is_refused(losses, message):
    with pytest.raises(InputError, match=message):
        model_of(losses=losses)
