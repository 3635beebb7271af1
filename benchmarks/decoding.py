"""Worker CPU time for one 32 x 128 x 128 training clip, against MMAction2's pipeline.

    python benchmarks/decoding.py FOLDER_OF_VIDEOS

MMAction2 reads the originals and crops, flips and jitters them in the worker. We read the originals
and their prepared copies, and leave flip and colour to the training device. Our time and memory
include the decoder process. All read the same frames, but for the later of three clips from one
decoding. torchcodec is measured if it is installed. Linux only.
"""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from measure import hardware, in_fresh_process, measure

from mmvi2clr.collection.prepare import prepare
from mmvi2clr.config.files import load_config
from mmvi2clr.datasets import read_frames
from mmvi2clr.datasets.clip_plans import cut, plan_clips
from mmvi2clr.datasets.clips import ClipReader, ClipSpec
from mmvi2clr.datasets.lists import read_videos

CLIP_LEN, SIZE = 32, 128


def mmaction_reader(path: str, interval: int, augment: bool = True) -> Callable[[int], dict]:
    from mmaction.datasets import transforms as mm
    from mmengine.logging import MMLogger

    MMLogger.get_current_instance().setLevel('ERROR')
    steps = [
        mm.DecordInit(),
        mm.SampleFrames(CLIP_LEN, interval, test_mode=not augment),
        mm.DecordDecode(),
    ]
    if augment:
        steps += [
            mm.RandomResizedCrop(area_range=(0.2, 1.0)),
            mm.Resize((SIZE, SIZE), keep_ratio=False),
            mm.Flip(),
            mm.ColorJitter(0.4, 0.4, 0.4, 0.1),
            mm.FormatShape('NCTHW'),
        ]

    def read(seed: int) -> dict:
        results = {'filename': path, 'start_index': 0, 'modality': 'RGB'}
        for step in steps:
            results = step(results)
            if augment and isinstance(step, mm.SampleFrames):
                # The way from the last keyframe decides the cost, so all read the same frames.
                spec = ClipSpec(CLIP_LEN, interval, SIZE)
                (clip,) = plan_clips(spec, results['total_frames'], (SIZE, SIZE), seed)
                results['frame_inds'] = np.array(clip.frames)
        return results

    return read


def our_reader(
    path: str, interval: int, decoder: str, clips: int = 1
) -> Callable[[int], np.ndarray]:
    spec = ClipSpec(CLIP_LEN, interval, SIZE, clips, decoder=decoder, share_keyframe=clips > 1)
    reader = ClipReader(spec)
    return lambda seed: reader.read(path, seed)


def torchcodec_reader(path: str, interval: int) -> Callable[[int], np.ndarray]:
    from torchcodec.decoders import VideoDecoder

    torch.set_num_threads(1)

    def read(seed: int) -> np.ndarray:
        video = VideoDecoder(path, dimension_order='NHWC', num_ffmpeg_threads=1)
        size = video.metadata.width, video.metadata.height
        (clip,) = plan_clips(ClipSpec(CLIP_LEN, interval, SIZE), len(video), size, seed)
        out = np.empty((1, CLIP_LEN, SIZE, SIZE, 3), np.uint8)
        cut((video[index].numpy() for index in clip.frames), clip, out[0])
        return out

    return read


def decoder_processes() -> list[Path]:
    children = Path(f'/proc/self/task/{os.getpid()}/children').read_text().split()
    return [Path('/proc', child) for child in children]


def cpu_seconds() -> float:
    stats = [(each / 'stat').read_text().rsplit(')')[-1].split() for each in decoder_processes()]
    ticks = sum(int(fields[11]) + int(fields[12]) for fields in stats)
    return time.process_time() + ticks / os.sysconf('SC_CLK_TCK')


def cost(make_reader: Callable, path: str, interval: int, clips: int) -> tuple[float, float]:
    """Mean CPU milliseconds for a clip, and peak megabytes above a worker that has read none."""
    import cv2

    cv2.setNumThreads(0)
    read = make_reader(path, interval)

    def mean_seconds() -> float:
        times = []
        random.seed(0)
        np.random.seed(0)
        while True:
            started = cpu_seconds()
            try:
                result = read(len(times))
            except OverflowError:  # MMAction2's ColorJitter on NumPy 2, for a negative hue shift.
                continue
            count = len(result) if isinstance(result, np.ndarray) else 1
            times.append((cpu_seconds() - started) / count)
            if len(times) > clips:
                return np.mean(times[1:])  # The first includes starting up.

    run = measure(mean_seconds)
    statuses = [(each / 'status').read_text() for each in decoder_processes()]
    decoder_mb = sum(int(status.split('VmHWM:')[1].split()[0]) for status in statuses) / 1e3
    return run.result * 1e3, run.extra_gb * 1e3 + decoder_mb


def psnr(original: str, prepared: str, interval: int) -> float:
    """Checks our frames against MMAction2's, and compares the copy's at the copy's size."""
    import cv2

    theirs = mmaction_reader(original, interval, augment=False)(0)
    ours = read_frames(original, theirs['frame_inds'])
    difference = np.abs(ours.astype(np.int16) - np.stack(theirs['imgs'])).mean()
    assert difference < 1, f"{original}: frames differ from MMAction2's by {difference:.1f} levels"
    copies = read_frames(prepared, theirs['frame_inds'])
    size = copies.shape[2], copies.shape[1]
    scaled = np.stack([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in ours])
    return 10 * np.log10(255**2 / np.square(scaled.astype(np.float32) - copies).mean())


def augmentation_ms() -> float:
    """CPU milliseconds a clip for what the K400 config leaves to the training device."""
    from mmengine.registry import MODELS
    from simulated import CONFIG, random_batch

    augment = MODELS.build(load_config(CONFIG).model.data_preprocessor)
    batch = random_batch(torch.arange(4), (1, CLIP_LEN, SIZE, SIZE, 3))
    return measure(lambda: augment(batch, True), repeats=5).cpu_seconds * 1e3 / 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('folder', type=Path)
    parser.add_argument('--clips', type=int, default=40)
    parser.add_argument('--rounds', type=int, default=3)
    parser.add_argument('--frame-interval', type=int, default=1)
    args = parser.parse_args()
    settings = args.frame_interval, args.clips

    print(hardware())
    print(f'Best of {args.rounds} means of {args.clips} clips at interval {args.frame_interval}')
    print(f'{"video":24}{"reader":24}{"CPU ms":>8}{"peak MB":>9}{"ratio":>7}')
    originals = read_videos(args.folder)
    with tempfile.TemporaryDirectory() as folder:
        copies = read_videos(prepare(args.folder, Path(folder)).list_file)
        assert len(copies) == len(originals), 'some videos are unreadable'
        for index, name in enumerate(originals.names()):
            original, copy = originals.path(index), copies.path(index)
            readers = {'MMAction2': (mmaction_reader, original)}
            readers |= (
                {'torchcodec': (torchcodec_reader, original)} if find_spec('torchcodec') else {}
            )
            readers |= {
                'ours, decord': (partial(our_reader, decoder='decord'), original),
                'ours, pyav': (partial(our_reader, decoder='pyav'), original),
                'ours, pyav, 3 clips': (partial(our_reader, decoder='pyav', clips=3), original),
                'ours, pyav, prepared': (partial(our_reader, decoder='pyav'), copy),
            }
            # Taking turns keeps a slow spell of the machine from landing on one reader.
            rounds = [
                {title: in_fresh_process(cost, *each, *settings) for title, each in readers.items()}
                for _ in range(args.rounds)
            ]
            rows = {title: min(each[title] for each in rounds) for title in readers}
            for title, (ms, mb) in rows.items():
                ratio = rows['MMAction2'][0] / ms
                print(f'{name[:23]:24}{title:24}{ms:8.1f}{mb:9.0f}{ratio:7.1f}')
            print(
                f'{"":24}the copy has a PSNR of {psnr(original, copy, args.frame_interval):.1f} dB '
                f"and {os.path.getsize(copy) / os.path.getsize(original):.0%} of the file's size"
            )
    print(
        f'Our augmentation, if the training device is this CPU: {augmentation_ms():.1f} ms a clip'
    )


if __name__ == '__main__':
    main()
