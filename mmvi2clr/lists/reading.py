"""From the folders, lists and videos that a user names to one `VideoList`."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mmvi2clr.lists.cells import lines_of
from mmvi2clr.lists.columns import Entry
from mmvi2clr.lists.cutting import cut_entries
from mmvi2clr.lists.folders import FILE_NAME, address_under, videos_in, warn_once
from mmvi2clr.lists.tables import Table, read_table
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

if TYPE_CHECKING:
    from mmvi2clr.lists.videos import Videos

_SPLIT = re.compile(
    r'(?i)(videos?_)?(train(ing)?|val(id(at(e|ion))?)?|test(ing)?|dev|eval)(_?set)?'
)


class _Part(NamedTuple):
    """What one of the user's paths holds. Names start at `root`."""

    root: str
    entries: Iterable[Entry]
    table: Table | None = None
    classes: list[str] | None = None


def read_paths(named: 'Videos', classes: Sequence[str] | None, distributed: bool) -> VideoList:
    parts = [_read_path(named, path, label) for path, label in named.named_paths()]
    tables = [part.table for part in parts if part.table]
    root = os.path.commonpath({part.root for part in parts})
    is_kinetics = any('youtube_id' in table.titles for table in tables)
    entries = cut_entries(
        _joined(parts, root), root, named.window, named.hop, is_kinetics, distributed
    )
    are_folders = not tables and all(label is None for _, label in named.named_paths())
    classes = classes or parts[0].classes
    videos = VideoList(str(named), root, entries, classes, named.groups, are_folders)
    for table in tables:
        if table.columns.label_fault:
            videos.label_fault = f'{table.file}: {table.columns.label_fault}'
    if not any(os.path.exists(videos.path(index)) for index in range(len(videos))):
        raise _wrong_root(videos.origin, root, videos.path(0))
    if tables:
        _tell_how_read(videos, tables)
    return videos


def ucf101_classes(folder: Path) -> list[str] | None:
    index = folder / 'classInd.txt'
    return [line.split()[-1] for _, line in lines_of(index)] if index.is_file() else None


def _read_path(named: 'Videos', path: str, label: str | None) -> _Part:
    root = os.path.expanduser(named.root or '')
    segment = Segment.at(os.path.expanduser(path))
    file = Path(segment.path)
    is_alone = isinstance(named.paths, str)
    is_video = bool(FILE_NAME.fullmatch(file.name)) or not segment.is_whole
    if not is_alone and (is_video or not file.exists()):
        file = Path(root, file)
    if not file.exists() and (is_alone or not is_video):
        raise InputError(f'{file} is not a file or folder; give a list or a folder of videos')
    if file.is_dir() and segment.is_whole:
        entries = _folder_entries(file, label)
        if entries or is_alone:  # Among other paths, it may be a folder of frames.
            return _Part(os.path.abspath(file), entries)
    if is_video or file.is_dir() or label is not None:
        folder, name = os.path.split(os.path.abspath(file))
        return _Part(folder, [Entry(0, segment._replace(path=name).address, label or '')])
    return _read_list(file, os.path.abspath(root or file.parent), named.options())


def _read_list(file: Path, root: str, options: dict) -> _Part:
    if re.fullmatch(r'.+_test_split\d\.txt', file.name):
        raise InputError(f'{file} is a published split; convert it with `mmvi2clr lists hmdb51`')
    table = read_table(file, root, options)
    root = table.finder.root
    entries = table.entries()
    if re.fullmatch(r'(train|test)list0\d\.txt', file.name) and ucf101_classes(file.parent):
        # As UCF101 is published, one list counts from 1 and the other has no labels.
        entries = (entry._replace(label=Path(entry.name).parent.name) for entry in entries)
        return _Part(root, entries, table, ucf101_classes(file.parent))
    thumos = re.fullmatch(r'([A-Z]\w+)_(val|test)\.txt', file.name)  # a file for each class
    if thumos and 'start' in table.columns.places and not table.titles:
        entries = (entry._replace(label=entry.label or thumos[1]) for entry in entries)
    return _Part(root, entries, table)


def _folder_entries(folder: Path, label: str | None) -> list[Entry]:
    names = videos_in(str(folder))
    parents = {os.path.dirname(name) for name in names}
    # In any other layout, such as train/run/ beside val/run/, the classes would be a guess.
    has_classes = '' not in parents and len({os.path.dirname(each) for each in parents}) == 1
    if has_classes and all(_SPLIT.fullmatch(os.path.basename(each)) for each in parents):
        has_classes = False
        warn_once(
            f'{folder}: {" and ".join(sorted(parents))} are splits, not classes, so its videos '
            'have no labels. Give each split its own option, such as --videos and --val-videos.'
        )
    if has_classes and label is None:
        return [Entry(0, name, os.path.basename(os.path.dirname(name))) for name in names]
    return [Entry(0, name, label or '') for name in names]


def _joined(parts: list[_Part], root: str) -> Iterator[Entry]:
    """All entries, with names that start at `root`. Each list must find some of its own."""
    for part in parts:
        missing, is_found = '', not part.table or part.table.finds_videos
        for entry in part.entries:
            if not is_found:
                path = Segment.at(address_under(part.root, entry.name)).path
                is_found = os.path.exists(path)
                missing = missing or path
            if part.root != root:
                address = address_under(part.root, entry.name)
                entry = entry._replace(name=address.removeprefix(os.path.join(root, '')))
            yield entry
        if part.table and missing and not is_found:
            raise _wrong_root(part.table.file, part.root, missing)


def _wrong_root(origin: object, root: str, missing: str) -> InputError:
    return InputError(
        f'{origin}: its videos are not under {root} (there is no {missing}); '
        'give the folder where its paths start with --video-root'
    )


def _tell_how_read(videos: VideoList, tables: list[Table]) -> None:
    how = '; '.join(f'{table.file}: {table.describe()}' for table in tables)
    files, segments, classes = videos.counts()
    warn_once(f'Read {how}: {files} videos, {segments} segments, {classes} classes.', logging.INFO)
