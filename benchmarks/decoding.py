"""CPU time for one 32 x 128 x 128 training clip, against MMAction2's pipeline, like for like.

    python benchmarks/decoding.py FOLDER_OF_VIDEOS

Both sides read the same frames of the same file, crop them at random, resize them and return a
uint8 tensor. Neither flips nor jitters. Each reading finds the file changed, so no index is
reused. Our time includes the decoder process and the copy from it. Linux only.
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from measure import hardware

from mmvi2clr.datasets import Videos, read_frames
from mmvi2clr.datasets.clip_plans import ClipSpec, plan_clips
from mmvi2clr.datasets.clips import ClipReader
from mmvi2clr.video.decoders import open_with_pyav
from mmvi2clr.video.process import DEFAULT_TIMEOUT, run
from mmvi2clr.video.writing import DEFAULT_CRF, DEFAULT_SHORT_SIDE, write_smaller

Reader = Callable[[int], torch.Tensor]

ONE_CLIP = ClipSpec(clip_len=32, frame_interval=1, size=128, decoder='pyav')
THREE_CLIPS = replace(ONE_CLIP, num_clips=3, share_keyframe=True)


def our_reader(path: str, spec: ClipSpec) -> Reader:
    reader = ClipReader(spec)
    return lambda seed: torch.from_numpy(reader.read(path, seed))


def mmaction_reader(path: str, spec: ClipSpec) -> Reader:
    import mmvi2clr.plugin  # noqa: F401, I001  (MMAction2 does not import without its repairs.)
    from mmaction.datasets import transforms
    from mmengine.dataset import Compose

    steps = [
        transforms.DecordInit(),
        transforms.DecordDecode(),
        transforms.RandomResizedCrop(area_range=spec.area),
        transforms.Resize((spec.size, spec.size), keep_ratio=False),
        transforms.FormatShape('NCTHW'),
        transforms.PackActionInputs(),
    ]
    pipeline = Compose(steps)
    video = open_with_pyav(path)
    video.close()

    def read(seed: int) -> torch.Tensor:
        # The way from the last keyframe decides the cost, so our plan stands in for SampleFrames.
        clips = plan_clips(spec, video.length, video.size, seed, video.keyframes)
        # In order of time, as SampleFrames gives them, so that decord need not seek backwards.
        frames = np.concatenate(sorted(clip.frames for clip in clips))
        sample = dict(filename=path, frame_inds=frames, modality='RGB')
        return pipeline(sample | dict(num_clips=spec.num_clips, clip_len=spec.clip_len))['inputs']

    return read


def check_same_frames(path: str) -> None:
    import decord

    numbers = list(range(40, 48))
    theirs = decord.VideoReader(path, num_threads=1).get_batch(numbers).asnumpy()
    difference = np.abs(read_frames(path, numbers).astype(np.int16) - theirs).mean()
    assert difference < 1, f"{path}: frames differ from MMAction2's by {difference:.1f} levels"


def decoder_processes() -> list[Path]:
    children = Path(f'/proc/self/task/{os.getpid()}/children').read_text().split()
    return [Path('/proc', child) for child in children]


def cpu_seconds() -> float:
    """The CPU time of this process and its decoder processes."""
    ticks = 0
    for process in decoder_processes():
        fields = (process / 'stat').read_text().rsplit(')')[-1].split()
        ticks += int(fields[11]) + int(fields[12])
    return time.process_time() + ticks / os.sysconf('SC_CLK_TCK')


def milliseconds(readers: dict[str, Reader], files: list[str], readings: int) -> dict[str, float]:
    """Each reader's mean for a clip. They take turns, so a slow spell falls on all of them."""
    clips = {title: len(read(0)) for title, read in readers.items()}  # This also starts them up.
    seconds = dict.fromkeys(readers, 0.0)
    for seed in range(readings):
        for title, read in readers.items():
            for path in files:
                os.utime(path)
            started = cpu_seconds()
            read(seed)
            seconds[title] += cpu_seconds() - started
    return {title: 1e3 * seconds[title] / readings / clips[title] for title in readers}


def compare(original: str, folder: str, readings: int) -> dict[str, float]:
    path = shutil.copy(original, folder)
    check_same_frames(path)
    prepared = f'{path}.prepared.mp4'
    settings = (prepared, DEFAULT_SHORT_SIDE, DEFAULT_CRF)
    run(write_smaller, path, *settings, timeout=DEFAULT_TIMEOUT, decoder='pyav')
    readers = {
        'MMAction2': mmaction_reader(path, ONE_CLIP),
        'ours, decord': our_reader(path, replace(ONE_CLIP, decoder='decord')),
        'ours, PyAV': our_reader(path, ONE_CLIP),
        'MMAction2, 3 clips': mmaction_reader(path, THREE_CLIPS),
        'ours, PyAV, 3 clips': our_reader(path, THREE_CLIPS),
        'MMAction2, prepared': mmaction_reader(prepared, ONE_CLIP),
        'ours, PyAV, prepared': our_reader(prepared, ONE_CLIP),
    }
    return milliseconds(readers, [path, prepared], readings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('videos', help='a folder, a list or a video')
    parser.add_argument('--readings', type=int, default=40)
    args = parser.parse_args()
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    print(hardware())
    print(f'{"video":24}{"reader":24}{"CPU ms":>8}{"ratio":>7}')
    with tempfile.TemporaryDirectory() as folder:
        for path in Videos(args.videos).read().addresses():
            costs = compare(path, folder, args.readings)
            for title, cost in costs.items():
                ratio = costs['MMAction2'] / cost
                print(f'{Path(path).name[:23]:24}{title:24}{cost:8.1f}{ratio:7.1f}', flush=True)


if __name__ == '__main__':
    main()
