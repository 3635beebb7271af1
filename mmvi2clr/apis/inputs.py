"""The rows that a command works on: stored embeddings, or those of videos under a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmvi2clr.features.embeddings import Embeddings, is_stored
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.utils.errors import InputError

if TYPE_CHECKING:
    from mmvi2clr.models.pretrained import Model


class Rows:
    """Opens the model, the lists and the .npz files among `videos`, but decodes nothing yet.

    Stored embeddings need no model, so they may stand in its place.
    """

    def __init__(
        self,
        model: 'Model | Embeddings | None',
        videos: VideosLike | Embeddings | None,
        config: str | Path | None = None,
        default_window: float | None = None,
    ) -> None:
        self._files: list[str] = []
        self._stored: list[Embeddings] = []
        self._listed: VideoList | None = None
        source: Any = model if videos is None else videos
        if isinstance(source, Embeddings):
            self._stored = [source]
            return
        if videos is None and not is_stored(model):
            raise InputError('Give a checkpoint and videos, or a .npz from `embed`.')
        source = Videos.of(source)
        self._files = list(dict.fromkeys(path for path, _ in source.named_paths()))
        self._stored = [
            Embeddings.load(path, source.root) for path in self._files if is_stored(path)
        ]
        others = [path for path in self._files if not is_stored(path)]
        if not others:
            if source.window:
                raise InputError(f'{source}: its rows are already cut. Give --window to `embed`.')
            return
        if model is None or isinstance(model, Embeddings) or is_stored(model):
            raise InputError(f'{others[0]}: give a checkpoint and videos, or a .npz from `embed`.')

        from mmvi2clr.models.pretrained import load_pretrained  # OpenMMLab is slow to import

        self._pretrained = load_pretrained(model, config)
        if self._stored:
            source = source.replace(paths=others)
        self._listed = source.replace(window=source.window or default_window).read()

    @property
    def paths(self) -> list[str]:
        """The file of each row, including those that will turn out to be unreadable."""
        paths = [path for part in self._stored for path in part.paths.tolist()]
        if self._listed:
            paths += map(self._listed.path, range(len(self._listed)))
        return paths

    def require_enough_for(self, k: int | None) -> None:
        if self._listed and k and k > len(self.paths):
            raise InputError(
                f'{self._listed.origin}: {len(self.paths)} videos cannot make {k} clusters.'
            )

    def file_in(self, folder: str | Path) -> Path | None:
        """Where a folder of results keeps their embeddings. None if they were read from there."""
        file = Path(folder, 'embeddings.npz')
        is_source = [Path(each).resolve() for each in self._files] == [file.resolve()]
        return None if is_source else file

    def embeddings(self, num_clips: int, num_workers: int | None) -> Embeddings:
        if self._listed is None:
            return Embeddings.joined(self._stored)

        from mmvi2clr.features.embed import embed_videos

        embedded = embed_videos(
            self._pretrained, self._listed, num_clips=num_clips, num_workers=num_workers
        )
        return Embeddings.joined([*self._stored, embedded])
