"""Backbones with 2D convolutions are still the stock ones."""

import copy
import io
import os
import subprocess
import sys

import pytest
import torch
from mmengine.registry import MODELS
from torch import nn

from mmvi2clr.config.files import load_config
from mmvi2clr.engine.sync_batch_norm import synchronize_batch_norm
from mmvi2clr.models.backbones import use_2d_convolutions
from mmvi2clr.models.backbones.planar_conv import PlanarConv3d

SMALL = {
    'r2plus1d': dict(base_channels=8),
    'slowonly': dict(base_channels=8, stage_blocks=(1, 1, 1, 1), zero_init_residual=False),
    'x3d': dict(gamma_d=0.4, zero_init_residual=False),
    's3d': {},
}


def stock_and_fast(name):
    torch.manual_seed(0)
    config = load_config(f'vi2clr_{name}_k400').model.backbone
    stock = MODELS.build({'_scope_': 'mmaction', **config, **SMALL[name]})
    fast = copy.deepcopy(stock)
    use_2d_convolutions(fast)
    return stock, fast


def count(network, kind):
    return sum(type(layer) is kind for layer in network.modules())


@pytest.mark.parametrize('name', SMALL)
def test_outputs_gradients_and_state_equal_the_stock_ones(name):
    networks = [each.double() for each in stock_and_fast(name)]
    assert count(networks[1], PlanarConv3d) > count(networks[1], nn.Conv3d)
    clips = torch.randn(2, 3, 9, 35, 40, dtype=torch.float64, requires_grad=True)
    results = []
    for network in networks:
        outputs = network(clips)
        gradients = torch.autograd.grad(outputs.sin().mean(), [clips, *network.parameters()])
        results.append((outputs, gradients, network.state_dict()))
    torch.testing.assert_close(results[1], results[0], rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    'options',
    [
        dict(kernel_size=(1, 3, 5), stride=(1, 2, 1), padding=(0, 2, 1), dilation=(1, 2, 1)),
        dict(kernel_size=(5, 1, 1), stride=(2, 1, 1), padding=(3, 0, 0), dilation=(2, 1, 1)),
        dict(kernel_size=(3, 1, 1), groups=4),
    ],
)
def test_a_layer_keeps_its_strides_dilation_groups_and_bias(options):
    layer, clips = nn.Conv3d(8, 12, **options), torch.randn(2, 8, 6, 7, 9)
    expected = layer(clips)
    layer.__class__ = PlanarConv3d
    torch.testing.assert_close(layer(clips), expected)


def test_gradients_have_their_weights_strides():
    """Otherwise DistributedDataParallel warns in every run."""
    _, fast = stock_and_fast('r2plus1d')
    fast(torch.randn(2, 3, 16, 64, 64)).square().sum().backward()
    weights = [layer.weight for layer in fast.modules() if isinstance(layer, PlanarConv3d)]
    assert [each.grad.stride() for each in weights] == [each.stride() for each in weights]


def test_a_convolution_with_a_function_of_its_own_is_left_alone():
    class Doubling(nn.Conv3d):
        def forward(self, clips):
            return 2 * super().forward(clips)

    mirroring = nn.Conv3d(8, 8, (1, 3, 3), padding=(0, 1, 1), padding_mode='reflect')
    backbone = type('S3D', (nn.Sequential,), {})(Doubling(8, 8, 1), mirroring, nn.Conv3d(8, 8, 1))
    use_2d_convolutions(backbone)
    assert [type(layer) for layer in backbone] == [Doubling, nn.Conv3d, PlanarConv3d]


def test_it_survives_copying_sync_batch_norm_and_compiling():
    stock, fast = stock_and_fast('slowonly')
    fast = copy.deepcopy(fast)
    synchronize_batch_norm(fast)
    stock.eval()
    fast.eval()
    graphs = []
    fast.compile(backend=lambda graph, _: graphs.append(graph) or graph, fullgraph=True)
    clips = torch.randn(2, 3, 4, 32, 32)
    torch.testing.assert_close(fast(clips), stock(clips))
    assert 'conv2d' in graphs[0].code and 'conv3d' not in graphs[0].code
    torch.compiler.reset()


def test_onnx_gets_the_stock_graph():
    files = [io.BytesIO(), io.BytesIO()]
    for network, file in zip(stock_and_fast('slowonly'), files, strict=True):
        torch.onnx.export(network, (torch.zeros(1, 3, 4, 32, 32),), file, dynamo=False)
    assert files[0].getvalue() == files[1].getvalue()


NARROW_LAYERS = """
import torch
from torch import nn
from mmvi2clr.models.building import speed_up

for channels_last in (True, False):
    for kind, frames in ((nn.Conv2d, []), (nn.Conv3d, [8])):
        stride = (1, 2, 2) if frames else 2
        layers = [kind(channels, 6, 1, stride) for channels in (3, 4, 7, 8)]
        layers += [kind(channels, channels, 1, stride, groups=8) for channels in (8, 32)]
        speed_up(type('S3D', (nn.ModuleList,), {})(layers), channels_last, compiled=False)
        for layer in layers:
            for size in (7, 8, 28, 64):
                inputs = torch.ones(4, *frames, size, size, layer.in_channels, requires_grad=True)
                layer(inputs.movedim(-1, 1)).sum().backward()
"""


def test_a_narrow_network_trains_on_a_cpu_without_avx512():
    subprocess.check_call(
        [sys.executable, '-c', NARROW_LAYERS], env=os.environ | {'ONEDNN_MAX_CPU_ISA': 'AVX2'}
    )
