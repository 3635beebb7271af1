"""Each backbone's forward and backward pass as 2D convolutions, beside the stock one's.

    python benchmarks/step.py [r2plus1d s3d slowonly x3d] [--batch-size 1]

The clips have the shape of the backbone's K400 config. On a CPU it is fp32 and CPU time; on a GPU
it is bf16 where the card has it, and has never run.
"""

import argparse

import torch
from measure import hardware, measure
from mmengine.registry import MODELS

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.config.files import load_config
from mmvi2clr.models.backbones import use_2d_convolutions, use_channels_last
from mmvi2clr.utils.precision import fast_dtype

BACKBONES = ('r2plus1d', 's3d', 'slowonly', 'x3d')
WAYS = {'stock': None, 'channels last': use_channels_last, '2D': use_2d_convolutions}
DEVICE = torch.device('cuda' if torch.cuda.is_available() else 'cpu')


def step_seconds(
    name: str, way: str, batch_size: int, options: dict, backend: str | None = None
) -> float:
    """The fastest of a few steps. `options` change the config, and `backend` compiles."""
    cfg = load_config(f'vi2clr_{name}_k400')
    cfg.merge_from_dict(options)
    backbone = MODELS.build({'_scope_': 'mmaction', **cfg.model.backbone}).to(DEVICE)
    clip = cfg.train_dataloader.dataset.clip
    clips = torch.randn(batch_size, 3, clip.clip_len, clip.size, clip.size, device=DEVICE)
    if WAYS[way]:
        WAYS[way](backbone)
        clips = clips.contiguous(memory_format=torch.channels_last_3d)
    if backend:
        torch.compiler.reset()
        backbone.compile(backend=backend)
    on_gpu = DEVICE.type == 'cuda'
    in_bf16 = on_gpu and fast_dtype(DEVICE) == torch.bfloat16

    def step() -> None:
        backbone.zero_grad()
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=in_bf16):
            loss = backbone(clips).float().square().mean()
        loss.backward()

    step()  # compiles, and lets the library choose its kernels
    runs = [measure(step, DEVICE.type) for _ in range(5 if on_gpu else 2)]
    return min(run.seconds if on_gpu else run.cpu_seconds for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('backbones', nargs='*', default=BACKBONES)
    parser.add_argument('--batch-size', type=int, default=1)
    args = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    print(hardware(DEVICE.type))
    print('| Backbone | Stock, s | As 2D, s | Ratio |\n|---|---|---|---|')
    for name in args.backbones:
        stock, ours = (step_seconds(name, way, args.batch_size, {}) for way in ('stock', '2D'))
        print(f'| {name} | {stock:.2f} | {ours:.2f} | {ours / stock:.2f} |', flush=True)


if __name__ == '__main__':
    main()
