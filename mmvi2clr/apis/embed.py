"""The twin of `mmvi2clr embed`."""

from pathlib import Path

from mmengine import dist

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.datasets.in_memory import Frames, is_frames
from mmvi2clr.features.embed import embed_frames, embed_videos
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.models.pretrained import Model, load_pretrained


def embed(
    model: Model,
    videos: VideosLike | Frames,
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
        videos: A folder, a list file, a video, a list of paths or a `Videos`. Or frames in
            memory, as uint8 RGB of T × H × W × 3, or a list of such videos.
        output: A .npz file to write.
        num_clips: How many clips of each video are averaged.
        num_workers: How many processes decode. By default that goes by the cores.
        config: A config that imports your own components.

    Example:
        >>> embed('hf-hub:facebook/dinov2-small', ['a.mp4', 'b.mp4']).joint.shape
        (2, 768)
    """
    listed = None if is_frames(videos) else Videos.of(videos)  # type: ignore[arg-type]
    if not dist.is_main_process():
        output = None
    outputs = Outputs([output], inputs=[model, config, listed])
    pretrained = load_pretrained(model, config)
    if listed is None:
        embeddings = embed_frames(pretrained, videos, num_clips)  # type: ignore[arg-type]
    else:
        embeddings = embed_videos(
            pretrained, listed.read(), num_clips=num_clips, num_workers=num_workers
        )
    if output:
        with outputs:
            embeddings.save(outputs.draft(output))
    return embeddings
