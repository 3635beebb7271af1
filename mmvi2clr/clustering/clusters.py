"""One clustering as training uses it: who is where, the centres and their concentration."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import normalize

from mmvi2clr.clustering.hierarchy import level_of

LEFT_OUT = -1
_ROWS_AT_ONCE = 4096  # so that no copy of a whole bank is made


@dataclass(frozen=True)
class Clusters:
    """An assignment of N videos to K clusters, laid out so that drawing from it costs O(batch)."""

    labels: Tensor  # N, LEFT_OUT for a video without features
    centers: Tensor  # K × D, of unit length
    concentration: Tensor  # K, φ
    sizes: Tensor  # K
    members: Tensor  # the clustered videos, cluster by cluster
    starts: Tensor  # K, where each cluster begins in `members`
    places: Tensor  # N, where each video stands in `members`

    @classmethod
    def of(
        cls, features: Tensor, labels: Tensor, temperature: float, bound: float | None
    ) -> 'Clusters':
        """Computes the centres and concentrations of N x D `features` under N `labels`.

        φ is that of PCL (Li et al., ICLR 2021). It is scaled to a mean of `temperature`, and then
        kept within a factor `bound` of that.
        """
        # On the CPU: CUDA adds in a changing order, and all ranks must get the same bits.
        device = features.device
        labels = labels.cpu()
        by_cluster = labels.argsort(stable=True)
        members = by_cluster[labels[by_cluster] != LEFT_OUT]
        places = torch.zeros_like(labels).index_copy_(0, members, torch.arange(len(members)))
        points = features.float().cpu()
        sizes = labels[members].bincount()
        parts_of_members = members.split(_ROWS_AT_ONCE)
        means = points.new_zeros(len(sizes), points.shape[1])
        for rows in parts_of_members:
            means.index_add_(0, labels[rows], points[rows])
        means /= sizes[:, None]
        radii = points.new_zeros(len(sizes))
        for rows in parts_of_members:
            radii.index_add_(0, labels[rows], (points[rows] - means[labels[rows]]).norm(dim=1))
        radii /= sizes
        concentration = temperature * _relative_concentration(radii, sizes)
        if bound is not None:
            concentration = concentration.clamp(temperature / bound, temperature * bound)
        starts = sizes.cumsum(0) - sizes
        parts = (labels, normalize(means), concentration, sizes, members, starts, places)
        return cls(*(part.to(device) for part in parts))

    def draw_mates(self, videos: Tensor, count: int) -> Tensor:
        """B × count other members of each video's cluster, with replacement; itself if alone."""
        cluster = self.labels[videos].clamp(min=0)
        start = self.starts[cluster][:, None]
        size = self.sizes[cluster][:, None]
        draws = torch.randint(2**62, (len(videos), count), device=videos.device)
        # Going round the cluster by 1 to size - 1 places never comes back to the video itself.
        steps = 1 + draws % (size - 1).clamp(min=1)
        own_place = self.places[videos][:, None] - start
        return self.members[start + (own_place + steps) % size]

    def draw_others(self, videos: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Draws `count` clustered videos, or takes all if there are no more.

        Returns them, and a B × count mask of those that lie outside each video's cluster.
        """
        drawn = self.members
        if count < len(drawn):
            drawn = drawn[torch.randint(len(drawn), (count,), device=drawn.device)]
        return drawn, self.labels[drawn] != self.labels[videos][:, None]


@dataclass(frozen=True)
class Clustering:
    """An epoch's clusters at every level. In the warm-up, each has one cluster per video."""

    clusters: Clusters  # at the hook's level, with centres of the joint stream
    partitions: Tensor  # levels × N
    rows: Mapping[str, Tensor]  # the bank
    temperature: float
    bound: float | None
    sources: Tensor | None = None  # N, equal for clips of one recording
    _made: dict[tuple[int | None, str], Clusters] = field(default_factory=dict, repr=False)

    def at(self, level: int | None = None, stream: str = 'joint') -> Clusters:
        """The clusters at `level`, with centres of `stream`. None is the hook's level."""
        if level is None and stream == 'joint':
            return self.clusters
        if (level, stream) not in self._made:
            labels = self.clusters.labels if level is None else level_of(self.partitions, level)
            made = Clusters.of(self.rows[stream], labels, self.temperature, self.bound)
            self._made[level, stream] = made
        return self._made[level, stream]


def keep_partitions(partitions: Tensor, features: Tensor) -> Tensor:
    """Carries an earlier epoch's levels × N partitions over to the videos that are readable now.

    A video that was left out joins its nearest neighbour's clusters. Empty clusters are dropped.
    """
    known = partitions[0] != LEFT_OUT
    partitions = partitions.clone()
    if not known.all():
        others = features[known].T
        neighbors = torch.cat([(rows @ others).argmax(1) for rows in features[~known].split(1024)])
        partitions[:, ~known] = partitions[:, known][:, neighbors]
    return torch.stack([labels.unique(return_inverse=True)[1] for labels in partitions])


def _relative_concentration(radii: Tensor, sizes: Tensor) -> Tensor:
    raw = radii / (sizes + 10).log()
    # A lone video or a set of copies has no radius to measure, so it counts as the loosest.
    measured = radii > 1e-4
    if not measured.any():
        return torch.ones_like(raw)
    raw = raw.where(measured, raw.max())
    raw = raw.clamp(raw.quantile(0.1), raw.quantile(0.9))
    return raw / raw.mean()
