"""How good a checkpoint's encoders are, next to the same network untrained and to public ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mmvi2clr.apis.inputs import open_encoder
from mmvi2clr.collection.evaluate import score_encoder, untrained
from mmvi2clr.evaluation.scores import STREAMS, Score
from mmvi2clr.footage.scored import ScoredVideos
from mmvi2clr.footage.seen import KEEP_IN_TEST, SeenVideos
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.utils.checkpoint import KEY

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Model


def evaluate(
    model: 'Model',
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
        'random' is the network before pretraining, in which a frozen encoder has its weights.
    """
    own = open_encoder(model, config, num_clips, num_workers)
    others = {str(name): open_encoder(name, config, num_clips, num_workers) for name in baselines}
    records = [encoder.checkpoint()[KEY] for encoder in (own, *others.values())]
    gallery = Videos.of(videos).read()
    queries = Videos.of(val_videos).read()
    unseen = None if keep_seen else _unseen_rows(queries, gallery, records)
    scored = ScoredVideos(queries, gallery, max_gallery, unseen)
    encoders = {'pretrained': own}
    if 'config' in records[0]:  # It is a run, and no single encoder.
        encoders['random'] = untrained(own, scored)

    result: dict[str, dict] = {stream: {} for stream in STREAMS}
    for weights, encoder in (encoders | others).items():
        for stream, scores in score_encoder(encoder, scored)[0].items():
            result[stream][weights] = scores
    return result


def _unseen_rows(queries: VideoList, gallery: VideoList, records: list[dict]) -> list[int]:
    # Given one list twice, the videos query each other, and the probe is fitted in folds.
    is_one_list = gallery.addresses() == queries.addresses()
    seen = SeenVideos() if is_one_list else SeenVideos.of(gallery)
    for record in records:
        seen |= SeenVideos.from_plain_data(record.get('trained_on'))
    return seen.rows_to_score(queries, KEEP_IN_TEST, may_be_same_list=True)
