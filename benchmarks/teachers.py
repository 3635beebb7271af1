"""The tiny guided recipe under one teacher: the teacher alone, the student alone, and both.

    python benchmarks/teachers.py TRAIN VAL --teacher vjepa2
    python benchmarks/teachers.py --time VIDEO

With --time it trains nothing, and gives each network's CPU time for a video, without decoding.
"""

import argparse
import tempfile
import time

import numpy as np
import torch
from mmengine.registry import MODELS

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr import apis
from mmvi2clr.config.files import load_config
from mmvi2clr.datasets.clip_plans import ClipSpec
from mmvi2clr.datasets.clips import ClipReader
from mmvi2clr.evaluation import score
from mmvi2clr.features.compute import still_rows

TEACHERS = {
    'dinov2': {},
    'vjepa2': {
        'model.image_weights': 'hf-hub:facebook/vjepa2-vitl-fpc64-256',
        'model.stills': {'count': 1, 'size': 128, 'clip': {'clip_len': 8, 'frame_interval': 8}},
    },
}
STREAMS = {'teacher': 'image', 'student': 'video', 'both': 'joint'}


def print_scores(train: str, val: str, teacher: str, seed: int) -> None:
    options = {**TEACHERS[teacher], 'default_hooks.checkpoint.interval': 1000, 'log_level': 'ERROR'}
    with tempfile.TemporaryDirectory() as folder:
        apis.train('vi2clr_tiny_guided', train, work_dir=folder, seed=seed, cfg_options=options)
        pretrained = apis.load_pretrained(folder)
    parts = [apis.embed(pretrained, videos, num_workers=0) for videos in (train, val)]
    labels = np.concatenate(
        [apis.Videos.of(videos).read().label_names() for videos in (train, val)]
    )
    classes = np.unique(labels, return_inverse=True)[1]
    sources = np.arange(len(labels))  # the two lists share none
    is_query = sources >= len(parts[0].paths)
    for name, stream in STREAMS.items():
        rows = np.concatenate([getattr(part, stream) for part in parts])
        found = score(rows, classes, sources, is_query, ks=[1], rescale=stream != 'joint')
        print(f'{teacher}, {name}: {float(found["R@1"]):.1f} / {float(found["linear"]):.1f}')


@torch.no_grad()
def print_times(video: str) -> None:
    def read(spec: ClipSpec) -> torch.Tensor:
        return torch.from_numpy(ClipReader(spec).read(video, None))[None].repeat(4, 1, 1, 1, 1, 1)

    def milliseconds(function, *arguments) -> str:
        function(*arguments)
        began = time.process_time()
        function(*arguments)
        return f'{(time.process_time() - began) * 1000 / 4:.0f} CPU ms a video'

    for teacher, options in TEACHERS.items():
        cfg = load_config('vi2clr_tiny_guided')
        cfg.merge_from_dict(options)
        model = MODELS.build(cfg.model).eval()
        views = {'stills': read(model.pooling.views(model.stills, 'pyav')['stills'])}
        print(f'{teacher}: {milliseconds(still_rows, model, views)}')
    clips = read(ClipSpec(**cfg.train_dataloader.dataset.clip, num_clips=4))
    clips = clips.flatten(0, 1).permute(0, 4, 1, 2, 3).float()
    print(f'the student, on four clips: {milliseconds(model.backbone, clips)}')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('lists', nargs='*', help='the training and the validation videos')
    parser.add_argument('--teacher', choices=TEACHERS, default='vjepa2')
    parser.add_argument('--seed', type=int, default=0)
    parser.add_argument('--time', metavar='VIDEO')
    args = parser.parse_args()
    if args.time:
        print_times(args.time)
    else:
        train, val = args.lists
        print_scores(train, val, args.teacher, args.seed)


if __name__ == '__main__':
    main()
