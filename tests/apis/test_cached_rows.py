"""A cached row is used only if the same weights, code and inputs would compute it again."""

import os
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from mmvi2clr.apis import embed, load_pretrained
from mmvi2clr.features import compute as features
from mmvi2clr.utils import cache
from mmvi2clr.utils.cache import RowCache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv('MMVI2CLR_CACHE', str(tmp_path / 'cache'))
    return tmp_path / 'cache'


@pytest.fixture
def model(finished_run):
    return load_pretrained(finished_run.work_dir)


@pytest.fixture
def computes(model, videos, monkeypatch):
    """Embeds one video, and tells whether that took the network."""
    calls = []
    original = features.feature_rows
    monkeypatch.setattr(features, 'feature_rows', lambda *args: calls.append(1) or original(*args))

    def run():
        calls.clear()
        embed(model, videos / 'spin/spin_000.mp4')
        return bool(calls)

    assert run() and not run()
    return run


def test_code_counts_if_it_changes_the_features(model, computes):
    backbone = model.model.backbone
    backbone.register_forward_hook(lambda module, inputs, output: output.clone())
    assert not computes()
    changed = backbone.register_forward_hook(lambda module, inputs, output: output * 1.05)
    assert computes() and not computes()
    changed.remove()
    assert not computes()


def test_weights_settings_and_upgrades_count(model, computes, monkeypatch):
    with torch.no_grad():
        next(model.model.image_backbone.parameters())[0].add_(1e-6)
    assert computes()
    model.model.pooling.threshold = 0.5
    assert computes()
    monkeypatch.setattr(cache, '__version__', '99')
    assert computes() and not computes()


def test_frames_that_are_overwritten_in_place_are_embedded_again(model, tmp_path):
    (frames := tmp_path / 'clips/a').mkdir(parents=True)
    rows = []
    for seed in range(2):
        pictures = np.random.default_rng(seed).integers(256, size=(6, 32, 32, 3), dtype='u1')
        for number, picture in enumerate(pictures // (1 + 3 * seed)):
            Image.fromarray(picture).save(frames / f'img_{number:05}.png')
        os.utime(frames, ns=(0, 0))
        rows.append(embed(model, frames.parent).video[0])
    fresh = embed(model, shutil.copytree(frames.parent, tmp_path / 'copy')).video[0]
    np.testing.assert_allclose(rows[1], fresh, atol=1e-5)
    assert abs(rows[0] - rows[1]).max() > 1e-3


def test_a_damaged_file_gives_the_right_row_or_none(folder):
    row = np.arange(2000, dtype='f4')
    written = RowCache('rows')
    written.add('key', row)
    written.flush()
    (file,) = folder.rglob('*.npz')
    whole = file.read_bytes()
    lost = 0
    for place in [*range(0, 900, 3), *range(900, len(whole), 37)]:
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        found = RowCache('rows').read(['key'])
        assert not found or np.array_equal(found['key'], row)
        lost += not found
    assert lost > 100


def test_workers_need_no_shared_memory(model, videos, monkeypatch):
    def refuse(*args, **options):
        os._exit(1)  # where a raised error would hang the test

    monkeypatch.setattr(torch.UntypedStorage, '_share_fd_cpu_', refuse)
    monkeypatch.setattr(torch.UntypedStorage, '_share_filename_cpu_', refuse)
    assert len(embed(model, videos, num_workers=1).paths) == 13
