"""Everything that needs a GPU, in one table: `make gpu-check`. It has never run on one.

    python benchmarks/gpu_check.py [--videos FOLDER_OR_LIST] [--minutes 10]
    python benchmarks/gpu_check.py --small    # the same code, shrunk for a CPU

Without --videos it takes ucf10 from $MMVI2CLR_TEST_DATA, or else draws some. A check that fails
does not stop the others. Compiling comes last, and no check starts once the time is up.

MMAction2's training has the same backbone, clips, batch, workers and precision, with its own
decoder and crops, and a classifier's loss. Ours also trains a ResNet-50, and augments colours.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import torch
from measure import hardware, measure
from mmengine import Config
from mmengine.runner import Runner
from step import BACKBONES, DEVICE, step_seconds

from mmvi2clr.clustering import finch
from mmvi2clr.config.files import load_config
from mmvi2clr.demo.videos import write_collection
from mmvi2clr.engine.run.fit_to_machine import fit_to_machine
from mmvi2clr.engine.run.training import run_training
from mmvi2clr.engine.run.video_config import use_videos
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.compat import keep_scores_in_fp32
from mmvi2clr.utils.machine import available_cores, require_usable_gpu

ROOT = Path(__file__).resolve().parents[1]
SMALL = {
    'train_dataloader.batch_size': 2,
    'train_dataloader.dataset.clip.clip_len': 8,
    'train_dataloader.dataset.clip.size': 32,
    'model.backbone.base_channels': 8,
    'model.backbone.stage_blocks': (1, 1, 1, 1),
    'model.image_backbone.depth': 18,
}

Row = tuple[str, str | float, float | None]  # what was measured, ours, and the peer's


def gpu_tests(small: bool) -> list[Row]:
    tests = 'tests/clustering/test_cuda.py' if small else 'tests'
    command = [sys.executable, '-m', 'pytest', '-q', '-m', 'gpu', tests]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    done.check_returncode()
    return [('GPU tests', done.stdout.splitlines()[-1], None)]


def link_videos(source: str | Path, folder: Path, count: int) -> Path:
    """A list that MMAction2 reads too: `count` links with plain names, in two made-up classes."""
    lines = []
    for number, path in enumerate(islice(cycle(Videos(source).read().addresses()), count)):
        link = folder / f'{number}{Path(path).suffix}'
        link.symlink_to(Path(path).absolute())
        lines.append(f'{link} {number % 2}\n')
    (folder / 'videos.txt').write_text(''.join(lines))
    return folder / 'videos.txt'


def mmaction2_runner(cfg: Config, listed: Path) -> Runner:
    """MMAction2's recogniser and pipeline, with the settings of our `cfg`."""
    clip = cfg.train_dataloader.dataset.clip
    pipeline = [
        dict(type='DecordInit'),
        dict(type='SampleFrames', clip_len=clip.clip_len, frame_interval=clip.frame_interval),
        dict(type='DecordDecode'),
        dict(type='RandomResizedCrop', area_range=clip.area),
        dict(type='Resize', scale=(clip.size, clip.size), keep_ratio=False),
        dict(type='Flip', flip_ratio=0.5),
        dict(type='FormatShape', input_format='NCTHW'),
        dict(type='PackActionInputs'),
    ]
    loader = cfg.train_dataloader.to_dict() | dict(
        sampler=dict(type='DefaultSampler', shuffle=True),
        collate_fn=dict(type='pseudo_collate'),
        dataset=dict(type='VideoDataset', ann_file=str(listed), pipeline=pipeline),
    )
    width = 8 * cfg.model.backbone.get('base_channels', 64)
    runner = Runner(
        model=dict(
            type='Recognizer3D',
            backbone=cfg.model.backbone,
            cls_head=dict(type='I3DHead', in_channels=width, num_classes=2),
            data_preprocessor=dict(type='ActionDataPreprocessor', format_shape='NCTHW'),
        ),
        work_dir=str(listed.parent / 'mmaction2'),
        train_dataloader=loader,
        train_cfg=dict(type='EpochBasedTrainLoop', max_epochs=1),
        optim_wrapper=cfg.optim_wrapper.to_dict(),
        default_hooks=dict(checkpoint=None),
        default_scope='mmaction',
        env_cfg=cfg.env_cfg,
    )
    keep_scores_in_fp32(runner.model.cls_head)
    return runner


def clips_a_second(runner: Runner) -> tuple[float, float]:
    """In the second half of the epoch that `runner` has trained, and from its loader alone."""
    loader = runner.train_dataloader
    step = runner.message_hub.get_scalar('train/time').mean(len(loader) // 2)
    loading = measure(lambda: sum(1 for _ in loader)).seconds / len(loader)
    return loader.batch_size / step, loader.batch_size / loading


def whole_command(source: str | Path, options: dict, steps: int) -> list[Row]:
    cfg = load_config('vi2clr_r2plus1d_k400')
    cfg.merge_from_dict({**options, 'train_cfg.max_epochs': 1, 'default_hooks.checkpoint': None})
    with tempfile.TemporaryDirectory() as folder:
        listed = link_videos(source, Path(folder), steps * cfg.train_dataloader.batch_size)
        use_videos(cfg, listed)
        ours = {}
        for place in ('device', 'workers'):
            cfg.update(work_dir=f'{folder}/{place}', experiment_name=place)
            cfg.model.data_preprocessor.resize = place == 'device'
            ours[place] = clips_a_second(run_training(cfg))
        fit_to_machine(cfg)
        peer = mmaction2_runner(cfg, listed)
        peer.train()
        theirs = clips_a_second(peer)
    return [
        (f"{what}, resizing on the {place}, clips/s, beside MMAction2's", rates[n], theirs[n])
        for n, what in enumerate(['Training', f'{cfg.train_dataloader.num_workers} workers alone'])
        for place, rates in ours.items()
    ]


def backbone(name: str, options: dict, backend: str | None = None) -> list[Row]:
    batch_size = options.get('train_dataloader.batch_size', 16)

    def rate(way: str) -> float:
        return batch_size / step_seconds(name, way, batch_size, options, backend)

    ours = rate('2D')
    if backend:
        return [(f'{name} compiled, clips/s, beside stock compiled', ours, rate('stock'))]
    return [
        (f'{name}, clips/s, beside {way}', ours, rate(way)) for way in ('stock', 'channels last')
    ]


def clustering(count: int) -> list[Row]:
    points = torch.randn(count, 128, device=DEVICE)
    seconds = measure(lambda: finch(points), DEVICE.type).seconds
    return [(f'FINCH on {count:,} random points, seconds', seconds, None)]


def all_checks(source: str | Path, small: bool) -> dict[str, Callable[[], list[Row]]]:
    options = SMALL if small else {}
    names = BACKBONES[:1] if small else BACKBONES
    backend = 'eager' if small else 'inductor'
    return {
        'The whole command': partial(whole_command, source, options, 4 if small else 96),
        'GPU tests': partial(gpu_tests, small),
        'FINCH': partial(clustering, 500 if small else 240_000),
        **{name: partial(backbone, name, options) for name in names},
        **{f'{name} compiled': partial(backbone, name, options, backend) for name in names},
    }


def as_line(what: str, ours: str | float, peer: float | None) -> str:
    if isinstance(ours, str):
        return f'| {what} | {ours} | | |'
    beside = f'{peer:.1f} | {ours / peer:.2f}' if peer else '|'
    return f'| {what} | {ours:.1f} | {beside} |'


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--videos')
    parser.add_argument('--work-dir', type=Path, default=Path('work_dirs/gpu_check'))
    parser.add_argument('--minutes', type=float, default=10)
    parser.add_argument('--small', action='store_true')
    args = parser.parse_args(arguments)
    require_usable_gpu()
    if not (args.small or torch.cuda.is_available()):
        sys.exit('There is no GPU here. --small tries the checks on the CPU.')
    deadline = time.monotonic() + 60 * args.minutes
    args.work_dir.mkdir(parents=True, exist_ok=True)
    data = os.environ.get('MMVI2CLR_TEST_DATA')
    source = args.videos or (data and Path(data, 'ucf10/train.txt'))
    source = source or write_collection(args.work_dir / 'videos', 16, seed=0)

    print(f'{hardware(DEVICE.type)}, {available_cores()} cores, videos from {source}\n')
    print('| Check | Ours | Peer | Ratio |\n|---|---|---|---|')
    log_file = args.work_dir / 'checks.log'
    has_failed = False
    with log_file.open('w') as log:
        for name, check in all_checks(source, args.small).items():
            rows: list[Row] = [(name, 'no time was left: raise --minutes', None)]
            try:
                with redirect_stdout(log):
                    rows = check() if time.monotonic() < deadline else rows
            except Exception:
                traceback.print_exc(file=log)
                rows = [(name, f'FAILED: see {log_file}', None)]
                has_failed = True
            print(*(as_line(*row) for row in rows), sep='\n', flush=True)
    return int(has_failed)


if __name__ == '__main__':
    sys.exit(main())
