"""FINCH beside finch-clust and an exact faiss search, or alone on a GPU.

python benchmarks/finch.py                  # needs faiss-cpu and finch-clust[ann]
python benchmarks/finch.py --device cuda    # needs neither
"""

import argparse
import atexit
import importlib
import subprocess
import sys
from dataclasses import replace
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import torch
from measure import Measurement, hardware, in_fresh_process, measure

from mmvi2clr.clustering import finch, hierarchy, screen
from mmvi2clr.utils.machine import available_cores

WIDTH = 128
FAISS_QUERIES = 8192
DATA = {
    'noise': 'Gaussian noise',
    'collapsed': 'noise within 1e-4 of one direction',
    'clumps': 'four far-apart clumps, each 1e-4 wide',
}


def make_features(kind: str, count: int, device: str = 'cpu') -> torch.Tensor:
    generator = torch.Generator(device).manual_seed(0)
    features = torch.randn(count, WIDTH, generator=generator, device=device)
    if kind != 'noise':
        centres = torch.randn(4, WIDTH, generator=generator, device=device)
        which = torch.arange(count, device=device) % (4 if kind == 'clumps' else 1)
        features = features * 1e-4 + centres[which]
    return torch.nn.functional.normalize(features)


def true_neighbors(features: torch.Tensor, checked: int) -> np.ndarray:
    """By float64 brute force: of a small set's every row, or a large one's first `checked`."""
    points = torch.nn.functional.normalize(features.double())
    points -= points.mean(0)  # Keeps the digits in which collapsed points differ.
    squares, found = points.square().sum(1), []
    for start in range(0, len(points) if len(points) <= 20_000 else min(checked, len(points)), 100):
        scores = torch.addmm(squares, points[start : start + 100], points.T, alpha=-2)
        scores.diagonal(start).fill_(torch.inf)
        found.append(scores.argmin(1))
    return torch.cat(found).cpu().numpy()


def spy_on(module: object, name: str) -> list:
    """Keeps the first result of a function, so that the neighbours checked are the ones timed."""
    function, first = getattr(module, name), []

    def spy(*args, **kwargs):
        result = function(*args, **kwargs)
        first[:] = first or [result]
        return result

    setattr(module, name, spy)
    return first


def run_ours(kind: str, count: int, device: str = 'cpu') -> Measurement:
    finch(make_features(kind, 40_000 if device == 'cuda' else 1000, device))  # Loads the kernels.
    features, first = make_features(kind, count, device), spy_on(hierarchy, 'neighbors_in')
    run = measure(lambda: finch(features), device, repeats=3 if is_quick(count, device) else 1)
    return replace(run, result=(first[0][0].cpu().numpy(), (run.result.amax(1) + 1).tolist()))


def is_quick(count: int, device: str) -> bool:
    return count <= (500_000 if device == 'cuda' else 30_000)


def run_finch_clust(kind: str, count: int) -> Measurement:
    sys.path.remove(str(Path(__file__).resolve().parent))  # This file has the peer's name.
    peer = importlib.import_module('finch.finch')
    features = make_features(kind, count).numpy()
    # Above 20,000 points it searches approximately, with code that is compiled on first use.
    peer.FINCH(features[:2000], ann_threshold=1000 if count > 20_000 else 2000, verbose=False)
    first = spy_on(peer, 'clust_rank')
    run = measure(lambda: peer.FINCH(features, verbose=False))
    return replace(run, result=(first[0][2], list(run.result[1])))


def run_faiss(kind: str, count: int) -> Measurement:
    """The first level's search alone, timed on a sample of the queries and scaled up."""
    import faiss

    features = make_features(kind, count).numpy()
    queries = features[:FAISS_QUERIES]

    def search() -> np.ndarray:
        index = faiss.IndexFlatIP(WIDTH)
        index.add(features)
        return index.search(queries, 2)[1]

    run, scale = measure(search), count / len(queries)
    best, second = run.result.T
    neighbors = np.where(best == np.arange(len(best)), second, best)
    return Measurement((neighbors, []), run.seconds * scale, run.cpu_seconds * scale, run.extra_gb)


def product_seconds(count: int, device: str) -> float:
    """The first level's matrix products and nothing else, timed on a sample of the tiles."""
    dtype, size = screen.fast_dtype(torch.device(device)), screen.tile_size(torch.device(device))
    strips = torch.randn(24, size, WIDTH, device=device).to(dtype)
    pairs, tile = list(combinations_with_replacement(strips, 2)), strips.new_empty(size, size)
    run = measure(lambda: [torch.mm(a, b.T, out=tile) for a, b in pairs], device, repeats=2)
    return run.seconds * (count / size) ** 2 / 2 / len(pairs)


def report(name: str, run: Measurement, truth: np.ndarray, ours: Measurement) -> float:
    neighbors, clusters = run.result
    checked = min(len(neighbors), len(truth))
    recall = float(np.mean(neighbors[:checked] == truth[:checked]))
    print(
        f'  {name:<17}{run.seconds:8.2f} s {run.seconds / ours.seconds:6.1f}x '
        f'{run.cpu_seconds:8.2f} CPU s {run.extra_gb:6.2f} GB  {recall:7.2%} of {checked} right  '
        + ' '.join(map(str, clusters)),
        flush=True,
    )
    return recall


def compare(kind: str, count: int, args: argparse.Namespace) -> bool:
    device = args.device
    print(f'{count:,} x {WIDTH}, {DATA[kind]}', flush=True)
    on_cpu = device == 'cpu'
    ours = in_fresh_process(run_ours, kind, count) if on_cpu else run_ours(kind, count, device)
    truth = true_neighbors(make_features(kind, count, device), args.checked)
    exact = report('mmvi2clr', ours, truth, ours) == 1
    if on_cpu and not args.no_peers:
        if kind == 'noise':
            report('finch-clust', in_fresh_process(run_finch_clust, kind, count), truth, ours)
        report('faiss, one level', in_fresh_process(run_faiss, kind, count), truth, ours)
    if kind == 'noise':
        print(f'  {"bare products":<17}{product_seconds(count, device):8.2f} s', flush=True)
    return exact


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--device', choices=['cpu', 'cuda'], default='cpu')
    parser.add_argument('--sizes', type=int, nargs='+', help='numbers of points')
    parser.add_argument('--data', choices=DATA, nargs='+')
    parser.add_argument('--checked', type=int, default=4000, help='neighbours of a large set')
    parser.add_argument('--no-peers', action='store_true')
    parser.add_argument('--busy', action='store_true', help='with a busy process for each core')
    args = parser.parse_args()
    for _ in range(available_cores() * args.busy):
        atexit.register(subprocess.Popen([sys.executable, '-c', 'while True: pass']).kill)
    small, large = (20_000, 240_000) if args.device == 'cpu' else (240_000, 2_400_000)
    cases = [(kind, small) for kind in DATA] + [('noise', large), ('collapsed', large)]
    if args.sizes or args.data:
        cases = [(kind, count) for count in args.sizes or [small] for kind in args.data or DATA]
    print(f'{hardware(args.device)}, {screen.fast_dtype(torch.device(args.device))} products')
    print('Time, its ratio to ours, CPU time, extra memory, first neighbours, clusters a level')
    if not all([compare(kind, count, args) for kind, count in cases]):
        sys.exit('mmvi2clr missed a true first neighbour')


if __name__ == '__main__':
    main()
