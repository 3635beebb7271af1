"""The twin of `mmvi2clr embed`."""

from itertools import chain
from pathlib import Path

from mmengine import dist

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.collection.embed import embed_videos
from mmvi2clr.collection.embeddings import Embeddings
from mmvi2clr.datasets.videos import Videos, VideosLike
from mmvi2clr.models.pretrained import Model, Pretrained, load_pretrained
from mmvi2clr.utils.files import check_writable
from mmvi2clr.utils.work_dir import checkpoint_file


def embed(
    model: Model,
    videos: VideosLike,
    *,
    output: str | Path | None = None,
    num_clips: int = 4,
    num_workers: int | None = None,
    config: str | Path | None = None,
) -> Embeddings:
    """Computes a row of features for each video.

    Rows are cached, so a second call computes only those of new or changed files. In a process
    group the ranks share the work, each gets the whole result, and the first writes it.

    Args:
        model: A work directory, a checkpoint, an export, `hf-hub:NAME`, or one of them loaded.
        videos: A folder, a list file, a video, a list of paths, or a `Videos`.
        output: A .npz file to write.
        num_clips: How many clips of each video are averaged.
        num_workers: How many processes decode. By default that goes by the cores.
        config: A config that imports your own components.

    Example:
        >>> embed('hf-hub:facebook/dinov2-small', ['a.mp4', 'b.mp4']).joint.shape
        (2, 768)
    """
    videos = Videos.of(videos)
    writes = output is not None and dist.is_main_process()
    if output and writes:
        file = None if isinstance(model, Pretrained) else checkpoint_file(model)
        check_writable(output, chain([file, config], videos.files()))
    pretrained = load_pretrained(model, config)
    embeddings = embed_videos(
        pretrained, videos.read(), num_clips=num_clips, num_workers=num_workers
    )
    if output and writes:
        embeddings.save(output)
    return embeddings
