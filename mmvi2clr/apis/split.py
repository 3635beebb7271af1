"""The Python API of `mmvi2clr split`."""

from pathlib import Path

from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.split import split_rows
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.lists.writing import entry_of, write_list
from mmvi2clr.utils.errors import InputError


def split(
    videos: VideosLike,
    output: str | Path,
    *,
    val_share: float = 0.2,
    seed: int = 0,
) -> dict[Path, int]:
    """Writes `train.txt` and `val.txt`, which share no recording and no copy.

    Each class is shared out as evenly as whole recordings allow. If only some videos have a
    label, the others go to `unlabelled.txt`, unless they belong with validation videos.

    Args:
        videos: A folder, a list, a dict of labels, or a `Videos`.
        output: The folder for the lists.
        val_share: The share of each class for validation.
        seed: Another seed gives another split.

    Returns:
        The number of videos in each list that was written.
    """
    if not 0 < val_share < 1:
        raise InputError(f'The share for validation is {val_share}; give a number from 0 to 1.')
    if seed < 0:
        raise InputError(f'The seed is {seed}; give 0 or more.')
    videos = Videos.of(videos)
    files = {part: Path(output, f'{part}.txt') for part in ('train', 'val', 'unlabelled')}
    with Outputs('split', files.values(), inputs=[videos]) as outputs:
        listed = videos.read()
        parts = split_rows(listed, val_share, seed)
        for part, rows in parts.items():
            write_list(outputs.draft(files[part]), (entry_of(listed, row) for row in rows))
    return {files[part]: len(rows) for part, rows in parts.items()}
