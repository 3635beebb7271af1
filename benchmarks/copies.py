"""How well copies and the clips of one recording are found, and how the time grows.

    python benchmarks/copies.py ucf10/videos --groups '.*_g[0-9]+'

It makes copies of real videos, and looks for them among all. OpenCV's pHash of the frames is the
peer, at its best threshold. `--groups` tells the true recordings, which `split` is not told.
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import av
import cv2
import numpy as np

from mmvi2clr.collection.split import split_rows
from mmvi2clr.datasets import Videos
from mmvi2clr.footage.copies import compare_with, find_copies
from mmvi2clr.footage.fingerprints import SIDE, fingerprints
from mmvi2clr.video.segments import Segment
from mmvi2clr.video.writing import write_video

KINDS = ('re-encoded', 'rescaled', 'trimmed', 'letterboxed', 'all four')


def decoded(path: str) -> tuple[list[np.ndarray], float]:
    with av.open(path) as file:
        frames = [frame.to_ndarray(format='rgb24') for frame in file.decode(video=0)]
        return frames, float(file.streams.video[0].average_rate)


def write_copy(original: str, copy: Path, kind: str, random: np.random.Generator) -> None:
    frames, fps = decoded(original)
    if kind in ('rescaled', 'all four'):
        frames = [cv2.resize(f, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA) for f in frames]
    if kind in ('trimmed', 'all four'):
        length = int(len(frames) * random.uniform(0.4, 0.8))
        frames = frames[random.integers(len(frames) - length + 1) :][:length]
    if kind in ('letterboxed', 'all four'):
        bars = random.permutation([2 * random.integers(5, 20), 0])
        frames = [np.pad(frame, [(bars[0],) * 2, (bars[1],) * 2, (0, 0)]) for frame in frames]
    write_video(copy, frames, fps, crf={'re-encoded': 32, 'all four': 28}.get(kind, 23))


def phash_distances(paths: list[str]) -> np.ndarray:
    """The mean of the bits by which one video's frames differ from their nearest in another."""
    hashes = []
    for path in paths:
        small = [
            cv2.resize(f, (32, 32), interpolation=cv2.INTER_AREA) for f in decoded(path)[0][::3]
        ]
        hashes.append(np.concatenate(list(map(cv2.img_hash.pHash, small))))
    signs = [np.unpackbits(each, axis=1).astype(np.float32) - 0.5 for each in hashes]
    starts = np.cumsum([0, *map(len, signs[:-1])])
    everything = np.concatenate(signs).T
    return np.stack(
        [np.minimum.reduceat(32 - 2 * s @ everything, starts, 1).mean(0) for s in signs]
    )


def report_copies(originals: list[str], count: int, seed: int, with_peer: bool) -> None:
    random = np.random.default_rng(seed)
    chosen = random.choice(len(originals), count, replace=False).tolist()
    kinds = [KINDS[number % len(KINDS)] for number in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        copies = [f'{folder}/{number}.mp4' for number in range(count)]
        for row, copy, kind in zip(chosen, copies, kinds, strict=True):
            write_copy(originals[row], Path(copy), kind, random)
        firsts = {copy: original for copy, original, _ in find_copies(originals + copies)}
        distances = phash_distances(originals + copies) if with_peer else None
    size = len(originals)
    matched: Counter[str] = Counter()
    for copy, (row, kind) in enumerate(zip(chosen, kinds, strict=True), size):
        # An original may itself be a copy of another.
        matched[kind] += firsts.get(copy, copy) == firsts.get(row, row)
    print(f'{matched.total()} of {count} copies are matched to their original: {dict(matched)}')
    others = find_copies(originals)
    print(f'{len(others)} pairs among the {size} originals:')
    for copy, original, similarity in others:
        print(f'  {Path(originals[copy]).name} {Path(originals[original]).name} {similarity:.3f}')
    if distances is not None:
        np.fill_diagonal(distances, 64)
        among = np.minimum(distances, distances.T)[:size, :size][np.triu_indices(size, 1)]
        to_originals = distances[size:, :size]
        is_right = to_originals.argmin(1) == chosen
        for allowed in (5, 50):
            found = is_right & (to_originals.min(1) < np.sort(among)[allowed])
            print(f'pHash, with {allowed} pairs among the originals: {found.sum()} of {count}')


def report_split(videos: Videos) -> None:
    sources = videos.read().sources
    unnamed = videos.replace(groups=None).read()
    shares = []
    for seed in range(10):
        parts = split_rows(unnamed, 0.2, seed)
        shares.append(np.isin(sources[parts['val']], sources[parts['train']]).mean())
    print(
        f'Validation videos with their recording in training, in 10 splits: {np.mean(shares):.1%} '
        f'({min(shares):.1%} to {max(shares):.1%})'
    )


def report_growth(originals: list[str], counts: list[int]) -> None:
    """Decoding costs the same for each video, so real fingerprints are shuffled into new ones."""
    real = [each.thumbnails for each in fingerprints(list(map(Segment.at, originals))) if each]
    random = np.random.default_rng(0)
    for count in counts:
        shuffles = [random.permutation(SIDE * SIDE) for _ in range(count // len(real) + 1)]
        trained = [thumbnails[:, cells] for cells in shuffles for thumbnails in real][:count]
        planted = {}
        for row in random.choice(count, 500, replace=False).tolist():
            trimmed = trained[row][random.integers(5) :]
            noisy = (trimmed + random.normal(0, 1, trimmed.shape)).round().clip(0, 255)
            planted[row] = noisy.astype(np.uint8)
        started = time.process_time()
        found = len(compare_with(planted, trained)[0])
        seconds = time.process_time() - started
        print(f'{count:,} videos: {seconds:.1f} CPU s; {found} of {len(planted)} copies found')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('videos', help='a folder or a list')
    parser.add_argument('--groups', help='the part of a name that tells the true recording')
    parser.add_argument('--copies', type=int, default=125)
    parser.add_argument('--seed', type=int, default=0)
    parser.add_argument('--no-peer', action='store_true')
    parser.add_argument('--sizes', type=int, nargs='*', default=[10_000, 100_000])
    args = parser.parse_args()
    videos = Videos(args.videos, groups=args.groups)
    originals = videos.read().addresses()
    if args.copies:
        report_copies(originals, args.copies, args.seed, not args.no_peer)
    if videos.read().sources is not None:
        report_split(videos)
    report_growth(originals, args.sizes)


if __name__ == '__main__':
    main()
