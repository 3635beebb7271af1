"""An encoder's scores on labelled videos, and the same network before it was pretrained."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mmvi2clr.evaluation.scores import RECALL_KS, Score, score_streams
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.footage.scored import ScoredVideos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.identity import cache_key, short_hash

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Pretrained


def score_encoder(
    encoder: Encoder, scored: ScoredVideos, ks: Sequence[int] = RECALL_KS
) -> tuple[dict[str, dict[str, Score]], np.ndarray]:
    """Each stream's scores, and the numbers of the queries that could be read."""
    embedded, rows = encoder.embed_addresses(scored.addresses, scored.origin)
    is_query = rows < scored.num_queries
    if not is_query.any():
        raise InputError(f'{scored.origin}: none of its videos can be read.')
    streams = {'video': embedded.video, 'image': embedded.image, 'joint': embedded.joint}
    labels, sources = scored.labels[rows], scored.sources[rows]
    scores = score_streams(streams, embedded.video_share, labels, sources, is_query, ks)
    return scores, rows[is_query]


def untrained(encoder: Encoder, scored: ScoredVideos, seed: int = 0) -> Encoder:
    """It is calibrated on the gallery, and built only if some of its rows are not in the cache."""
    addresses = scored.addresses[scored.num_queries :] or scored.addresses

    def build(pretrained: 'Pretrained') -> 'Pretrained':
        from mmvi2clr.engine.untrained import untrained_network  # OpenMMLab is slow to import

        return untrained_network(pretrained, addresses, encoder.num_clips, seed)

    videos = short_hash(' '.join(map(cache_key, addresses)))
    return encoder.changed(f'untrained, with seed {seed}, on {videos}', build)
