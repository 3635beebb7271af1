"""From the folders, lists and videos that a user names to one `VideoList`."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mmvi2clr.lists.annotations import Annotations
from mmvi2clr.lists.cells import lines_of
from mmvi2clr.lists.cutting import cut_entries
from mmvi2clr.lists.entries import Entry, later_wins
from mmvi2clr.lists.folders import FILE_NAME, address_under, videos_in, warn_once
from mmvi2clr.lists.formats import format_of
from mmvi2clr.lists.list_file import ListFile
from mmvi2clr.lists.tables import Table, split_table
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

if TYPE_CHECKING:
    from mmvi2clr.lists.videos import Videos

_MOST_TOLD = 5
_SPLIT = re.compile(
    r'(?i)(videos?_)?(train(ing)?|val(id(at(e|ion))?)?|test(ing)?|dev|eval)(_?set)?'
)


class _Part(NamedTuple):
    """One list. Its names start at `root`. A folder, and videos by name, have no `listing`."""

    root: str
    entries: Iterable[Entry]
    listing: Table | Annotations | None = None
    classes: list[str] | None = None


def read_paths(named: 'Videos', classes: Sequence[str] | None, distributed: bool) -> VideoList:
    parts = _parts(named)
    listings = [part.listing for part in parts if part.listing]
    tables = [each for each in listings if isinstance(each, Table)]
    for table in tables:
        table.choose_columns(other_titles=[each.titles for each in tables if each is not table])
    root = os.path.commonpath({part.root for part in parts})
    lists = [_under(root, part) for part in parts]
    entries = later_wins(list(map(list, lists)), root) if listings and lists[1:] else chain(*lists)
    is_kinetics = any('youtube_id' in table.titles for table in tables)
    entries = cut_entries(entries, root, named.window, named.hop, is_kinetics, distributed)
    are_folders = not listings and all(label is None for _, label in named.named_paths())
    classes = classes or parts[0].classes
    videos = VideoList(str(named), root, entries, classes, named.groups, are_folders)
    for listing in listings:
        if listing.label_fault:
            videos.label_fault = f'{listing.file}: {listing.label_fault}'
    if not any(os.path.exists(videos.path(index)) for index in range(len(videos))):
        raise _wrong_root(videos.origin, root, videos.path(0))
    if listings:
        _tell_how_read(videos, listings)
    return videos


def ucf101_classes(folder: Path) -> list[str] | None:
    index = folder / 'classInd.txt'
    return [line.split()[-1] for _, line in lines_of(index)] if index.is_file() else None


def _parts(named: 'Videos') -> list[_Part]:
    parts = []
    class_files: list[ListFile] = []
    for path, label in named.named_paths():
        opened = _open(named, path, label)
        if isinstance(opened, _Part):
            parts.append(opened)
        elif (reader := format_of(opened)) is None:
            parts.append(_table_part(opened, has_root=bool(named.root)))
        elif getattr(reader, 'FILE_FOR_EACH_CLASS', False):
            class_files.append(opened)
            class_reader, place = reader, len(parts)
        else:
            parts.append(_annotated_part(Annotations(reader, [opened])))
    if class_files:
        parts.insert(place, _annotated_part(Annotations(class_reader, class_files)))
    return parts


def _open(named: 'Videos', path: str, label: str | None) -> _Part | ListFile:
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
        return _Part(folder, [Entry(0, segment._replace(path=name).address, label)])
    return ListFile(file, os.path.abspath(root or file.parent), named.options())


def _annotated_part(annotations: Annotations) -> _Part:
    return _Part(annotations.finder.root, annotations.entries(), annotations)


def _table_part(file: ListFile, has_root: bool) -> _Part:
    path = file.path
    if re.fullmatch(r'.+_test_split\d\.txt', path.name):
        raise InputError(f'{path} is a published split; convert it with `mmvi2clr lists hmdb51`')
    table = split_table(path, file.root, file.options, has_root)
    entries = table.entries()
    if re.fullmatch(r'(train|test)list0\d\.txt', path.name) and ucf101_classes(path.parent):
        # As UCF101 is published, one list counts from 1 and the other has no labels.
        entries = (entry._replace(label=Path(entry.name).parent.name) for entry in entries)
        return _Part(table.finder.root, entries, table, ucf101_classes(path.parent))
    return _Part(table.finder.root, entries, table)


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
    return [Entry(0, name, label) for name in names]


def _under(root: str, part: _Part) -> Iterator[Entry]:
    """Its entries, with names that start at `root`. Each list must find some of its own."""
    missing, is_found = '', not part.listing
    for entry in part.entries:
        if not is_found:
            path = Segment.at(address_under(part.root, entry.name)).path
            is_found = os.path.exists(path)
            missing = missing or path
        if part.root != root:
            address = address_under(part.root, entry.name)
            entry = entry._replace(name=address.removeprefix(os.path.join(root, '')))
        yield entry
    if part.listing and missing and not is_found:
        raise _wrong_root(part.listing.file, part.root, missing)


def _wrong_root(origin: object, root: str, missing: str) -> InputError:
    return InputError(
        f'{origin}: its videos are not under {root} (there is no {missing}); '
        'give the folder where its paths start with --video-root'
    )


def _tell_how_read(videos: VideoList, listings: list[Table | Annotations]) -> None:
    how = '; '.join(f'{each.file}: {each.describe()}' for each in listings[:_MOST_TOLD])
    if more := listings[_MOST_TOLD:]:
        how += f'; and {len(more)} more'
    files, segments, classes = videos.counts()
    counts = {'videos': files, 'segments': segments, 'classes': classes}
    told = ', '.join(f'{count} {what}' for what, count in counts.items() if count)
    warn_once(f'Read {how}: {told}.', logging.INFO)
    for each in listings:
        if moved := each.finder.moved:
            listed, found = next(iter(moved.items()))
            warn_once(
                f'{each.file}: {len(moved)} videos are not where it says, and were found under '
                f'{each.finder.root}, as {listed} is {found}.'
            )
