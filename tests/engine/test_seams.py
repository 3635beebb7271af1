"""An experiment is one registered class and a config line, outside the package."""

import pytest
import torch
from mmengine.registry import MODELS
from torch import nn

from mmvi2clr.clustering.clusters import Clustering, Clusters
from mmvi2clr.models import Bank, ClusterMates, LossTerm
from tests.runs import load, micro_config, train


@MODELS.register_module(force=True)
class ProbeTerm(LossTerm):
    streams = ('video_unit',)

    def setup(self, widths):
        self.probe, self.steps = nn.Linear(widths['video_unit'], 1), []

    def forward(self, step):
        self.steps.append(step)
        return self.probe(step.outputs['video_unit']).square().mean()


@MODELS.register_module(force=True)
class NextVideo:
    def __call__(self, videos, clustering):
        return (videos[:, None] + 1) % 13


@MODELS.register_module(force=True)
class FirstTwo:
    def __call__(self, videos, clustering):
        return torch.arange(2), videos[:, None] != torch.arange(2)


@MODELS.register_module(force=True)
class OnesBank(Bank):
    def embeddings(self, model, step):
        return {name: torch.ones_like(step.outputs[name]) for name in self.rows}


@MODELS.register_module(force=True)
class Stripe(nn.Module):
    def forward(self, clips):
        return clips.index_fill(4, torch.tensor(0), 0)


def test_a_users_term_pairs_bank_and_augmentation_take_part(videos, tmp_path):
    model = dict(
        losses=dict(video=None, image=None, cross=None, probe=dict(type='ProbeTerm', weight=3)),
        positives=dict(_delete_=True, type='NextVideo'),
        negatives=dict(_delete_=True, type='FirstTwo'),
        bank=dict(type='OnesBank', momentum=0),
        data_preprocessor=dict(augmentations=[dict(type='Stripe')], swap_prob=0),
    )
    runner = train(micro_config(videos, tmp_path, {'model': model}))
    logged = {name for name in runner.message_hub.log_scalars if 'loss_' in name}
    assert logged == {'train/loss_center', 'train/loss_probe'}
    step = runner.model.losses['probe'].steps[-1]
    assert step.positives[:, 0].equal((step.videos + 1) % 13) and step.negatives.tolist() == [0, 1]
    assert step.rows['video_unit'][step.videos].unique().numel() == 1
    assert step.clips[:, 0, :, :, 0].std() < 1e-4 < step.clips[:, 0, :, :, 1].std()
    first, last = (load(tmp_path / f'epoch_{n}.pth')['state_dict'] for n in (1, 3))
    assert not first['losses.probe.probe.weight'].equal(last['losses.probe.probe.weight'])


@pytest.mark.parametrize('sources', [None, torch.tensor([0, 0, 0, 1, 2, 2])])
def test_mates_across_sources_leave_the_source_and_stay_in_the_cluster(sources):
    partitions = torch.tensor([[0, 0, 1, 1, 2, 2], [0, 0, 0, 0, 1, 1]])
    rows = {'joint': torch.eye(6)}
    finest = Clusters.of(rows['joint'], partitions[0], 0.2, None)
    clustering = Clustering(finest, partitions, rows, 0.2, None, sources)
    torch.manual_seed(0)
    mates = ClusterMates(12, False, level=1, across_sources=True)(torch.arange(6), clustering)
    others = [{2, 3}, {2, 3}, {0, 1}, {0, 1}] if sources is None else [{3}, {3}, {3}, {0, 1, 2}]
    assert [set(row) for row in mates.tolist()] == [*others, {4}, {5}]
