"""How many frames `timeline` gets right on real sequences, given the number of activities.

    python benchmarks/sequences.py FOLDER

The folder holds NAME_N.npz files of features with their true `labels`. Their activities are of
nearly equal length, so each is also scored with every activity cut to between all and an eighth.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from recordings import accuracy

from mmvi2clr.apis import Embeddings, timeline
from mmvi2clr.probe.standardizer import unit_length

UNEVEN_DRAWS = 3


def uneven_rows(truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    activities = np.split(np.arange(len(truth)), np.flatnonzero(np.diff(truth)) + 1)
    kept = [rows[: max(2, round(len(rows) * 2 ** random.uniform(-3, 0)))] for rows in activities]
    return np.concatenate(kept)


def scores(features: np.ndarray, truth: np.ndarray) -> list[float]:
    k = len(set(truth))
    frames = np.arange(len(truth))
    paths = np.array(['a.mp4'] * len(truth))
    rows = Embeddings(
        paths, features, features[:, :0], unit_length(features), starts=frames, ends=frames + 1
    )
    found = [
        timeline(rows, k=k).clusters,
        timeline(rows, k=k, as_paper=True).clusters,
        frames * k // len(truth),
    ]
    return [accuracy(truth.tolist(), clusters) for clusters in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('folder', type=Path)
    args = parser.parse_args()

    random = np.random.default_rng(1)
    results = defaultdict(list)
    for file in sorted(args.folder.glob('*.npz')):
        name = file.stem.rpartition('_')[0]
        with np.load(file) as arrays:
            features = arrays['features'].astype(np.float32)
            truth = arrays['labels']
        results[name].append(scores(features, truth))
        for _ in range(UNEVEN_DRAWS):
            rows = uneven_rows(truth, random)
            results[f'{name}, uneven'].append(scores(features[rows], truth[rows]))
    print(f'{"":20}{"default":>12}{"--as-paper":>12}{"equal split":>12}')
    for name, each in results.items():
        print(f'{name:20}' + ''.join(f'{mean:12.1f}' for mean in np.mean(each, axis=0)))


if __name__ == '__main__':
    main()
