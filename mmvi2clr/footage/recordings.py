"""Which videos of a list come from one recording."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mmvi2clr.footage.copies import copy_pairs
from mmvi2clr.footage.files import ListedFiles
from mmvi2clr.footage.fingerprints import Fingerprint, without_brightness
from mmvi2clr.footage.neighbours import Link, Points, nearest_links
from mmvi2clr.lists.sources import numbered
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.probe.standardizer import unit_length

# Chosen with benchmarks/copies.py on training videos.
_LAYOUT_SHARE = 0.25
_COLOURS_USED = 768
_SAME_SCENE = 0.8
_SIMILAR_SCENE = 0.4
_MOST_FILES_OF_SIMILAR_SCENES = 20
_SCENE_NEIGHBOURS = 8
_FEATURE_NEIGHBOURS = 3
_NEAR_IN_FEATURES = 0.4  # of the usual distance between two videos of one class

logger = logging.getLogger('mmvi2clr')


@dataclass(frozen=True)
class Recordings:
    """The recordings of N videos. They are numbered from 0, in the order in which they appear.

    Attributes:
        numbers: (N,) equal for videos that must be held out together.
        known: (N,) likewise, but only by files, named sources and copies, and not by lookalikes.
        are_named: Whether the user has named every video's source.
        scenes: (N, D) unit rows that are alike for like scenes, or 0 for an unreadable video.
    """

    numbers: np.ndarray
    known: np.ndarray
    are_named: bool
    scenes: np.ndarray


def recordings_of(
    videos: VideoList,
    rows: Iterable[int] | None = None,
    *,
    features: np.ndarray | None = None,
    distributed: bool = False,
) -> Recordings:
    """Joins the parts of a file, the files of a source, copies, and unnamed lookalikes.

    Args:
        videos: The list.
        rows: Which of its rows, by default all. They may repeat.
        features: One for each of `rows`. They stand in for the frames if most cannot be read.
        distributed: Whether all ranks make this call, and share the decoding.
    """
    files = ListedFiles(videos, rows, distributed)
    file_of_row = files.of_row.tolist()
    names = _named_sources(videos, files.rows)
    groups = DisjointSet(range(len(files.paths)))
    _merge_equal(groups, zip(file_of_row, names, strict=True))
    longest = _longest_of_each_file(files)
    _merge_equal(groups, ((file, files.hashes[file]) for file in longest))
    for copy, original, _ in copy_pairs(files.stretches, files.moving):
        groups.merge(files.of_stretch[copy], files.of_stretch[original])
    known = numbered(groups[file] for file in file_of_row)

    labels = ['' if videos.label_fault else videos.label(row) for row in files.rows]
    unnamed = {file for file, name in zip(file_of_row, names, strict=True) if not name}
    if features is not None and len(longest) < len(files.paths) / 2:
        scenes = unit_length(features - features.mean(0)).astype(np.float32)
        links = _links_by_features(Points(scenes, files.of_row), labels) if unnamed else []
    else:
        by_file = _scenes(longest, len(files.paths))
        scenes = by_file[files.of_row]
        points = Points(by_file, np.arange(len(by_file)))
        links = nearest_links(points, points, _SCENE_NEIGHBOURS) if unnamed else []
    links = [link for link in links if link.first in unnamed or link.second in unnamed]
    _merge_lookalikes(groups, links, file_of_row, labels)
    numbers = numbered(groups[file] for file in file_of_row)
    if numbers.max() < known.max():
        logger.info(
            f'{videos.origin}: {len(files.paths)} files seem to come from {groups.n_subsets} '
            'recordings. If you know their recordings, give --groups or a source column.'
        )
    return Recordings(numbers, known, not unnamed, scenes)


def _named_sources(videos: VideoList, rows: list[int]) -> list[str]:
    """Each row's source, or '' where the list's names say no more than the files do."""
    pairs = {(videos.source(row), videos.path(row)) for row in range(len(videos))}
    files_of_name = Counter(name for name, _ in pairs)
    is_one_name = len(files_of_name) == 1  # such as 'youtube'
    repeats_the_files = max(files_of_name.values()) == 1 and (
        videos.groups is not None or all(Path(name).stem == Path(path).stem for name, path in pairs)
    )
    if is_one_name or repeats_the_files:
        return [''] * len(rows)
    return [videos.source(row) for row in rows]


def _merge_equal(groups: DisjointSet, keys: Iterable[tuple[int, Hashable]]) -> None:
    first_with_key: dict[Hashable, int] = {}
    for file, key in keys:
        if key:
            groups.merge(file, first_with_key.setdefault(key, file))


def _longest_of_each_file(files: ListedFiles) -> dict[int, Fingerprint]:
    by_length = sorted(files.fingerprints.items(), key=lambda item: len(item[1].thumbnails))
    return {files.of_stretch[stretch]: fingerprint for stretch, fingerprint in by_length}


def _scenes(prints: dict[int, Fingerprint], num_files: int) -> np.ndarray:
    """Each file's colours and layout as a unit row."""
    if not prints:
        return np.zeros((num_files, 1), np.float32)
    colours = np.stack([each.colours for each in prints.values()], dtype=np.float32)
    colours = colours[:, np.argsort(colours.sum(0))[-_COLOURS_USED:]]
    layouts = np.stack([each.thumbnails.mean(0) for each in prints.values()])
    parts = [(1 - _LAYOUT_SHARE, colours), (_LAYOUT_SHARE, without_brightness(layouts))]
    readable = np.hstack([share**0.5 * unit_length(part) for share, part in parts])
    scenes = np.zeros((num_files, readable.shape[1]), np.float32)
    # What all videos have in common, such as one camera's view, tells no recordings apart.
    scenes[list(prints)] = unit_length(readable - readable.mean(0))
    return scenes


def _links_by_features(points: Points, labels: list[str]) -> list[Link]:
    """Features also show the class, so only rows that are far nearer than classmates are linked."""
    classes = numbered(labels)
    shuffled = np.random.default_rng(0).permutation(len(classes))
    by_class = shuffled[np.argsort(classes[shuffled], kind='stable')]
    firsts, seconds = by_class[:-1], by_class[1:]
    are_classmates = classes[firsts] == classes[seconds]
    if not are_classmates.any():
        return []
    cosines = np.einsum('ij,ij->i', points.vectors[firsts], points.vectors[seconds])
    near = _NEAR_IN_FEATURES * np.median(1 - cosines[are_classmates])
    links = nearest_links(points, points, _FEATURE_NEIGHBOURS)
    return [link._replace(similarity=1) for link in links if 1 - link.similarity < near]


def _merge_lookalikes(
    groups: DisjointSet, links: list[Link], file_of_row: list[int], labels: list[str]
) -> None:
    """A false link costs little while a group stays small, and a missed one flatters the scores."""
    totals = Counter(labels)
    contents: dict[int, Counter[str]] = defaultdict(Counter)
    for file, label in zip(file_of_row, labels, strict=True):
        contents[groups[file]][label] += 1
    for similarity, first, second in links:
        if similarity < _SIMILAR_SCENE or groups.connected(first, second):
            continue
        joined = contents[groups[first]] + contents[groups[second]]
        size = groups.subset_size(first) + groups.subset_size(second)
        takes_a_class = any(count > max(1, totals[label] / 2) for label, count in joined.items())
        is_small = size <= _MOST_FILES_OF_SIMILAR_SCENES and not takes_a_class
        if similarity >= _SAME_SCENE or is_small:
            groups.merge(first, second)
            contents[groups[first]] = joined
