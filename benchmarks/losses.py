"""The step after the encoders: sampling, the three losses with their gradients, the bank update.

    python benchmarks/losses.py

It runs the K400 config's own loss path on a simulated bank, with random rows in place of the
encoders' outputs. The peer is the same path with every video of the bank as a negative.
"""

import argparse
import ctypes
import tempfile
from statistics import median
from unittest.mock import patch

import torch
from measure import hardware, measure
from simulated import CONFIG, paused_runner, random_batch, random_outputs

BATCH, STEPS = 32, 15


def cost(videos: int, clusters: int, options: dict) -> tuple[float, float, float]:
    """The median step's milliseconds and CPU milliseconds, and the peak extra megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        model = paused_runner(CONFIG, videos, clusters, folder, options).model
    outputs = {name: rows.requires_grad_() for name, rows in random_outputs(model, BATCH).items()}
    device = outputs['video'].device

    def step(batch: dict) -> torch.Tensor:
        loss, _ = model.parse_losses(model(**batch, mode='loss'))
        loss.backward()
        return loss

    runs = []
    ctypes.CDLL(None).malloc_trim(0)  # Or the steps would reuse memory unseen.
    with patch.object(model, 'encode', lambda *_, **__: outputs):
        for index in torch.randperm(videos)[: STEPS * BATCH].split(BATCH):
            batch = model.data_preprocessor(random_batch(index, (1, 1, 1, 1, 3)))
            before = model.bank.rows['video'][index]
            runs.append(measure(lambda batch=batch: step(batch), device.type))
            assert runs[-1].result.isfinite(), 'the loss is not finite'
            assert not torch.equal(before, model.bank.rows['video'][index]), 'no bank update'
    assert all(outputs[name].grad.any() for name in ('video', 'image', 'joint')), 'no gradient'
    return (
        1e3 * median(run.seconds for run in runs),
        1e3 * median(run.cpu_seconds for run in runs),
        1e3 * max(run.extra_gb for run in runs),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--videos', type=int, default=240_000)
    parser.add_argument('--clusters', type=int, default=50_000)
    args = parser.parse_args()
    videos, clusters = args.videos, args.clusters
    cases = {
        'as shipped': (videos, clusters, {}),
        'a quarter of the videos': (videos // 4, min(clusters, videos // 4), {}),
        'in the warm-up': (videos, clusters, {'default_hooks.clustering.warmup': 0.5}),
        'max_centers=4096': (videos, clusters, {'model.losses.center.max_centers': 4096}),
        'all videos as negatives': (videos, clusters, {'model.negatives.count': videos}),
    }
    device = 'cuda' if torch.cuda.is_available() else 'cpu'
    print(f'{hardware(device)}; {videos:,} videos, {clusters:,} clusters, batch {BATCH}')
    print(f'{"":26}{"ms":>8}{"ratio":>7}{"CPU ms":>8}{"extra MB":>10}')
    shipped = None
    for name, case in cases.items():
        ms, cpu_ms, mb = cost(*case)
        shipped = shipped or ms
        print(f'{name:26}{ms:8.1f}{ms / shipped:7.2f}{cpu_ms:8.1f}{mb:10.0f}', flush=True)


if __name__ == '__main__':
    main()
