"""CPU ranks take the path of GPUs: the same wrapper, and the same BatchNorm conversion."""

import copy
import json

import torch
from mmengine import dist
from timm.layers import BatchNormAct2d
from torch import nn

from mmvi2clr.engine.data_parallel import PortableDataParallel
from mmvi2clr.engine.ranks import start_ranks
from mmvi2clr.engine.sync_batch_norm import SyncBatchNorm, synchronize_batch_norm
from mmvi2clr.models import HubEncoder
from tests.runs import micro_config, on_ranks, train

SMALL = dict(hidden_size=12, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2)
SMALL |= dict(image_size=16, patch_size=8)
PREDICTOR = dict(pred_hidden_size=12, pred_num_hidden_layers=1, pred_num_attention_heads=2)
FAMILIES = {
    'dinov2': SMALL,
    'siglip_vision_model': SMALL,
    'clip_vision_model': SMALL,
    'convnext': dict(num_stages=1, hidden_sizes=[4], depths=[1]),
    'vjepa2': SMALL | PREDICTOR | dict(crop_size=16, frames_per_clip=2),
}


class Doubling(nn.BatchNorm2d):
    def forward(self, inputs):
        return 2 * super().forward(inputs)


def network():
    torch.manual_seed(0)
    frozen = nn.Sequential(BatchNormAct2d(4), nn.BatchNorm2d(4)).requires_grad_(False)
    model = nn.Sequential(
        nn.Conv2d(3, 4, 1, bias=False),
        BatchNormAct2d(4, act_layer=nn.PReLU),
        frozen,
        nn.Conv2d(4, 4, 3, bias=False),
        nn.SyncBatchNorm(4, momentum=None),
        nn.Flatten(),
        nn.Tanh(),
        nn.BatchNorm1d(4, affine=False),
    )
    frozen.eval()
    return model, torch.randn(8, 3, 3, 3), torch.randn(8, 4)


def test_conversion_keeps_the_function_the_tensors_and_what_is_frozen():
    model, inputs, _ = network()
    model.insert(1, Doubling(4))
    converted = copy.deepcopy(model)
    synchronize_batch_norm(converted)
    layers = converted.named_modules()
    assert [name for name, layer in layers if type(layer) is SyncBatchNorm] == ['2', '5', '8']
    for _ in range(2):
        torch.testing.assert_close(converted(inputs), model(inputs))
        torch.testing.assert_close(converted.state_dict(), model.state_dict())
        converted.eval()
        model.eval()


def gradients_and_statistics(model, inputs, targets):
    (model(inputs) * targets).mean().backward()
    return [weight.grad for weight in model.parameters()], list(model.buffers())


def three_steps(family):
    """Returns the trained weights."""
    torch.manual_seed(dist.get_rank())
    encoder = HubEncoder(json.dumps({'model_type': family, **FAMILIES[family]}))
    model = PortableDataParallel(encoder.train(), device_ids=[dist.get_rank()])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(3):
        optimizer.zero_grad()
        model(torch.randn(2, 3, 2, 16, 16)).sin().sum().backward()
        optimizer.step()
    return encoder.state_dict()


def on_each_rank(videos, folder):
    """Everything that needs two ranks, since starting them is slow."""
    half = slice(start_ranks('pytorch'), None, 2)
    model, inputs, targets = network()
    wrapped = PortableDataParallel(model, sync_bn=True)
    step = gradients_and_statistics(wrapped, inputs[half], targets[half])
    published = {family: three_steps(family) for family in FAMILIES}

    options = {'launcher': 'pytorch', 'sync_bn': 'torch', 'train_dataloader.batch_size': 3}
    runner = train(micro_config(videos, folder, {**options, 'train_cfg.max_epochs': 1}, videos))
    kinds = {type(layer).__name__ for layer in runner.model.modules()}
    return step, published, {kind for kind in kinds if 'BatchNorm' in kind}


def test_two_ranks_normalise_as_one_and_train_networks_with_unused_weights(videos, tmp_path):
    first, second = on_ranks(2, tmp_path, on_each_rank, videos, tmp_path / 'run')
    expected = gradients_and_statistics(*network())
    for step, _, kinds in (first, second):
        torch.testing.assert_close(step, expected, atol=1e-5, rtol=1e-4)
        assert kinds == {'SyncBatchNorm'}
    torch.testing.assert_close(first[1], second[1], atol=0, rtol=0)
