"""Finding a collection's bad videos by decoding every frame."""

from pathlib import Path

from mmvi2clr.collection.outcome import Outcome, sift
from mmvi2clr.datasets.clips import decode_all
from mmvi2clr.datasets.decoding.process import DEFAULT_TIMEOUT, run
from mmvi2clr.datasets.lists import read_videos
from mmvi2clr.errors import InputError


def scan(
    source: Path,
    out: Path,
    root: Path | None = None,
    workers: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Outcome:
    """Writes `clean.txt` and `bad.tsv` in `out`."""
    videos = read_videos(source, root)
    clean = out / 'clean.txt'
    if clean.exists() and clean.samefile(source):
        raise InputError(f'{source} would be overwritten; choose another folder with --out')

    def check(index: int) -> str:
        run(decode_all, videos.path(index), timeout=timeout)
        return videos.path(index)

    return sift(videos, check, 'Scanning', clean, out / 'bad.tsv', workers)
