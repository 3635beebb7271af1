"""A full-size step of every shipped config, on a CUDA device that only keeps the books.

It raises at mixed devices, at wrong dtypes, and wherever the host would need a tensor's value.
Autograd's engine needs a real device, so the step ends with the loss and the bank's update.
`pytest -s` shows the memory that each keeps for the backward pass.
"""

from contextlib import contextmanager
from dataclasses import fields, replace
from types import SimpleNamespace

import pytest
import torch
from mmengine.registry import MODELS, DefaultScope
from torch._subclasses.fake_tensor import DataDependentOutputException, FakeTensorMode
from torch.utils.data import default_collate

from mmvi2clr.clustering.clusters import Clustering, Clusters
from mmvi2clr.config.dataset_configs import clip_readers
from mmvi2clr.config.files import load_config
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.models import LossTerm
from mmvi2clr.models.backbones import measure_width, pool, use_2d_convolutions
from tests.runs import complete_configs

VIDEOS = 20_000
CUDA = torch.device('cuda', 0)
measured = {}


@contextmanager
def on_fake_device(model, in_bf16):
    """Yields what moves a tensor there, and the storages that autograd keeps."""
    kept = {}

    def keep(tensor):
        if tensor.grad_fn is not None:
            kept[tensor.untyped_storage()._cdata] = tensor.untyped_storage().nbytes()
        return tensor

    # Real tensors are allowed in, and count as the CPU's.
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:

        def move(tensor):
            return mode.from_tensor(tensor.detach()).to(CUDA)

        for module in model.modules():
            for name, weight in module.named_parameters(recurse=False):
                module._parameters[name] = move(weight).requires_grad_(weight.requires_grad)
            for name, buffer in module.named_buffers(recurse=False):
                module._buffers[name] = move(buffer)
        model.data_preprocessor._device = CUDA
        # torch.autocast would switch itself off without a device.
        torch.set_autocast_enabled('cuda', in_bf16)
        torch.set_autocast_dtype('cuda', torch.bfloat16)
        try:
            with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
                yield move, kept
        finally:
            torch.set_autocast_enabled('cuda', False)
            torch.set_autocast_dtype('cuda', torch.float16)
            torch.clear_autocast_cache()


def pretraining_step(cfg, spoil=lambda model: None, is_warm_up=False, batch=None):
    model, loader = MODELS.build(cfg.model), cfg.train_dataloader
    spoil(model)
    rows, everyone = model.new_bank(VIDEOS).rows, torch.arange(VIDEOS)
    levels = everyone[None] if is_warm_up else torch.stack([everyone // 4, everyone // 16])
    real = Clustering(Clusters.of(rows['joint'], levels[0], 0.2, 1.5), levels, rows, 0.2, 1.5)
    made = {(level, 'joint'): real.at(level) for level in (None, 0, 1, 2)}
    dtypes = []
    model.backbone.register_forward_hook(lambda *call: dtypes.append(pool(call[2]).dtype))
    in_bf16 = cfg.optim_wrapper.get('dtype') == 'bfloat16'
    with on_fake_device(model, in_bf16) as (move, kept):
        made = {
            key: replace(each, **{f.name: move(getattr(each, f.name)) for f in fields(each)})
            for key, each in made.items()
        }
        model.bank = model.new_bank(VIDEOS)
        parts = made[None, 'joint'], move(levels), model.bank.rows
        model.clustering = Clustering(*parts, 0.2, 1.5, _made=made)
        clip, count = loader.dataset.clip, loader.batch_size
        shape = (count, clip.get('num_clips', 1), clip.clip_len, clip.size, clip.size, 3)
        batch = batch or {
            'inputs': torch.zeros(shape, dtype=torch.uint8),
            'index': torch.arange(count),
            'readable': torch.ones(count, dtype=torch.bool),
            'error': ['unreadable', *[''] * (count - 1)],
        }
        if model.stills:
            batch['image_features'] = torch.zeros(count, model.widths['image'])
        loss, _ = model.parse_losses(model(**model.data_preprocessor(batch, True), mode='loss'))
    assert (loss.device, loss.dtype, loss.requires_grad) == (CUDA, torch.float32, True)
    assert dtypes == [torch.bfloat16 if in_bf16 else torch.float32] or 'Swin' in str(cfg.model)
    return sum(kept.values())


def classifier_step(cfg):
    """Up to the scores: upstream's heads fetch those to log an accuracy."""
    count, shape = cfg.train_dataloader.batch_size, (3, 224, 224)
    with DefaultScope.overwrite_default_scope(cfg.default_scope):
        if readers := clip_readers(cfg):
            encoder = load_config(cfg.get('default_encoder') or 'vi2clr_r2plus1d_k400')
            clip = {**encoder.train_dataloader.dataset.clip, **readers[0]}
            shape, head = (1, 3, clip['clip_len'], clip['size'], clip['size']), cfg.model.cls_head
            cfg.model.backbone = cfg.model.backbone or encoder.model.backbone
            head.num_classes = head.num_classes or 10
            head.in_channels = head.in_channels or measure_width(
                MODELS.build(cfg.model.backbone), (8, 32, 32)
            )
        model = MODELS.build(cfg.model)
    use_2d_convolutions(model.backbone)
    with on_fake_device(model, in_bf16=True) as (_, kept):
        inputs = torch.zeros(count, *shape, device=CUDA)
        scores = model.cls_head(model.extract_feat(inputs)[0]) if readers else model(inputs)
    assert (scores.device, len(scores), scores.requires_grad) == (CUDA, count, True)
    return sum(kept.values())


@pytest.mark.parametrize('name', complete_configs())
def test_a_step_stays_on_the_device(name, teacher):
    cfg = load_config(name)
    is_pretraining = 'image_backbone' in cfg.model
    if cfg.model.get('stills'):
        cfg.model.image_weights = str(teacher)  # Its rows are computed before the first step.
    loader = cfg.train_dataloader
    key = str(
        (cfg.model, loader.batch_size, loader.dataset.get('clip'), cfg.optim_wrapper.get('dtype'))
    )
    if key not in measured:  # Many differ only in their lists and schedules.
        measured[key] = pretraining_step(cfg) if is_pretraining else classifier_step(cfg)
    print(f'{name}: {measured[key] / 2**30:.2f} GiB of activations')
    assert measured[key] > 0


def test_a_step_on_planes_stays_on_the_device(videos):
    cfg = load_config('vi2clr_tiny')
    dataset = VideoClips(videos, cfg.train_dataloader.dataset.clip)
    dataset.clips.sends_planes = True
    batch = default_collate([dataset[index, 0] for index in range(4)])
    # `shapes` is read on the host, and any tensor would lose its values in the fake mode.
    shapes = batch['shapes'].flatten(0, 1).numpy()
    batch['shapes'] = SimpleNamespace(flatten=lambda *_: shapes)
    assert pretraining_step(cfg, batch=batch) > 0


def test_the_warm_up_keeps_no_more_than_the_epochs_after_it():
    cfg = load_config('vi2clr_tiny')
    assert pretraining_step(cfg, is_warm_up=True) <= pretraining_step(cfg) + 4096 * 128 * 4


class Careless(LossTerm):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, step):
        return self.function(step.outputs['video'])


@pytest.mark.parametrize(
    'function, error, message',
    [
        (lambda rows: (rows * torch.ones(rows.shape[1])).sum(), RuntimeError, 'two devices'),
        (lambda rows: rows.sum() / rows.max().item(), DataDependentOutputException, 'scalar'),
    ],
)
def test_a_tensor_left_on_the_cpu_or_a_wait_is_caught(function, error, message):
    with pytest.raises(error, match=message):
        pretraining_step(
            load_config('vi2clr_tiny'),
            lambda m: m.losses.add_module('careless', Careless(function)),
        )
