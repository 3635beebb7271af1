"""How good a checkpoint's encoders are, next to the same network untrained and to public ones."""

from collections.abc import Sequence
from pathlib import Path

import torch

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.datasets.labelled import ScoredVideos
from mmvi2clr.engine.untrained import random_twin
from mmvi2clr.evaluation.scores import STREAMS, Score, score
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.footage.seen import SeenVideos
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.models.pretrained import Model, Pretrained, load_pretrained
from mmvi2clr.utils.errors import InputError


def evaluate(
    model: Model,
    videos: VideosLike,
    val_videos: VideosLike,
    *,
    baselines: Sequence[str | Path] = (),
    max_gallery: int | None = None,
    keep_seen: bool = False,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
) -> dict[str, dict[str, dict[str, Score]]]:
    """Scores each encoder, and both together, by retrieval, kNN and a linear probe.

    Args:
        model: A work directory, a checkpoint, `hf-hub:NAME`, or one of them loaded.
        videos: Labelled videos, which the queries search and the probe is fitted on.
        val_videos: The labelled queries.
        baselines: Other models to score in the same way, such as `hf-hub:NAME`.
        max_gallery: How many of `videos` to use at most, drawn at random.
        keep_seen: Also scores queries that are in `videos` or were pretrained on, or share a
            source with one of those.
        num_clips: How many clips are averaged for a video.
        num_workers: The number of decoding processes. By default it follows the CPUs.
        config: A config that imports your own components.

    Returns:
        Percentages as `result[stream][weights][name]`, each with its `low` and `high`. `stream` is
        'video', 'image' or 'joint'. `weights` is 'pretrained', 'random' or one of `baselines`.

    Example:
        >>> result = evaluate('run', 'train.txt', 'val.txt')
        >>> result['joint']['pretrained']['R@1'] - result['joint']['random']['R@1']
    """
    videos = Videos.of(videos)
    val_videos = Videos.of(val_videos)
    own = load_pretrained(model, config)
    others = {str(name): load_pretrained(name, config) for name in baselines}
    gallery = videos.read()
    queries = val_videos.read()
    unseen = None if keep_seen else _unseen_rows(queries, gallery, [own, *others.values()])
    scored = ScoredVideos(queries, gallery, max_gallery, unseen)
    networks = {'pretrained': own}
    if own.config is not None:
        dataset = VideoClips(clip=own.views(num_clips)['clips'], **videos.dataset_options())
        networks['random'] = random_twin(own, dataset)

    result: dict[str, dict] = {stream: {} for stream in STREAMS}
    for weights, network in (networks | others).items():
        encoder = Encoder.loaded(network).using(num_clips, num_workers)
        embedded, rows = encoder.embed_addresses(scored.addresses, str(val_videos))
        is_query = torch.from_numpy(rows < scored.num_queries)
        if not is_query.any():
            raise InputError(f'{val_videos}: none of its videos can be read.')
        streams = {name: torch.from_numpy(getattr(embedded, name)) for name in network.specs}
        if len(streams) > 1:
            streams['joint'] = torch.from_numpy(embedded.joint)
        labels = scored.labels[rows]
        sources = scored.sources[rows]
        for name, features in streams.items():
            scores = score(features, labels, sources, is_query, rescale=name != 'joint')
            result[name][weights] = scores
    return result


def _unseen_rows(queries: VideoList, gallery: VideoList, networks: list[Pretrained]) -> list[int]:
    seen = SeenVideos()
    originals = []
    # Given one list twice, the videos query each other, and the probe is fitted in folds.
    if gallery.addresses() != queries.addresses():
        seen = SeenVideos.of(gallery)
        originals = gallery.addresses()
    for network in networks:
        seen |= SeenVideos.from_plain_data(network.trained_on)
    return seen.rows_to_score(
        queries, 'give --keep-seen', may_be_same_list=True, originals=originals
    )
