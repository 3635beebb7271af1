"""How a page knows its videos: where they lie, and the keys under which it keeps their labels."""

import base64
import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.report.previews import shown_videos
from mmvi2clr.video.segments import Segment

Lists = Sequence[VideoList | None]

MAX_LISTED = 250_000
_SAMPLED_BYTES = 4096
_KEY_BYTES = 6  # which make eight characters


def split_root(addresses: Sequence[str]) -> tuple[str, list[str]]:
    """The folder that holds them all, with a slash at its end, and their names in it."""
    absolute = [os.path.abspath(address) for address in addresses]
    root = os.path.commonprefix(absolute).rpartition(os.sep)[0] + os.sep
    return root, [address.removeprefix(root) for address in absolute]


def locate(root: str, name: str, page: Path) -> dict[str, str]:
    """The page's `root`. It looks for the video `name` to learn whether the folder has moved."""
    relative = os.path.relpath(root, os.path.abspath(page.parent))
    return {'absolute': root, 'relative': f'./{relative}/', 'sample': name}


def page_data(
    page: Path,
    addresses: Sequence[str],
    labels: Sequence[str] | None,
    lists: Lists,
    shown: Sequence[int],
    needed: Iterable[int],
) -> tuple[dict[str, Any], dict[int, int]]:
    """The data of a page of videos, and the place of each row that it lists.

    The rows `shown` get previews. Of very many rows, it lists only those `needed`.
    """
    rows = range(len(addresses)) if len(addresses) <= MAX_LISTED else sorted(set(needed))
    place_of = {row: place for place, row in enumerate(rows)}
    root, names = split_root([addresses[row] for row in rows])
    listed = _listed(root, names, [labels[row] if labels else '' for row in rows], lists)
    videos = shown_videos(root, names, [place_of[row] for row in shown])
    gallery = {'total': len(addresses), 'listed': listed, 'videos': videos, 'levels': []}
    return {'gallery': gallery, 'root': locate(root, names[0], page)}, place_of


def _listed(root: str, names: list[str], labels: list[str], lists: Lists) -> dict[str, Any]:
    """The other videos that `lists` label are appended, so that a download has those too."""
    real_path = cache(os.path.realpath)
    places: dict[str, dict[tuple, int]] = defaultdict(dict)
    for at, name in enumerate(names if any(lists) else ()):
        path, start, end = Segment.at(root + name)
        places[real_path(path)][start, end] = at
    rows = {}
    for listed in filter(None, lists):
        for row, label in enumerate(listed.label_names()):
            rows[listed.address(row)] = label, listed.is_confirmed(row)
    is_confirmed = {}
    for address, (label, confirmed) in rows.items():
        path, start, end = Segment.at(address)
        in_file = places[real_path(path)]
        if (start, end) in in_file:
            is_confirmed[in_file[start, end]] = confirmed
        elif (label or confirmed) and not any(start < to and since < end for since, to in in_file):
            is_confirmed[len(names)] = confirmed
            names.append(os.path.relpath(address, root))
            labels.append(label)
    return {
        'names': names,
        'keys': ''.join(video_keys([os.path.normpath(root + name) for name in names])),
        'labels': labels if any(labels) else [],
        'list': ', '.join(each.origin for each in lists if each),
        'rows': list(is_confirmed),
        'confirmed': [at for at, confirmed in is_confirmed.items() if confirmed],
    }


def video_keys(addresses: Sequence[str]) -> list[str]:
    """A video keeps its key when its folder moves, and whichever videos it is listed with."""
    segments = [Segment.at(address) for address in addresses]
    alike = defaultdict(list)
    for path in dict.fromkeys(segment.path for segment in segments):
        alike[_identity(path)].append(path)
    identities = {}
    for identity, paths in alike.items():
        # Copies with one name differ by their folders, and the oldest stays as it was without them.
        if len(paths) > 1:
            paths.sort(key=os.path.getctime)
            for path, name in zip(paths, split_root(paths)[1], strict=True):
                identities[path] = f'{identity} {name}'
        identities[paths[0]] = identity
    return [_key(f'{identities[path]} {start} {end}') for path, start, end in segments]


def _identity(path: str) -> str:
    """The file's name, its size and a few of its bytes. What is no readable file has its path."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return path
    with open(path, 'rb', buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(size // 2)
        sample = hashlib.sha256(file.read(_SAMPLED_BYTES)).hexdigest()
    return f'{os.path.basename(path)} {size} {sample}'


def _key(text: str) -> str:
    digest = hashlib.sha256(text.encode(errors='surrogateescape')).digest()
    return base64.urlsafe_b64encode(digest[:_KEY_BYTES]).decode()
