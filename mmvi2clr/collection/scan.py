"""Finding a collection's bad videos by decoding every frame."""

from pathlib import Path
from typing import Any, cast

from mmvi2clr.collection.outcome import Outcome, process_all
from mmvi2clr.datasets.list_writing import entry_of
from mmvi2clr.datasets.lists import read_videos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import BadFile, Video
from mmvi2clr.video.excerpt import Excerpt
from mmvi2clr.video.process import DEFAULT_TIMEOUT, run


def scan(
    collection: Path,
    out: Path,
    root: Path | None = None,
    workers: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    **listing: Any,
) -> Outcome:
    """Writes `clean.txt` and `bad.tsv` in `out`."""
    videos = read_videos(collection, root, **listing)
    clean = out / 'clean.txt'
    if clean.exists() and collection.exists() and clean.samefile(collection):
        raise InputError(f'{collection} would be overwritten; choose another folder with --out')

    def check(index: int) -> list[tuple[str, str, str]]:
        run(_decode_all, videos.address(index), timeout=timeout, decoder='pyav')
        return [entry_of(videos, index)]

    return process_all(videos, check, 'Scanning', clean, out / 'bad.tsv', workers)


def _decode_all(video: Video) -> None:
    """A decoder job."""
    for _ in video.frames(range(video.length), (32, 32)):
        pass
    if video.concealed:
        first, count = video.concealed[0], len(video.concealed)
        second = cast(Excerpt, video).whole.times[first]  # only PyAV reports damage
        more = f' and {count - 1} or more others' if count > 1 else ''
        raise BadFile(f'it is damaged: FFmpeg had to conceal frame {first} ({second:.2f} s){more}')
