"""A user's config leans on the defaults, and a checkpoint on the shapes, so neither may change."""

import inspect

import pytest
import torch
from mmengine.registry import HOOKS, MODELS

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.models import S3D, Plain3D

JITTER, SIGMA = (0.4, 0.4, 0.4, 0.1), (0.1, 2.0)
# In the order of the arguments, without those that are None.
DEFAULTS = {
    'CenterNCE': [1.0],
    'MILNCE': [0.2, 1.0, False],
    'CenterTerm': ['joint', 1.0],
    'MILTerm': [1.0],
    'MateTerm': ['video_unit', 1, 8, 0.2, 1.0],
    'DistillTerm': [0.2, 1.0],
    'SiblingTerm': ['video', 0.2, 1.0],
    'ClusterMates': [1, True, False],
    'OtherClusters': [4096],
    'ClipColorJitter': [JITTER, 0.8, 0.2],
    'ClipBlur': [0.5, SIGMA],
    'ClipFlip': [0.5],
    'ClipPreprocessor': [
        *((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
        *(JITTER, 0.8, 0.2, 0.0, SIGMA, 0.5, 0.0),
    ],
    'Vi2CLR': [4, 4096, True, 0.0, 0.5, False, False, False],
    'ClusteringHook': ['bank', 'joint', 1, 0.0, 1.0, 'finch', 0, 0.2, 1.5, False, 0.1],
}


@pytest.mark.parametrize('name', DEFAULTS)
def test_a_components_defaults_are_kept(name):
    arguments = inspect.signature(MODELS.get(name) or HOOKS.get(name)).parameters.values()
    found = [each.default for each in arguments if each.default not in (None, each.empty)]
    assert found[: len(DEFAULTS[name])] == DEFAULTS[name]


def test_plain3d_keeps_its_layers():
    network = Plain3D()
    layers = [(*each.weight.shape, *each.stride, *each.padding) for each in list(network)[::3]]
    assert layers == [
        (16, 3, 3, 5, 5, 2, 3, 3, 1, 2, 2),
        (32, 16, 3, 3, 3, 1, 2, 2, 1, 1, 1),
        (64, 32, 3, 3, 3, 2, 2, 2, 1, 1, 1),
        (128, 64, 1, 3, 3, 1, 1, 1, 0, 1, 1),
        (320, 128, 1, 1, 1, 1, 1, 1, 0, 0, 0),
    ]
    assert [each.requires_grad for each in network.parameters()] == [True] * 15


def test_plain3d_freezes_whole_stages():
    network = Plain3D(frozen_stages=1).train()
    assert [each.requires_grad for each in network.parameters()] == [False] * 6 + [True] * 9
    assert [each.training for each in network] == [False] * 6 + [True] * 9


def test_s3d_normalises_as_torchvisions_but_keeps_up():
    norms = {(m.eps, m.momentum) for m in S3D().modules() if isinstance(m, torch.nn.BatchNorm3d)}
    assert norms == {(1e-3, 0.1)}
