"""One row of features per video, and its file."""

import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmvi2clr.evaluation.retrieval import mean_and_deviation
from mmvi2clr.models.joint import side_by_side
from mmvi2clr.utils.errors import InputError, require_known_format
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.video.segments import Segment, segments_in

FORMAT_VERSION = 1
EQUAL_SHARE = 0.5
ENCODERS = ('video', 'image')
_ROWS_AT_ONCE = 1024
_ROWS = ('paths', *ENCODERS, 'joint', 'starts', 'ends')


@dataclass(frozen=True)
class Embeddings:
    """Row i of `video` and `image` (backbone features) and `joint` (unit length) is `paths[i]`,
    from the second `starts[i]` up to `ends[i]`. For a whole file those are 0 and infinity.

    Unreadable videos have no row: `skipped` maps their addresses to the reasons. `video_share` is
    how much the video encoder counts when videos are compared. A public encoder has one stream,
    and the other has no columns.
    """

    paths: np.ndarray
    video: np.ndarray
    image: np.ndarray
    joint: np.ndarray
    skipped: dict[str, str] = field(default_factory=dict)
    video_share: float = EQUAL_SHARE
    starts: np.ndarray = field(default_factory=lambda: np.zeros(1))
    ends: np.ndarray = field(default_factory=lambda: np.full(1, np.inf))

    def __post_init__(self) -> None:
        for name in ('starts', 'ends'):
            object.__setattr__(self, name, np.resize(getattr(self, name), len(self.paths)))

    @cached_property
    def segments(self) -> list[Segment]:
        return segments_in(self.paths, self.starts, self.ends)

    @property
    def has_times(self) -> bool:
        return bool(self.starts.any() or np.isfinite(self.ends).any())

    @cached_property
    def _spread(self) -> list[tuple[Tensor, Tensor]]:
        streams = (torch.from_numpy(getattr(self, encoder)) for encoder in ENCODERS)
        return [mean_and_deviation(features) for features in streams]

    def unit_rows(
        self, among: 'Embeddings | None' = None, still: bool = False, rows: np.ndarray | None = None
    ) -> Tensor:
        """Rows whose dot product is the encoders' cosine similarities, weighted by their shares.
        To compare with a `still`, an image encoder has the whole share.

        Backbone features share a large mean, which would make all videos alike, so they are
        standardised by the collection that they are `among`.
        """
        among = among or self
        share = 0 if still and self.image.size else among.video_share
        wanted = np.arange(len(self.paths)) if rows is None else rows
        units = torch.empty(len(wanted), self.video.shape[1] + self.image.shape[1])
        for start in range(0, len(wanted), _ROWS_AT_ONCE):
            some = wanted[start : start + _ROWS_AT_ONCE]
            video, image = (
                (torch.from_numpy(getattr(self, encoder)[some]) - mean) / deviation
                for encoder, (mean, deviation) in zip(ENCODERS, among._spread, strict=True)
            )
            units[start : start + len(some)] = side_by_side(video, image, share)
        return units

    def save(self, path: str | Path) -> None:
        arrays = {name: getattr(self, name) for name in (*_ROWS, 'video_share')}
        skipped = np.array(list(self.skipped.items()), str).reshape(-1, 2)
        with atomic_write(path) as file:
            np.savez(file, format_version=FORMAT_VERSION, skipped=skipped, **arrays)

    @classmethod
    def load(cls, path: str | Path) -> 'Embeddings':
        """A file from `embed`, or any with `paths` and `features`, and perhaps times."""
        try:
            with np.load(path) as file:
                if 'features' in file:
                    return _made_elsewhere(file, Path(path))
                require_known_format(path, int(file['format_version']), FORMAT_VERSION)
                arrays = {name: file[name] for name in _ROWS if name in file}
                share = float(file.get('video_share', EQUAL_SHARE))
                return cls(**arrays, skipped=dict(file['skipped'].tolist()), video_share=share)
        except InputError:
            raise
        except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f'{path}: not a whole file from `mmvi2clr embed`, nor one with the arrays `paths` '
                '(of strings, not objects) and `features`.'
            ) from error

    @classmethod
    def joined(cls, parts: Sequence['Embeddings']) -> 'Embeddings':
        if len({(part.video.shape[1], part.image.shape[1]) for part in parts}) > 1:
            raise InputError('These features come from different networks. Embed all with one.')
        arrays: Any = {name: np.concatenate([getattr(p, name) for p in parts]) for name in _ROWS}
        skipped = {path: why for part in parts for path, why in part.skipped.items()}
        return cls(**arrays, skipped=skipped, video_share=parts[0].video_share)


def _made_elsewhere(file: np.lib.npyio.NpzFile, path: Path) -> Embeddings:
    names, features = list(map(os.fsdecode, file['paths'].tolist())), file['features']
    if features.ndim != 2 or len(features) != len(names) or not features.size:
        raise InputError(
            f'{path}: has {len(names)} paths and features of shape {features.shape}. '
            'Give one row for each path.'
        )
    features = features.astype(np.float32)
    if not (is_finite := np.isfinite(features).all(1)).all():
        raise InputError(f'{path}: the features of {names[is_finite.argmin()]} are not finite.')
    segments = list(map(Segment.at, names))
    # As in a list, relative paths start beside the file.
    folder = os.path.abspath(path.parent) if (path.parent / segments[0].path).exists() else ''
    paths = np.array([os.path.join(folder, segment.path) for segment in segments])
    starts = np.asarray(file.get('starts', [segment.start for segment in segments]))
    ends = np.asarray(file.get('ends', [segment.end for segment in segments]))
    if not (len(starts) == len(ends) == len(names) and np.less(starts, ends).all()):
        raise InputError(f'{path}: needs a start and a later end for each path, or neither.')
    joint = torch.nn.functional.normalize(torch.from_numpy(features)).numpy()
    return Embeddings(paths, features, features[:, :0], joint, {}, 1.0, starts, ends)
