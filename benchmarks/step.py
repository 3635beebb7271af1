"""A whole training step beside that of the two bare backbones.

    python benchmarks/step.py             # the K400 config, on a GPU
    python benchmarks/step.py --compile   # both sides with compiled backbones
    python benchmarks/step.py --small     # shrunk, to try it on a CPU

Ours is an iteration of the runner with its hooks, from uint8 clips in pinned memory, with a
simulated bank. The bare step has the same backbones, precision, memory format and optimiser, its
input ready on the device, and the mean of the features as its loss. Neither decodes a video.
"""

import argparse
import tempfile
from collections.abc import Callable
from itertools import count
from statistics import median
from typing import Any

import torch
from measure import hardware, measure
from simulated import CONFIG, paused_runner, random_batch

from mmvi2clr.cli.arguments import add_cfg_options
from mmvi2clr.models.backbones import pool

SMALL = {
    'train_dataloader.batch_size': 2,
    'train_dataloader.dataset.clip.clip_len': 8,
    'train_dataloader.dataset.clip.size': 32,
}
ROUNDS = 3


def loader_batch(runner: Any) -> dict[str, Any]:
    loader = runner.train_dataloader
    index = torch.randperm(len(loader.dataset))[: loader.batch_size]
    batch = random_batch(index, loader.dataset[0]['inputs'].shape)
    if torch.cuda.is_available():
        batch |= {name: batch[name].pin_memory() for name in ('inputs', 'index', 'readable')}
    return batch


def steps_of(runner: Any, batch: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    model, wrapper, numbers = runner.model, runner.optim_wrapper, count()
    on_device = model.data_preprocessor.cast_data(batch)
    ready = model.data_preprocessor(batch, True)
    clips, frames = ready['clips'], ready['frames']
    if model.channels_last:
        clips = clips.contiguous(memory_format=torch.channels_last_3d)
        frames = frames.contiguous(memory_format=torch.channels_last)

    def bare() -> None:
        with wrapper.optim_context(model):
            loss = pool(model.backbone(clips)).mean() + pool(model.image_backbone(frames)).mean()
        wrapper.update_params(loss)

    return {
        'bare backbones': bare,
        'mmvi2clr': lambda: runner.train_loop.run_iter(next(numbers), batch),
        '  copy to device': lambda: model.data_preprocessor.cast_data(batch),
        '  augmentation': lambda: model.data_preprocessor(on_device, True),
    }


def compare(runner: Any, steps: int, device: str) -> None:
    batch = loader_batch(runner)
    calls = steps_of(runner, batch)

    def repeat(call: Callable[[], Any], times: int) -> None:
        for _ in range(times):
            call()

    for call in calls.values():
        repeat(call, min(3, steps))  # Compiles, and lets cuDNN choose its kernels.
    runs: dict[str, list] = {name: [] for name in calls}
    for _ in range(ROUNDS):  # In turns, so that a drifting clock speed favours neither.
        for name, call in calls.items():
            held = torch.cuda.memory_allocated() / 1e9 if device == 'cuda' else 0
            run = measure(lambda call=call: repeat(call, steps), device)
            runs[name].append((run.seconds / steps, held + run.extra_gb))

    videos, shape = len(batch['index']), ' x '.join(map(str, batch['inputs'].shape[1:5]))
    print(f'{videos} videos of {shape}; median of {ROUNDS} rounds of {steps} steps')
    print(f'{"":18}{"ms":>9}{"ratio":>8}{"clips/s":>10}{"peak GB":>9}')
    clips = batch['inputs'].shape[:2].numel()
    bare = median(seconds for seconds, _ in runs['bare backbones'])
    for name, rounds in runs.items():
        seconds, peak = median(each[0] for each in rounds), max(each[1] for each in rounds)
        print(
            f'{name:18}{seconds * 1e3:9.2f}{seconds / bare:8.3f}{clips / seconds:10.0f}{peak:9.2f}',
            flush=True,
        )


def between_epochs(runner: Any, device: str) -> None:
    """The real hooks, with the real FINCH this time."""
    runner.train_loop._epoch = 1  # The first also calibrates BatchNorm.
    for what, point in {
        'Reclustering from the bank': 'before_train_epoch',
        'Gathering and writing a checkpoint': 'after_train_epoch',
    }.items():
        run = measure(lambda point=point: runner.call_hook(point), device, repeats=2)
        print(f'{what}: {run.seconds:.2f} s, {run.extra_gb:.2f} GB extra', flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--config', default=CONFIG)
    parser.add_argument('--compile', action='store_true')
    parser.add_argument('--small', action='store_true')
    add_cfg_options(parser)
    args = parser.parse_args()
    device = 'cuda' if torch.cuda.is_available() else 'cpu'
    options = (SMALL if args.small else {}) | ({'compile': True} if args.compile else {})
    options |= args.cfg_options
    videos, clusters, steps = (2400, 500, 1) if args.small else (240_000, 50_000, 10)
    with tempfile.TemporaryDirectory() as folder:
        runner = paused_runner(args.config, videos, clusters, folder, options)
        precision = getattr(runner.optim_wrapper, 'cast_dtype', torch.float32)
        print(f'{hardware(device)}, {precision}, overrides: {options}')
        print(f'{args.config} with a bank of {videos:,} videos in {clusters:,} clusters')
        compare(runner, steps, device)
        between_epochs(runner, device)


if __name__ == '__main__':
    main()
