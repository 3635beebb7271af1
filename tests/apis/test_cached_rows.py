"""A cached row is used only if the same weights, code and inputs would compute it again."""

import os
import shutil
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from mmvi2clr.apis import Pretrained, embed, fit, load_pretrained, predict
from mmvi2clr.features import compute as features
from mmvi2clr.utils import cache
from mmvi2clr.utils.cache import RowCache
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.migrate import FORMAT_VERSION
from tests.test_imports import imported_by_commands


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


def test_a_hook_of_the_users_counts(model, computes):
    changed = model.model.backbone.register_forward_hook(lambda module, inputs, output: output * 2)
    assert computes() and not computes()
    changed.remove()
    assert not computes()


COMPONENT = """
from mmengine.registry import MODELS
from mmvi2clr.models.pooling import MotionPooling

GAIN = 1


def scaled(rows):
    return rows * GAIN


def unused():
    return 1


@MODELS.register_module(force=True)
class Scaled(MotionPooling):
    def forward(self, features, views):
        return scaled(super().forward(features, views))  # a comment
"""


@pytest.fixture
def own_component(teacher, tmp_path, monkeypatch):
    """A model with the user's pooling, its config, and a way to edit the pooling's source."""
    checkpoint = load_pretrained(teacher).as_checkpoint()
    checkpoint['mmvi2clr']['format_version'] = FORMAT_VERSION
    checkpoint['mmvi2clr']['encoder']['pooling'] = {'type': 'Scaled'}
    torch.save(checkpoint, tmp_path / 'own.pth')
    (tmp_path / 'own.py').write_text("custom_imports = dict(imports=['scaled_pooling'])")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, 'dont_write_bytecode', True)

    def rewrite(old='', new=''):
        (tmp_path / 'scaled_pooling.py').write_text(COMPONENT.replace(old, new))
        sys.modules.pop('scaled_pooling', None)

    rewrite()
    return tmp_path / 'own.pth', tmp_path / 'own.py', rewrite


def test_the_source_of_a_users_component_counts(own_component, videos, tmp_path):
    model, config, rewrite = own_component
    first = embed(model, videos, config=config)
    fit(model, videos, output=tmp_path / 'c.pth', config=config)
    for harmless in (('a comment', 'another comment'), ('return 1', 'return 20')):
        rewrite(*harmless)
        assert embed(model, videos, config=config).made_by == first.made_by
        assert len(predict(tmp_path / 'c.pth', videos, config=config).rows) == 13
    for change in (('GAIN = 1', 'GAIN = 3.0'), ('rows * GAIN', '3 * rows * GAIN')):
        rewrite(*change)
        rows = embed(model, videos, config=config).image
        np.testing.assert_allclose(rows, 3 * first.image, atol=1e-4)
        with pytest.raises(InputError, match='has changed since it was fitted'):
            predict(tmp_path / 'c.pth', videos, config=config)


@pytest.mark.parametrize('kind', ['run', 'published'])
def test_cached_rows_build_no_network(kind, finished_run, teacher, videos, tmp_path, monkeypatch):
    model = finished_run.work_dir if kind == 'run' else teacher
    videos = shutil.copytree(videos, tmp_path / 'videos')
    (videos / 'spin/broken.mp4').write_bytes(b'no video')
    expected = embed(model, videos)
    with monkeypatch.context() as patch:
        patch.setattr(Pretrained, 'from_checkpoint', None)
        again = embed(model, videos)
        fitted = fit(model, videos, output=tmp_path / 'c.pth')
    assert np.array_equal(again.joint, expected.joint) and again.skipped == expected.skipped
    monkeypatch.setenv('MMVI2CLR_CACHE', str(tmp_path / 'another machine'))
    found = predict(tmp_path / 'c.pth', videos)
    np.testing.assert_allclose(found.scores, fitted.classifier.predict(expected).scores, atol=1e-4)


def test_cached_rows_need_no_torch(teacher, videos, tmp_path):
    embed(teacher, videos)
    assert 'torch' not in imported_by_commands([f'embed {teacher} {videos} -o a.npz'], tmp_path)


def test_weights_that_are_replaced_are_noticed(teacher, videos, tmp_path):
    def save(offset):
        checkpoint = load_pretrained(teacher).as_checkpoint()
        checkpoint['mmvi2clr']['format_version'] = FORMAT_VERSION
        checkpoint['state_dict']['backbone.network.layernorm.bias'] += offset
        torch.save(checkpoint, tmp_path / 'model.pth')
        return tmp_path / 'model.pth'

    first = embed(save(0), videos).image
    waiting = fit(tmp_path / 'model.pth', videos).classifier
    np.testing.assert_allclose(embed(save(1), videos).image, first + 1, atol=1e-4)
    with pytest.raises(InputError, match='has changed while it was in use'):
        waiting.save(tmp_path / 'c.pth')


def test_rows_of_either_precision_go_together(teacher, videos, tmp_path, monkeypatch):
    monkeypatch.setattr(features, '_LEAST_PARAMETERS_FOR_BF16', 0)
    rows = {}
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setenv('MMVI2CLR_CACHE', str(tmp_path / str(dtype)))
        monkeypatch.setattr(features, 'fast_dtype', lambda _, dtype=dtype: dtype)
        rows[dtype] = embed(teacher, videos)
    exact, fast = rows.values()
    assert fast.image.dtype == np.float32 and not np.array_equal(fast.image, exact.image)
    assert (fast.unit_features(exact) * exact.unit_features()).sum(1).min() > 0.99
    classifier = fit(exact, videos).classifier
    labels = [[row.label for row in predict(classifier, each).rows] for each in (exact, fast)]
    assert labels[0] == labels[1]


def test_weights_settings_and_upgrades_count(model, computes, monkeypatch):
    with torch.no_grad():
        next(model.model.image_backbone.parameters())[0].add_(1e-6)
    assert computes()
    model.model.pooling.threshold = 0.5
    assert computes()
    model.model.backbone.conv1.conv.dilation = (1, 2, 2)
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
