import pytest
import torch
from sklearn.metrics import normalized_mutual_info_score
from torch.nn.functional import normalize

from mmvi2clr.clustering.clusters import LEFT_OUT, Clusters
from mmvi2clr.engine.cluster_log import describe


@pytest.mark.parametrize(('count', 'previous_count'), [(1, 1), (1, 5), (7, 3), (40, 40), (60, 60)])
def test_agreement_is_the_nmi_of_the_videos_clustered_both_times(count, previous_count):
    generator = torch.Generator().manual_seed(0)
    features = normalize(torch.randn(62, 8, generator=generator))
    labels = torch.arange(62) % count
    previous = torch.randperm(62, generator=generator) % previous_count
    labels[60] = previous[61] = LEFT_OUT

    figures = describe(features, Clusters.of(features, labels, 0.2, 1.5), previous)

    expected = normalized_mutual_info_score(previous[:60], labels[:60])
    assert figures['agreement'] == pytest.approx(expected, abs=1e-9)
