"""The twin of `mmvi2clr split`."""

from pathlib import Path
from typing import Any

from mmvi2clr.collection.split import split_rows
from mmvi2clr.datasets.list_writing import entry_of, write_list
from mmvi2clr.datasets.videos import Videos, VideosLike
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import all_or_none, check_writable


def split(
    videos: VideosLike,
    output: str | Path,
    *,
    val_share: float = 0.2,
    seed: int = 0,
    model: Any = None,
    duplicate_similarity: float = 0.99,
) -> dict[Path, int]:
    """Writes `train.txt` and `val.txt`, which share no recording and no copy.

    Each class is shared out as evenly as whole recordings allow. If only some videos have a
    label, the others go to `unlabelled.txt`, unless they belong with validation videos.

    Args:
        videos: A folder, a list, a dict of labels, or a `Videos`.
        output: The folder for the lists.
        val_share: The share of each class for validation.
        seed: Another seed gives another split.
        model: An encoder that finds near-duplicates too.
        duplicate_similarity: Videos at least this alike are near-duplicates.

    Returns:
        The number of videos in each list that was written.

    Example:
        >>> split(Videos('labels.csv', groups='^cam[0-9]+'), 'lists')
        {PosixPath('lists/train.txt'): 160, PosixPath('lists/val.txt'): 40}
    """
    if not 0 < val_share < 1:
        raise InputError(f'The share for validation is {val_share}; give a number from 0 to 1.')
    named, output = Videos.of(videos), Path(output)
    listed = named.read()
    for name in ('train', 'val', 'unlabelled'):
        check_writable(output / f'{name}.txt', [path for path, _ in named.named_paths()])
    parts = split_rows(listed, val_share, seed, model, duplicate_similarity)
    with all_or_none(output) as staging:
        for name, rows in parts.items():
            write_list(staging / f'{name}.txt', (entry_of(listed, row) for row in rows))
    return {output / f'{name}.txt': len(rows) for name, rows in parts.items()}
