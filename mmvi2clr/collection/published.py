"""The published splits of UCF101, HMDB51 and Kinetics, as MMAction2 lists."""

import csv
import logging
import os
from collections import defaultdict
from pathlib import Path, PurePosixPath

from mmvi2clr.datasets.cutting import is_trimmed
from mmvi2clr.datasets.list_writing import write_lines, write_list
from mmvi2clr.datasets.lists import read_videos, ucf101_classes
from mmvi2clr.datasets.tables import lines_of
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.durations import durations
from mmvi2clr.video.segments import Segment

logger = logging.getLogger('mmvi2clr')

Splits = dict[str, list[tuple[str, str]]]
"""For each part, such as train, its videos' published names and class names."""


def convert(
    dataset: str,
    annotations: Path,
    out: Path,
    split: int = 1,
    videos: Path | None = None,
    class_file: Path | None = None,
) -> dict[Path, int]:
    """Writes a list for each part and `classes.txt`, and returns each list's length.

    With `videos`, entries point to the files found there, and those not found are left out.
    """
    if not annotations.exists():
        raise InputError(f'{annotations} does not exist; give the published annotations')
    readers = {'ucf101': _ucf101, 'hmdb51': _hmdb51, 'kinetics': _kinetics}
    parts = readers[dataset](annotations, split)
    named = {label for entries in parts.values() for _, label in entries if label}
    if class_file:
        classes = [line for _, line in lines_of(class_file)]
    else:
        classes = ucf101_classes(annotations) or sorted(named)
        if dataset == 'kinetics' and len(classes) not in (0, 400, 600, 700):
            logger.warning(
                f'{annotations} has only {len(classes)} classes; '
                'for the usual numbers, give the full label map with --classes.'
            )
    if unknown := named - set(classes):
        raise InputError(
            f'{class_file or annotations}: the class {min(unknown)!r} is not in the class list; '
            'give one that names every class, one a line'
        )
    if videos:
        parts = _locate(parts, videos, by_youtube_id=dataset == 'kinetics')
    numbers = {name: str(number) for number, name in enumerate(classes)} | {'': ''}
    for part, entries in parts.items():
        write_list(out / f'{part}.txt', ((name, numbers[label]) for name, label in entries))
    if classes:
        write_lines(out / 'classes.txt', classes)
    return {out / f'{part}.txt': len(entries) for part, entries in parts.items()}


def _ucf101(folder: Path, split: int) -> Splits:
    files = {'train': f'trainlist{split:02}.txt', 'val': f'testlist{split:02}.txt'}
    for name in ('classInd.txt', *files.values()):
        if not (folder / name).is_file():
            raise InputError(f'{folder} has no {name}; give the unpacked ucfTrainTestlist folder')
    parts: Splits = {}
    for part, file in files.items():
        names = [line.split()[0] for _, line in lines_of(folder / file)]
        parts[part] = [(name, name.split('/')[0]) for name in names]
    return parts


def _hmdb51(folder: Path, split: int) -> Splits:
    ending = f'_test_split{split}.txt'
    files = sorted(folder.glob(f'[!.]*{ending}'))
    if not files:
        raise InputError(f'{folder} has no *{ending}; give the unpacked folder of split files')
    parts: Splits = {'train': [], 'val': []}
    for file in files:
        label = file.name.removesuffix(ending)
        for number, line in lines_of(file):
            *name, use = line.rsplit(maxsplit=1)
            if not name or use not in ('0', '1', '2'):
                raise InputError(f'{file}, line {number}: expected a file name, then 0, 1 or 2')
            if use != '0':
                parts['train' if use == '1' else 'val'].append((f'{label}/{name[0]}', label))
    return parts


def _kinetics(source: Path, split: int) -> Splits:
    parts: Splits = defaultdict(list)
    for file in sorted(source.glob('[!.]*.csv')) if source.is_dir() else [source]:
        header: list[str] = []
        for number, line in lines_of(file):
            cells = [cell.strip() for cell in next(csv.reader([line]))]
            if not header:
                header = cells
                continue
            row = dict(zip(header, cells, strict=False))
            try:
                start, end = int(float(row['time_start'])), int(float(row['time_end']))
                name, part = f'{row["youtube_id"]}_{start:06}_{end:06}.mp4', row['split']
                if len(row['youtube_id']) != 11 or not part.isalnum():
                    raise ValueError  # Excel turns an id that starts with a minus into #NAME?.
            except (KeyError, ValueError) as error:
                raise InputError(
                    f'{file}, line {number}: expected youtube_id, time_start, time_end and split, '
                    'separated by commas; use the CSV as published'
                ) from error
            parts['val' if part == 'validate' else part].append((name, row.get('label', '')))
    if not parts:
        raise InputError(f'{source} has no Kinetics rows; give a published CSV, or their folder')
    return parts


def _locate(parts: Splits, folder: Path, by_youtube_id: bool) -> Splits:
    """Finds each video whatever its subfolder and extension."""
    on_disk = read_videos(folder)
    found = defaultdict(list)
    for index in range(len(on_disk)):
        found[PurePosixPath(on_disk.name(index)).stem].append(on_disk.path(index))
    located: Splits = {}
    for part, entries in parts.items():
        located[part] = []
        for name, label in entries:
            stem = PurePosixPath(name).stem
            paths = found.get(stem) or (found.get(stem[:11]) if by_youtube_id else None)
            if paths:
                exact = (path for path in paths if path.endswith(os.sep + name))
                located[part].append((next(exact, paths[0]), label))
                if stem not in found:  # under its id alone, it may be the whole upload
                    start, end = map(int, stem.split('_')[-2:])
                    located[part][-1] = (Segment(paths[0], start, end).address, label)
        located[part] = _cut_once(located[part])
        if lost := len(entries) - len(located[part]):
            logger.warning(f'{lost} of {len(entries)} {part} videos are not in {folder}.')
    if not any(located.values()):
        example = next(name for entries in parts.values() for name, _ in entries)
        raise InputError(f'{folder} holds none of the videos, such as {example}; check --videos')
    return located


def _cut_once(entries: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Leaves the times of the files that are longer than them, and drops those that end before."""
    segments = [Segment.at(address) for address, _ in entries]
    lengths = durations(segment.path for segment in segments if not segment.is_whole)
    kept = []
    for segment, (_, label) in zip(segments, entries, strict=True):
        length = lengths.get(segment.path, 0)
        if is_trimmed(segment, length):
            kept.append((segment.path, label))
        elif segment.start < length:
            kept.append((segment.address, label))
    return kept
