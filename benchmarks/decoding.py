"""CPU time for one 32 x 128 x 128 training clip, against MMAction2's pipeline, like for like.

    python benchmarks/decoding.py FOLDER_OF_VIDEOS

Both sides read the same frames of the same file and crop them at random. Neither flips nor
jitters. MMAction2 and "ours, for a CPU" also resize them to RGB squares. "Ours, for a GPU" leaves
that to the device, and "its rest" is what that part costs if this CPU does it. Each reading finds
the file changed, so no index is reused. Our time includes the decoder process and the copy from
it. The hand-over to the trainer, which is the same bytes on every side, is left out. Linux only.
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
from torch.utils.data import default_collate

from mmvi2clr.datasets import Videos, read_frames
from mmvi2clr.datasets.clip_plans import ClipSpec, plan_clips
from mmvi2clr.datasets.clips import ClipReader
from mmvi2clr.video.decoders import open_with_pyav
from mmvi2clr.video.process import DEFAULT_TIMEOUT, run
from mmvi2clr.video.writing import DEFAULT_CRF, DEFAULT_SHORT_SIDE, write_smaller

Reader = Callable[[int], torch.Tensor]

ONE_CLIP = ClipSpec(clip_len=32, frame_interval=1, size=128)
THREE_CLIPS = replace(ONE_CLIP, num_clips=3, share_keyframe=True)


def our_reader(path: str, spec: ClipSpec) -> Reader:
    reader = ClipReader(spec)
    return lambda seed: torch.from_numpy(reader.read(path, seed))


def our_packer(path: str, spec: ClipSpec) -> Reader:
    reader = ClipReader(spec)
    return lambda seed: torch.from_numpy(reader.read_packed(path, seed).planes)


def our_unpacker(path: str, spec: ClipSpec) -> Reader:
    from mmvi2clr.models.preprocessor import unpack_crops

    batch = default_collate([ClipReader(spec).read_packed(path, 0)])
    return lambda seed: unpack_crops(*batch)[0]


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


def cpu_seconds() -> float:
    """The CPU time of this process and its decoder processes."""
    children = Path(f'/proc/self/task/{os.getpid()}/children').read_text().split()
    threads = (each for child in children for each in Path('/proc', child).glob('task/*/schedstat'))
    return time.process_time() + sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def milliseconds(readers: dict[str, Reader], path: str, readings: int) -> dict[str, float]:
    """Each reader's mean for a clip. They take turns, so a slow spell falls on all of them."""
    clips = {title: len(read(0)) for title, read in readers.items()}  # This also starts them up.
    seconds = dict.fromkeys(readers, 0.0)
    for seed in range(readings):
        for title, read in readers.items():
            os.utime(path)
            started = cpu_seconds()
            read(seed)
            seconds[title] += cpu_seconds() - started
    return {title: 1e3 * seconds[title] / readings / clips[title] for title in readers}


def readers_of(path: str) -> dict[str, Reader]:
    return {
        'MMAction2': mmaction_reader(path, ONE_CLIP),
        'ours, for a GPU': our_packer(path, ONE_CLIP),
        '  its rest': our_unpacker(path, ONE_CLIP),
        'ours, for a CPU': our_reader(path, ONE_CLIP),
        'MMAction2, 3 clips': mmaction_reader(path, THREE_CLIPS),
        'ours, GPU, 3 clips': our_packer(path, THREE_CLIPS),
    }


def compare(original: str, folder: str, readings: int) -> None:
    path = shutil.copy(original, folder)
    check_same_frames(path)
    prepared = f'{path}.prepared.mp4'
    run(write_smaller, path, prepared, DEFAULT_SHORT_SIDE, DEFAULT_CRF, timeout=DEFAULT_TIMEOUT)
    before = milliseconds(readers_of(path), path, readings)
    after = milliseconds(readers_of(prepared), prepared, 5 * readings)
    print(f'{Path(path).name:24}{"original":>16}{"prepared":>16}')
    for title in before:
        cells = (
            f'{ms[title]:7.1f} ({ms["MMAction2"] / ms[title]:5.2f}x)' for ms in (before, after)
        )
        print(f'{title:24}', *cells, sep='', flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('videos', help='a folder, a list or a video')
    parser.add_argument('--readings', type=int, default=12, help='and five times as many prepared')
    args = parser.parse_args()
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    print(hardware())
    print("CPU ms for a clip, and MMAction2's time for one clip over that")
    with tempfile.TemporaryDirectory() as folder:
        for path in Videos(args.videos).read().addresses():
            compare(path, folder, args.readings)


if __name__ == '__main__':
    main()
