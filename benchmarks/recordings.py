"""How well `search` and `timeline` do on recordings that are joined from labelled videos.

    python benchmarks/recordings.py MODEL FOLDER ucf10/val.txt sports9/val.txt

The classes are the videos' folders. Give lists that MODEL was not trained on.
"""

import argparse
from itertools import islice
from pathlib import Path
from statistics import mean

import numpy as np
from joined import FPS, activity_recordings, encode, frames_of
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from mmvi2clr.apis import Embeddings, Videos, cluster, embed, load_pretrained, search, timeline

WINDOW = 2


def accuracy(truth: list[str], found: np.ndarray) -> float:
    table = contingency_matrix(truth, found)
    return 100 * table[linear_sum_assignment(table, maximize=True)].sum() / len(truth)


def by_frame(windows: Embeddings, clusters: np.ndarray, truths: dict[str, list[str]]) -> np.ndarray:
    parts = []
    for path, truth in truths.items():
        own = windows.paths == path
        middles = (windows.starts + windows.ends)[own] / 2
        parts.append(clusters[own][abs(np.arange(len(truth))[:, None] / FPS - middles).argmin(1)])
    return np.concatenate(parts)


def timeline_scores(windows: Embeddings, truths: dict[str, list[str]]) -> dict[str, float]:
    truth = [label for each in truths.values() for label in each]
    k = len(set(truth))
    found = {
        'timeline': by_frame(windows, timeline(windows, k=k).clusters, truths),
        'timeline without k': by_frame(windows, timeline(windows).clusters, truths),
        'as the paper': by_frame(windows, timeline(windows, k=k, as_paper=True).clusters, truths),
        'plain FINCH': by_frame(windows, cluster(windows, k=k).clusters['k'], truths),
        'equal split': np.arange(len(truth)) * k // len(truth),
    }
    return {name: accuracy(truth, clusters) for name, clusters in found.items()}


def first_hits(model, windows: Embeddings, truths: dict[str, list[str]], folder: Path, count: int):
    """For each query, whether the first hit overlaps its place, and that hit's seconds."""
    random, lengths = np.random.default_rng(2), np.array([len(each) for each in truths.values()])
    for number in range(count):
        at = random.choice(len(lengths), p=lengths / lengths.sum())
        path, frames = list(truths)[at], int(random.uniform(2, 5) * FPS)
        first = int(random.integers(lengths[at] - frames))
        query = folder / f'.query_{number}.mp4'
        encode(query, islice(frames_of(path), first, first + frames), (128, 96), crf=28)
        (hit,) = search(model, windows, query, top=1)
        is_there = hit.path == path and hit.start < (first + frames) / FPS and first / FPS < hit.end
        yield is_there, hit.end - hit.start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('model')
    parser.add_argument('folder', type=Path)
    parser.add_argument('lists', nargs='+')
    parser.add_argument('--recordings', type=int, default=18)
    parser.add_argument('--queries', type=int, default=50)
    args = parser.parse_args()

    truths = activity_recordings(args.lists, args.folder, args.recordings)
    print(f'{len(truths)} recordings, {sum(map(len, truths.values())) / FPS / 60:.1f} minutes')
    model = load_pretrained(args.model)
    parts = {path: embed(model, Videos(path, window=WINDOW), num_workers=0) for path in truths}
    windows = Embeddings.joined(list(parts.values()))
    windows.save(args.folder / '.windows.npz')
    each = [timeline_scores(part, {path: truths[path]}) for path, part in parts.items()]
    print(f'{"Frame accuracy":20}{"each alone":>12}{"all together":>14}')
    for name, together in timeline_scores(windows, truths).items():
        print(f'{name:20}{mean(scores[name] for scores in each):12.1f}{together:14.1f}', flush=True)
    if args.queries:
        found, seconds = zip(
            *first_hits(model, windows, truths, args.folder, args.queries), strict=True
        )
        print(f'{sum(found)} of {len(found)} first hits overlap the true place.')
        print(f'They last {mean(seconds):.1f} s on average, and at most {max(seconds):.1f} s.')


if __name__ == '__main__':
    main()
