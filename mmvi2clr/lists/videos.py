"""What a user names as videos: where they are, and how their list is read."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from mmvi2clr.config.kinds import Positive
from mmvi2clr.lists.columns import TIME_UNITS
from mmvi2clr.lists.reading import read_paths
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.errors import InputError

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[Any] | Mapping[Any, Any]

_SHORTEST_WINDOW = 0.001


@dataclass(frozen=True)
class Videos:
    """Videos as a user names them. Nothing is opened until `read` is called.

    Args:
        paths: A folder, a list file or a video; a list of those, which are read as one list;
            or a dict from a video's path to its label, which is None if it has none.
        root: Where a list's relative paths start. By default that is the folder of a list file,
            and the current folder for a Python list or dict.
        window: Cuts each video into segments of this many seconds.
        hop: The seconds between the starts of windows. By default, the window.
        path_column: A table's column of videos, by its title or by its number from 1.
        label_column: Its column of labels.
        groups: A regular expression for the part of a file name that names its recording.
        start_column: A table's column of the times at which segments start.
        end_column: Its column of their ends.
        duration_column: Its column of their lengths, in place of their ends.
        time_unit: 's', 'ms', 'min', 'h', 'days' or 'frames'. By default, what the titles say,
            or seconds. With 'none', no column is a time.
        source_column: Its column of the recordings that the videos were cut from.
        select: The subsets, tiers, annotators, subjects or observations to read of a tool's file,
            separated by commas.
        frame_rate: That at which a list counts frames. By default, each video's own.
    """

    paths: Paths
    root: PathLike | None = None
    window: Positive | None = None
    hop: Positive | None = None
    path_column: str | int | None = None
    label_column: str | int | None = None
    groups: str | None = None
    start_column: str | int | None = None
    end_column: str | int | None = None
    duration_column: str | int | None = None
    time_unit: str | None = None
    source_column: str | int | None = None
    select: str | int | None = None
    frame_rate: Positive | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, 'paths', _as_plain_values(self.paths))
        object.__setattr__(self, 'root', os.fspath(self.root) if self.root else None)
        if self.time_unit not in (None, 'none', *TIME_UNITS):
            raise InputError(f'The time unit is {self.time_unit!r}; give {", ".join(TIME_UNITS)}.')
        if self.frame_rate is not None and not 0 < self.frame_rate < math.inf:
            raise InputError(f'The frame rate is {self.frame_rate}; give one above 0.')
        if self.hop is not None and self.window is None:
            raise InputError('A hop needs a window: give --window too.')
        for seconds in (self.window, self.hop):
            if seconds is not None and not _SHORTEST_WINDOW <= seconds < math.inf:
                raise InputError('The window and the hop are seconds; give 0.001 or more.')

    @classmethod
    def of(cls, value: 'VideosLike') -> 'Videos':
        """`value` itself if it is a `Videos`, and else the videos at those paths."""
        return value if isinstance(value, Videos) else cls(value)

    @classmethod
    def from_options(
        cls, ann_file: Paths | None, data_prefix: Mapping | None = None, **options: Any
    ) -> 'Videos':
        """The inverse of `dataset_options`, for a data set's constructor."""
        if not ann_file:
            raise InputError('The config names no videos. Give a folder or a list with --videos.')
        return cls(ann_file, (data_prefix or {}).get('video'), **options)

    @classmethod
    def from_dataset(cls, dataset: Mapping[str, Any]) -> 'Videos':
        """The videos that a data set's config names. Its other keys are ignored."""
        options = {name: dataset.get(name) for name in READING_OPTIONS}
        return cls.from_options(dataset.get('ann_file'), dataset.get('data_prefix'), **options)

    def dataset_options(self) -> dict[str, Any]:
        """The keys with which a data set's config names these videos."""
        ann_file: Any = self.paths
        if not isinstance(ann_file, str):
            ann_file = [each if isinstance(each, str) else list(each) for each in ann_file]
        return {'ann_file': ann_file, 'data_prefix': {'video': self.root or ''}, **self.options()}

    def options(self) -> dict[str, Any]:
        """Those of `READING_OPTIONS` that are set."""
        values = {name: getattr(self, name) for name in READING_OPTIONS}
        return {name: value for name, value in values.items() if value is not None}

    def replace(self, **changes: Any) -> 'Videos':
        """A copy with other values, such as `videos.replace(window=2)`."""
        return replace(self, **changes)

    def named_paths(self) -> list[tuple[str, str | None]]:
        """Each path as it was given, with the label that a dict gave it."""
        paths: Any = [self.paths] if isinstance(self.paths, str) else self.paths
        return [(each, None) if isinstance(each, str) else each for each in paths]

    def read(self, classes: Sequence[str] | None = None, distributed: bool = False) -> VideoList:
        """Reads the folders and lists.

        Args:
            classes: The class names in the order of their numbers. By default they are sorted.
            distributed: Whether every rank makes this call, so that they can share the work of
                measuring files.

        Raises:
            InputError: If a list cannot be read, or has more than one reading.
        """
        return read_paths(self, classes, distributed)

    def __str__(self) -> str:
        paths = [path for path, _ in self.named_paths()]
        if len(paths) > 3:
            return f'{paths[0]} and {len(paths) - 1} more'
        return ', '.join(paths)


VideosLike = Videos | Paths
READING_OPTIONS = tuple(each.name for each in fields(Videos) if each.name not in ('paths', 'root'))
"""The fields that are also keys of a data set's config, and flags of the commands."""


def _as_plain_values(paths: Paths) -> str | tuple:
    """One path, or a tuple of paths and of (path, label) pairs, which a config can hold."""
    if isinstance(paths, str | os.PathLike):
        return os.fspath(paths)
    try:
        items = paths.items() if hasattr(paths, 'items') and not hasattr(paths, 'iloc') else paths
        plain = tuple(map(_as_plain_item, items))
    except (TypeError, ValueError):
        raise InputError(
            f'{paths!r:.80} names no videos; give a path, a list of paths or a dict of labels'
        ) from None
    if not plain:
        raise InputError('No videos were given; give a path, a list of paths or a dict of labels')
    return plain


def _as_plain_item(item: Any) -> str | tuple[str, str]:
    if isinstance(item, str | os.PathLike):
        return str(os.fspath(item))
    path, label = item
    if isinstance(label, float) and label.is_integer():  # as pandas has it, beside a NaN
        label = int(label)
    return str(os.fspath(path)), '' if label is None or label != label else str(label)
