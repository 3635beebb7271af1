"""The door: what a user gives as `model` and `videos` becomes values here, once."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmvi2clr.collection.classifier import Classifier, classifier_at
from mmvi2clr.datasets.in_memory import Frames, is_frames
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.features.model_files import ModelFiles
from mmvi2clr.features.stored import FeatureSource, StoredRows
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.utils.errors import InputError

if TYPE_CHECKING:
    from mmvi2clr.collection.finetuned import FineTuned

_GIVE_BOTH = 'Give a checkpoint and videos, or a .npz from `embed`.'


def open_encoder(
    model: Any, config: str | Path | None = None, num_clips: int = 4, num_workers: int | None = None
) -> Encoder:
    """From a work directory, a checkpoint, an export, `hf-hub:NAME`, or one of them loaded."""
    if isinstance(model, Encoder):
        return model
    if model is None or _is_stored(model):
        raise InputError(f'Stored embeddings hold no network. {_GIVE_BOTH}')
    if isinstance(model, str | Path):
        encoder = Encoder.in_files(ModelFiles(model, config))
    else:
        encoder = Encoder.loaded(model)
    return encoder.using(num_clips, num_workers)


def open_features(
    model: Any,
    config: str | Path | None = None,
    num_clips: int = 4,
    num_workers: int | None = None,
    video_root: Any = None,
) -> FeatureSource:
    """`open_encoder`, for commands that also take stored embeddings in its place."""
    if _is_stored(model):
        return StoredRows(Embeddings.of(model, video_root), num_clips)
    return open_encoder(model, config, num_clips, num_workers)


def open_classifier(
    model: Any, config: str | Path | None = None
) -> 'Classifier | FineTuned | None':
    """None if `model` is an encoder, or stored embeddings."""
    if isinstance(model, str | Path) and not _is_stored(model):
        return classifier_at(model, config)
    return model if hasattr(model, 'classes') else None


def open_videos(videos: Any) -> Videos | Frames | Embeddings:
    """Videos on disk, frames in memory, or the rows of one or more .npz files."""
    if is_frames(videos) or isinstance(videos, Embeddings):
        return videos
    named = Videos.of(videos)
    stored, others = stored_and_others(named)
    return named if others else Embeddings.joined(stored)


@dataclass(frozen=True)
class Collection:
    """The rows that a command works on: stored ones, and those that an encoder has yet to give."""

    files: list[str]
    stored: list[Embeddings]
    encoder: Encoder | None = None
    listed: VideoList | None = None

    @property
    def paths(self) -> list[str]:
        """The file of each row, including those that will turn out to be unreadable."""
        paths = [path for part in self.stored for path in part.paths.tolist()]
        if self.listed:
            paths += map(self.listed.path, range(len(self.listed)))
        return paths

    def require_enough_for(self, k: int | None) -> None:
        if self.listed and k and k > len(self.paths):
            raise InputError(
                f'{self.listed.origin}: {len(self.paths)} videos cannot make {k} clusters.'
            )

    def file_in(self, folder: str | Path) -> Path | None:
        """Where a folder of results keeps their embeddings. None if they were read from there."""
        file = Path(folder, 'embeddings.npz')
        is_source = [Path(each).resolve() for each in self.files] == [file.resolve()]
        return None if is_source else file

    def embeddings(self) -> Embeddings:
        computed = [self.encoder.embed(self.listed)] if self.encoder and self.listed else []
        return Embeddings.joined([*self.stored, *computed])


def open_collection(
    model: Any,
    videos: VideosLike | Embeddings | None,
    config: str | Path | None = None,
    num_clips: int = 4,
    num_workers: int | None = None,
    default_window: float | None = None,
) -> Collection:
    """Reads the lists and the .npz files among `videos`, but decodes nothing yet.

    Stored embeddings need no model, so they may stand in its place.
    """
    if videos is None:
        if not _is_stored(model):
            raise InputError(_GIVE_BOTH)
        model, videos = None, model
    if isinstance(videos, Embeddings):
        return Collection([], [videos])
    named = Videos.of(videos)
    files = [path for path, _ in named.named_paths()]
    stored, others = stored_and_others(named)
    if not others:
        return Collection(files, stored)
    if model is None or _is_stored(model):
        raise InputError(f'{others[0]}: give a checkpoint and videos, or a .npz from `embed`.')
    encoder = open_encoder(model, config, num_clips, num_workers)
    if stored:
        named = named.replace(paths=others)
    listed = named.replace(window=named.window or default_window).read()
    return Collection(files, stored, encoder, listed)


def stored_and_others(videos: Videos) -> tuple[list[Embeddings], list[str]]:
    """The embeddings in the .npz files among `videos`, and the other paths."""
    paths = list(dict.fromkeys(path for path, _ in videos.named_paths()))
    others = [path for path in paths if not _is_stored(path)]
    if videos.window and not others:
        raise InputError(f'{videos}: its rows are already cut. Give --window to `embed`.')
    return [Embeddings.load(path, videos.root) for path in paths if _is_stored(path)], others


def _is_stored(value: object) -> bool:
    if isinstance(value, str | Path):
        return str(value).lower().endswith('.npz')
    return isinstance(value, Embeddings)
