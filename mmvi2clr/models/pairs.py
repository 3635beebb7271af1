"""Which rows of the bank a clip is drawn towards, and which it is pushed from."""

from collections.abc import Sequence

import torch
from mmengine.registry import MODELS
from torch import Tensor

from mmvi2clr.clustering.clusters import Clustering
from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Count, Whole
from mmvi2clr.utils.errors import InputError

_TRIES = 16  # candidates for each mate, of which one from another source is kept
_LEAST_AGREEMENT = 1e-4


@MODELS.register_module()
class ClusterMates:
    """Positives from each video's cluster. Called with B videos, it gives B × P videos.

    Args:
        count: How many mates, drawn with replacement. A video that has none gets itself.
        own: Puts the video itself before them.
        level: FINCH's level, from 0 for the finest. None is the clustering hook's.
        across_sources: Takes only mates from other sources. If the videos have no sources, the
            finest clusters stand in for them.
        agreeing: With `across_sources`, streams of the bank that must agree. A mate's chance is
            then the product of its similarities to the video in each.
    """

    @checked
    def __init__(
        self,
        count: Whole = 1,
        own: bool = True,
        level: Whole | None = None,
        across_sources: bool = False,
        agreeing: Sequence[str] = (),
    ) -> None:
        if not (count or own):
            raise InputError('ClusterMates gives no positive: set count above 0, or own=True.')
        if agreeing and not across_sources:
            raise InputError('ClusterMates: agreeing needs across_sources=True.')
        self.count = count
        self.own = own
        self.level = level
        self.across_sources = across_sources
        self.agreeing = agreeing

    def __call__(self, videos: Tensor, clustering: Clustering) -> Tensor:
        if self.across_sources:
            mates = self._from_other_sources(videos, clustering)
        else:
            mates = clustering.at(self.level).draw_mates(videos, self.count)
        return torch.cat([videos[:, None], mates], 1) if self.own else mates

    def _from_other_sources(self, videos: Tensor, clustering: Clustering) -> Tensor:
        sources = clustering.sources
        if sources is None:
            sources = clustering.at(0).labels
        drawn = clustering.at(self.level).draw_mates(videos, self.count * _TRIES)
        drawn = drawn.view(len(videos), self.count, _TRIES)
        is_foreign = sources[drawn] != sources[videos][:, None, None]
        chances = is_foreign.float()
        if self.agreeing:
            chances *= self._agreement(videos, drawn, clustering)
            # The largest of these ratios is a draw in proportion to the chances.
            chances /= torch.empty_like(chances).exponential_()
        mates = drawn.gather(2, chances.argmax(2, keepdim=True)).squeeze(2)
        return torch.where(is_foreign.any(2), mates, videos[:, None])

    def _agreement(self, videos: Tensor, drawn: Tensor, clustering: Clustering) -> Tensor:
        agreement = torch.ones_like(drawn, dtype=torch.float32)
        for stream in self.agreeing:
            if stream not in clustering.rows:
                raise InputError(f'agreeing: the bank has no stream {stream!r}.')
            rows = clustering.rows[stream]
            agreement *= (rows[drawn] * rows[videos][:, None, None]).sum(3).clamp(min=0)
        return agreement + _LEAST_AGREEMENT


@MODELS.register_module()
class OtherClusters:
    """Negatives for a whole batch. Called with B videos, it gives M videos and a B × M mask.

    The mask leaves out, for each video of the batch, the members of its own cluster.

    Args:
        count: M. A collection that has no more videos gives all of them.
        level: FINCH's level, from 0 for the finest. None is the clustering hook's.
    """

    @checked
    def __init__(self, count: Count = 4096, level: Whole | None = None) -> None:
        self.count = count
        self.level = level

    def __call__(self, videos: Tensor, clustering: Clustering) -> tuple[Tensor, Tensor]:
        return clustering.at(self.level).draw_others(videos, self.count)
