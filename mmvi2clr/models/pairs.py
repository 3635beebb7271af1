"""Which rows of the bank a clip is drawn towards, and which it is pushed from."""

import torch
from mmengine.registry import MODELS
from torch import Tensor

from mmvi2clr.clustering.clusters import Clustering
from mmvi2clr.config.kinds import Whole

_TRIES = 16


@MODELS.register_module()
class ClusterMates:
    """`count` members of each video's cluster, after the video itself if `own`.

    `level` is FINCH's, or None for the hook's. With `across_sources` the mates are from other
    sources, or, if the videos have none, from outside the finest cluster, which is mostly one
    source. A video with no such mate gets itself.
    """

    def __init__(
        self,
        count: Whole = 1,
        own: bool = True,
        level: Whole | None = None,
        across_sources: bool = False,
    ) -> None:
        self.count, self.own, self.level, self.across_sources = count, own, level, across_sources

    def __call__(self, videos: Tensor, clustering: Clustering) -> Tensor:
        """B × P videos."""
        clusters = clustering.at(self.level)
        if self.across_sources:
            sources = clustering.at(0).labels if clustering.sources is None else clustering.sources
            drawn = clusters.draw_mates(videos, self.count * _TRIES).unflatten(1, (-1, _TRIES))
            found, first = (sources[drawn] != sources[videos][:, None, None]).byte().max(2, True)
            mates = drawn.gather(2, first).where(found.bool(), videos[:, None, None])[..., 0]
        else:
            mates = clusters.draw_mates(videos, self.count)
        return torch.cat([videos[:, None], mates], 1) if self.own else mates


@MODELS.register_module()
class OtherClusters:
    """`count` videos for the whole batch. Those in a video's cluster at `level` do not count."""

    def __init__(self, count: Whole = 4096, level: Whole | None = None) -> None:
        self.count, self.level = count, level

    def __call__(self, videos: Tensor, clustering: Clustering) -> tuple[Tensor, Tensor]:
        """M videos, and a B × M mask of those that count for each of `videos`."""
        return clustering.at(self.level).draw_others(videos, self.count)
