"""The rows that a command works on: stored embeddings, or those of videos under a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmvi2clr.collection.embeddings import Embeddings, is_stored
from mmvi2clr.datasets.videos import Videos, VideosLike
from mmvi2clr.utils.errors import InputError

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Model


def load_or_embed(
    model: 'Model | Embeddings | None',
    videos: VideosLike | Embeddings | None,
    *,
    num_clusters: int | None = None,
    default_window: float | None = None,
    config: str | Path | None = None,
    **encoder_options: Any,
) -> Embeddings:
    """Loads the .npz files among `videos`, and embeds the rest with `model`.

    Stored embeddings need no model, so they may stand in its place. If there are too few videos
    for `num_clusters`, that is refused before any is decoded.
    """
    source: Any = videos
    if videos is None:
        if not is_stored(model):
            raise InputError('Give a checkpoint and videos, or a .npz from `embed`.')
        source = model
    if isinstance(source, Embeddings):
        return source
    source = Videos.of(source)
    paths = list(dict.fromkeys(path for path, _ in source.named_paths()))
    parts = [Embeddings.load(path, source.root) for path in paths if is_stored(path)]
    others = [path for path in paths if not is_stored(path)]
    if not others:
        if source.window:
            raise InputError(f'{source}: its rows are already cut. Give --window to `embed`.')
        return Embeddings.joined(parts)
    if model is None or isinstance(model, Embeddings) or is_stored(model):
        raise InputError(f'{others[0]}: give a checkpoint and videos, or a .npz from `embed`.')

    # These import OpenMMLab, which stored embeddings do without.
    from mmvi2clr.collection.embed import embed_videos
    from mmvi2clr.models.pretrained import load_pretrained

    pretrained = load_pretrained(model, config)
    listed = source.replace(paths=others, window=source.window or default_window).read()
    if num_clusters and not parts and num_clusters > len(listed):
        raise InputError(f'{source}: {len(listed)} videos cannot make {num_clusters} clusters.')
    return Embeddings.joined([*parts, embed_videos(pretrained, listed, **encoder_options)])


def embeddings_output(folder: str | Path, source: object) -> Path | None:
    """Where a folder of results keeps their embeddings. None if they were read from there."""
    file = Path(folder, 'embeddings.npz')
    if isinstance(source, Videos) and len(source.named_paths()) == 1:
        source = source.named_paths()[0][0]
    is_source = isinstance(source, str | Path) and Path(source).resolve() == file.resolve()
    return None if is_source else file
