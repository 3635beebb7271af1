"""The Python API of `mmvi2clr embed`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmvi2clr.apis.inputs import open_encoder
from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.datasets.in_memory import Frames, is_frames
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.utils.ranks import rank_and_count

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Model


def embed(
    model: 'Model',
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
    """
    given: Any = videos
    listed = None if is_frames(given) else Videos.of(given)
    if rank_and_count()[0] > 0:
        output = None
    outputs = Outputs('embed', [output], inputs=[model, config, listed])
    encoder = open_encoder(model, config, num_clips, num_workers)
    embeddings = encoder.embed_frames(given) if listed is None else encoder.embed(listed.read())
    if output:
        with outputs:
            embeddings.save(outputs.draft(output))
    return embeddings
