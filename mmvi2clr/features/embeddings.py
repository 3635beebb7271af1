"""One row of features per video, and its file."""

import json
import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mmvi2clr.features.moved import locator
from mmvi2clr.features.record import what_differs
from mmvi2clr.probe.standardizer import Standardizer, unit_length
from mmvi2clr.utils.errors import InputError, require_known_format
from mmvi2clr.utils.files import atomic_write, path_from
from mmvi2clr.utils.migrate import lift_embeddings
from mmvi2clr.video.segments import Segment

FORMAT_VERSION = 2
EQUAL_SHARE = 0.5
ENCODERS = ('video', 'image')
STREAMS = (*ENCODERS, 'joint')
_ROWS = ('paths', *STREAMS, 'starts', 'ends')


@dataclass(frozen=True)
class Embeddings:
    """The features of N videos or segments, with a row for each.

    Args:
        paths: (N,) strings, the file of each row.
        video: (N, V) features of the video backbone. V is 0 for a public image encoder.
        image: (N, I) features of the image backbone. I is 0 for a public video encoder.
        joint: (N, D) rows of unit length, the joint embedding.
        skipped: The reason for each unreadable video, by its address. These have no row.
        video_share: How much the video encoder counts when videos are compared, from 0 to 1.
        starts: (N,) the second at which each row starts. By default all are 0.
        ends: (N,) the second at which each row ends. By default all are infinite: whole files.
        made_by: What computed the features. It is empty if that is not known.
    """

    paths: np.ndarray
    video: np.ndarray
    image: np.ndarray
    joint: np.ndarray
    skipped: dict[str, str] = field(default_factory=dict)
    video_share: float = EQUAL_SHARE
    starts: np.ndarray = field(default_factory=lambda: np.zeros(1))
    ends: np.ndarray = field(default_factory=lambda: np.full(1, np.inf))
    made_by: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ('starts', 'ends'):
            object.__setattr__(self, name, np.resize(getattr(self, name), len(self.paths)))

    @cached_property
    def segments(self) -> list[Segment]:
        """Each row's file, start and end."""
        return list(map(Segment, self.paths.tolist(), self.starts.tolist(), self.ends.tolist()))

    @property
    def has_times(self) -> bool:
        """Whether any row is less than a whole file."""
        return bool(self.starts.any() or np.isfinite(self.ends).any())

    @cached_property
    def _standardizer(self) -> Standardizer:
        return Standardizer.fitted(self.video, self.image, self.video_share)

    def unit_features(
        self, among: 'Embeddings | None' = None, still: bool = False, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Rows whose dot product is the encoders' cosine similarities, weighted by their shares.

        Backbone features share a large mean, which would make all videos alike, so they are
        standardised first.

        Args:
            among: The collection whose mean and deviation are used. By default it is this one.
            still: Gives the image encoder the whole share, for comparing with a still image.
            rows: The numbers of the rows that are wanted. By default all are.

        Returns:
            (rows, V + I) float32, of unit length.
        """
        standardizer = (among or self)._standardizer
        if still and self.image.size:
            standardizer = replace(standardizer, video_share=0.0)
        wanted = slice(None) if rows is None else rows
        return standardizer(self.video[wanted], self.image[wanted])

    def subset(self, rows: Sequence[int] | np.ndarray) -> 'Embeddings':
        """These rows alone, by their numbers."""
        arrays: Any = {name: getattr(self, name)[rows] for name in _ROWS}
        return replace(self, **arrays)

    def save(self, path: str | Path) -> None:
        """Writes a .npz file, in which the videos' paths are relative to the file's folder."""
        arrays = {name: getattr(self, name) for name in (*_ROWS, 'video_share')}
        arrays['made_by'] = json.dumps(self.made_by)
        paths = self.paths.tolist()
        skipped = list(self.skipped.items())
        arrays['saved_in'] = ''
        if all(map(os.path.isabs, paths)):
            arrays['saved_in'] = os.path.realpath(Path(path).parent)
            arrays['paths'] = np.array([path_from(path, each) for each in paths], str)
            skipped = [(path_from(path, address), reason) for address, reason in skipped]
        arrays['skipped'] = np.array(skipped, str).reshape(-1, 2)
        with atomic_write(path) as file:
            np.savez(file, format_version=FORMAT_VERSION, **arrays)

    @classmethod
    def of(
        cls, stored: 'Embeddings | str | Path', video_root: str | os.PathLike | None = None
    ) -> 'Embeddings':
        """Embeddings as they are, or those in a file."""
        return stored if isinstance(stored, Embeddings) else cls.load(stored, video_root)

    @classmethod
    def load(cls, path: str | Path, video_root: str | os.PathLike | None = None) -> 'Embeddings':
        """Reads a file from `embed`, or any .npz with `paths` and `features`, and perhaps times.

        Args:
            path: The file.
            video_root: The videos' folder, if they are no longer where the file says.
        """
        try:
            with np.load(path) as file:
                stored = _made_elsewhere(file, path) if 'features' in file else _ours(file, path)
                saved_in = str(file.get('saved_in', ''))
        except InputError:
            raise
        except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f'{path}: not a whole file from `mmvi2clr embed`, nor one with the arrays `paths` '
                '(of strings, not objects) and `features`.'
            ) from error
        paths = stored.paths.tolist()
        locate = locator(paths, path, saved_in, video_root)
        skipped = {locate(address): reason for address, reason in stored.skipped.items()}
        return replace(stored, paths=np.array([locate(each) for each in paths]), skipped=skipped)

    @classmethod
    def joined(cls, parts: Sequence['Embeddings']) -> 'Embeddings':
        """The rows of all `parts` in turn. One network must have made them all."""
        if len(parts) == 1:
            return parts[0]
        widths = {(part.video.shape[1], part.image.shape[1]) for part in parts}
        records = [part.made_by for part in parts if part.made_by]
        if len(widths) > 1 or any(what_differs(record, records[0]) for record in records):
            raise InputError('These features come from different networks. Embed all with one.')
        arrays: Any = {name: np.concatenate([getattr(p, name) for p in parts]) for name in _ROWS}
        skipped = {path: why for part in parts for path, why in part.skipped.items()}
        made_by = records[0] if len(records) == len(parts) else {}
        return cls(**arrays, skipped=skipped, video_share=parts[0].video_share, made_by=made_by)


def _ours(file: np.lib.npyio.NpzFile, path: str | Path) -> Embeddings:
    require_known_format(path, int(file['format_version']), FORMAT_VERSION)
    arrays = lift_embeddings(file)
    rows: Any = {name: arrays[name] for name in _ROWS}
    return Embeddings(
        **rows,
        skipped=dict(arrays['skipped'].tolist()),
        video_share=float(arrays['video_share']),
        made_by=json.loads(str(arrays['made_by'])),
    )


def _made_elsewhere(file: np.lib.npyio.NpzFile, path: str | Path) -> Embeddings:
    names = [os.fsdecode(name) for name in file['paths'].tolist()]
    features = file['features']
    if features.ndim != 2 or len(features) != len(names) or not features.size:
        raise InputError(
            f'{path}: has {len(names)} paths and features of shape {features.shape}. '
            'Give one row for each path.'
        )
    features = features.astype(np.float32)
    if not (is_finite := np.isfinite(features).all(1)).all():
        raise InputError(f'{path}: the features of {names[is_finite.argmin()]} are not finite.')
    segments = list(map(Segment.at, names))
    paths = np.array([segment.path for segment in segments])
    starts = np.asarray(file.get('starts', [segment.start for segment in segments]))
    ends = np.asarray(file.get('ends', [segment.end for segment in segments]))
    if not (len(starts) == len(ends) == len(names) and np.less(starts, ends).all()):
        raise InputError(f'{path}: needs a start and a later end for each path, or neither.')
    return Embeddings(
        paths, features, features[:, :0], unit_length(features), {}, 1.0, starts, ends
    )
