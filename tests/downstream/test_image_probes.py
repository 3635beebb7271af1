"""The MMPreTrain configs, on generated images in the layouts of ImageNet and VOC07."""

import json

import numpy as np
import pytest
import torch
from mmpretrain.datasets import VOC
from PIL import Image

from mmvi2clr.config.files import find_config
from tests.downstream.classifiers import SHORT, command, tensors_under

OBJECT = '<object><name>{}</name><difficult>{}</difficult></object>'


def write_image(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(256, size=(40, 50, 3), dtype='u1')).save(
        path
    )


def write_imagenet(data):
    """Training images in class folders; validation images in one folder, with a list."""
    root = data / 'imagenet'
    (root / 'meta').mkdir(parents=True)
    for part in ('train', 'val'):
        names = [f'n0{i % 2}/{i}.JPEG' if part == 'train' else f'{i}.JPEG' for i in range(8)]
        for seed, name in enumerate(names):
            write_image(root / part / name, seed)
        lines = [f'{name} {i % 2}\n' for i, name in enumerate(names)]
        (root / 'meta' / f'{part}.txt').write_text(''.join(lines))


def write_voc(data):
    root, classes = data / 'VOC2007', VOC.METAINFO['classes']
    (root / 'Annotations').mkdir(parents=True)
    (root / 'ImageSets/Main').mkdir(parents=True)
    for number in range(16):
        write_image(root / f'JPEGImages/{number:06}.jpg', number)
        objects = [OBJECT.format(classes[number % 2], 0), OBJECT.format(classes[2], number % 2)]
        objects = ''.join(objects[: 1 + (number % 4 < 2)])
        (root / f'Annotations/{number:06}.xml').write_text(f'<annotation>{objects}</annotation>')
    for part, numbers in (('trainval', range(8)), ('test', range(8, 16))):
        (root / f'ImageSets/Main/{part}.txt').write_text(''.join(f'{n:06}\n' for n in numbers))


@pytest.mark.parametrize(
    ('name', 'write', 'metric'),
    [
        ('linear_resnet50_imagenet', write_imagenet, 'accuracy/top5'),
        ('linear_resnet50_voc07', write_voc, 'multi-label/mAP'),
    ],
)
def test_a_probe_trains_and_tests(
    name, write, metric, checkpoint, finished_run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / 'data')
    model = {
        'backbone': {'_delete_': True, **finished_run.cfg.model.image_backbone.to_dict()},
        'head': {'in_channels': finished_run.model.widths['image']},
    }
    (tmp_path / 'probe.py').write_text(f'_base_ = {str(find_config(name))!r}\nmodel = {model!r}\n')

    flags = ['--work-dir', 'run', '--seed', '0']  # after so few steps, some seeds score nothing
    assert command('train', 'probe.py', *flags, load_from=checkpoint, **SHORT) == 0
    pretrained = tensors_under('image_backbone.', checkpoint)
    probed = tensors_under('backbone.', 'run/epoch_1.pth')
    torch.testing.assert_close(probed, pretrained, rtol=0, atol=0)
    assert tensors_under('head.', 'run/epoch_1.pth')['fc.bias'].abs().max() > 0

    assert command('test', 'probe.py', 'run/epoch_1.pth', '--work-dir', 'test', **SHORT) == 0
    tested = json.loads(next(tmp_path.glob('test/*/*.json')).read_text())
    validated = next(tmp_path.glob('run/*/vis_data/scalars.json')).read_text().splitlines()[-1]
    assert tested[metric] == pytest.approx(json.loads(validated)[metric])
    assert tested[metric] > 0
