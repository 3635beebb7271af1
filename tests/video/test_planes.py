"""Clips that the training device resizes and converts, against those that a worker finishes."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, default_collate

from mmvi2clr.datasets.clips import ClipReader, ClipSpec
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.models.preprocessor import ClipPreprocessor, unpack_crops
from tests.video.numbered import encode, numbers

WHOLE = {'area': (1, 1), 'aspect': (1, 1)}


def on_device(path, spec, seed):
    packed = ClipReader(spec).read_packed(str(path), seed)
    assert packed.planes.nbytes == np.prod(spec.shape)
    return unpack_crops(*default_collate([packed]))[0].numpy()


def difference(path, spec, seeds):
    reader = ClipReader(spec)
    return np.mean([abs(on_device(path, spec, each) - reader.read(path, each)) for each in seeds])


def smooth(number, width, height):
    corners = np.random.default_rng(number).integers(256, size=(3, 4, 3), dtype=np.uint8)
    return cv2.resize(corners, (width, height))


@pytest.mark.parametrize(
    'size, options',
    [
        ((40, 30), {}),
        ((64, 48), {'settings': {'colorspace': 1, 'color_range': 2}}),
        ((3840, 2160), {'preset': 'ultrafast'}),
        ((67, 45), {'pix_fmt': 'yuv444p'}),
    ],
)
def test_both_ways_give_the_same_clips_in_the_same_bytes(size, options, tmp_path):
    path = encode(tmp_path / 'a.mp4', length=3, size=size, picture=smooth, **options)
    assert difference(path, ClipSpec(2, 1, 32, num_clips=3), [0]) < 1


def test_both_ways_agree_on_real_videos(real_data):
    for path in [*(real_data / 'odd').iterdir(), *(real_data / 'full_size').iterdir()]:
        if 'audio_only' not in path.name:
            assert difference(path, ClipSpec(2, 1, 128, num_clips=4), [0]) < 2, path.name


@pytest.mark.parametrize('side', [13, 40, 53, 69])
def test_fine_stripes_turn_grey_rather_than_into_moire(side, tmp_path):
    stripes = np.zeros((96, 96, 3), np.uint8)
    stripes[:, ::2] = 255
    path = encode(tmp_path / 'a.mp4', length=1, size=(96, 96), picture=lambda *_: stripes, crf='1')
    # Plain bilinear sampling leaves a deviation of 74.
    assert on_device(path, ClipSpec(1, 1, side, **WHOLE), 0).std() < 30


def test_a_video_may_change_its_size_within_a_clip(tmp_path):
    parts = [encode(tmp_path / f'{side}.ts', length=3, size=(side, side)) for side in (40, 64)]
    (tmp_path / 'both.ts').write_bytes(b''.join(Path(part).read_bytes() for part in parts))
    clips = on_device(tmp_path / 'both.ts', ClipSpec(6, 1, 32, **WHOLE), 0)
    assert numbers(clips) == [[0, 1, 2, 0, 1, 2]]


def test_a_batch_of_unlike_videos_reaches_the_model_as_finished_clips_do(tmp_path):
    for name, size in {'a.mp4': (40, 30), 'c.mp4': (320, 240)}.items():
        encode(tmp_path / name, length=9, size=size, picture=smooth)
    (tmp_path / 'b.mp4').write_text('unreadable')
    dataset = VideoClips(tmp_path, dict(clip_len=3, frame_interval=2, size=32, num_clips=2))
    preprocessor = ClipPreprocessor(mean=(0, 0, 0), std=(1, 1, 1), jitter_prob=0, resize=True)
    outputs = []
    for dataset.clips.sends_planes in (False, preprocessor.takes_planes):
        (batch,) = DataLoader(dataset, 3, sampler=[(0, 5), (1, 6), (2, 7)], num_workers=1)
        torch.manual_seed(0)
        outputs.append(preprocessor(batch, training=True))
    assert 'inputs' not in batch and 'inputs' in dataset[0]
    assert outputs[1]['readable'].tolist() == [True, False, True]
    assert (outputs[0]['clips'] - outputs[1]['clips']).abs().mean((1, 2, 3, 4)).max() < 1
    assert not ClipPreprocessor().takes_planes  # on a CPU
