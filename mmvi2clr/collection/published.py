"""The published splits of UCF101, HMDB51 and Kinetics, as MMAction2 lists."""

import csv
import logging
import os
import re
from collections import defaultdict
from pathlib import Path

from mmvi2clr.lists.cells import lines_of
from mmvi2clr.lists.cutting import is_trimmed
from mmvi2clr.lists.reading import ucf101_classes
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.durations import durations
from mmvi2clr.video.segments import Segment

logger = logging.getLogger('mmvi2clr')

Splits = dict[str, list[tuple[str, str]]]
"""For each part, such as train, its videos' published names and class names."""


def read_published(dataset: str, annotations: Path, split: int) -> Splits:
    if not annotations.exists():
        raise InputError(f'{annotations} does not exist; give the published annotations')
    if dataset == 'ucf101':
        return _ucf101(annotations, split)
    if dataset == 'hmdb51':
        return _hmdb51(annotations, split)
    if dataset == 'kinetics':
        return _kinetics(annotations)
    raise InputError(f'{dataset!r} is not a known data set; give ucf101, hmdb51 or kinetics')


def classes_in_order(
    dataset: str, parts: Splits, annotations: Path, class_file: Path | None
) -> list[str]:
    """Those of `class_file`, or else UCF101's own order, or else sorted."""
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
    return classes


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


def _kinetics(source: Path) -> Splits:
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


def found_in(parts: Splits, folder: Path) -> Splits:
    """Finds each video whatever its subfolder and extension, and leaves out those not there."""
    paths_by_stem = defaultdict(list)
    for path in Videos(folder).read().addresses():
        paths_by_stem[Path(path).stem].append(path)
    located: Splits = {}
    for part, entries in parts.items():
        found = [(_find(name, paths_by_stem), label) for name, label in entries]
        located[part] = _cut_once([(segment, label) for segment, label in found if segment])
        if lost := len(entries) - len(located[part]):
            logger.warning(f'{lost} of {len(entries)} {part} videos are not in {folder}.')
    if not any(located.values()):
        example = next(name for entries in parts.values() for name, _ in entries)
        raise InputError(f'{folder} holds none of the videos, such as {example}; check --videos')
    return located


def _find(name: str, paths_by_stem: dict[str, list[str]]) -> Segment | None:
    stem = Path(name).stem
    if paths := paths_by_stem.get(stem):
        exact = [path for path in paths if path.endswith(os.sep + name)]
        return Segment((exact or paths)[0])
    # A Kinetics video under its id alone may be the whole upload.
    kinetics = re.fullmatch(r'(.{11})_(\d{6})_(\d{6})', stem)
    if kinetics and (paths := paths_by_stem.get(kinetics[1])):
        return Segment(paths[0], int(kinetics[2]), int(kinetics[3]))
    return None


def _cut_once(entries: list[tuple[Segment, str]]) -> list[tuple[str, str]]:
    """Drops the times of files that are cut already, and the files that end before their start."""
    lengths = durations(segment.path for segment, _ in entries if not segment.is_whole)
    kept = []
    for segment, label in entries:
        length = lengths.get(segment.path, 0)
        if is_trimmed(segment, length):
            kept.append((segment.path, label))
        elif segment.start < length:
            kept.append((segment.address, label))
    return kept
