"""Configs of the installed MMAction2, shrunk, and short runs of them."""

from mmengine import Config
from mmengine.registry import MODELS, DefaultScope

from mmvi2clr.config.files import load_config, zoo_configs
from mmvi2clr.engine.run.video_config import use_videos
from mmvi2clr.models.completion import complete_pretraining
from tests.runs import train

TWO_STAGES = dict(num_stages=2, out_indices=(1,), strides=(1, 2), dilations=(1, 1))
NARROW = dict(base_channels=8, stage_blocks=(1, 1, 1, 1))
VIT = dict(img_size=32, embed_dims=24, depth=2, num_heads=2)
SMALL_IMAGE_ENCODER = dict(type='ResNet', depth=18, base_channels=8, stem_channels=8)


def zoo_file(start):
    return next(path for name, path in zoo_configs().items() if name.startswith(start))


def shrunk(start, folder, backbone, **others):
    """A user's config that inherits from the zoo's first whose name has this start."""
    model = {'backbone': backbone, **others}
    (folder / 'stock.py').write_text(f'_base_ = [{str(zoo_file(start))!r}]\nmodel = {model!r}\n')
    return folder / 'stock.py'


def stock_model(config):
    """As MMAction2 builds it, with no download."""
    model = Config.fromfile(config).model
    model.backbone.type = model.backbone.type.replace('mmcls.', 'mmpretrain.')
    if model.backbone.get('pretrained'):
        model.backbone.pretrained = None
    with DefaultScope.overwrite_default_scope('mmaction'):
        return MODELS.build(model).eval()


def short_config(name, videos, folder, options):
    """One epoch on four videos, with frames of 32 pixels."""
    listed = folder / 'videos.txt'
    listed.write_text(''.join(f'{path}\n' for path in sorted(videos.glob('*/*_000.mp4'))))
    cfg = load_config(name)
    short = {
        'work_dir': str(folder / 'run'),
        'model.head.hidden_channels': 16,
        'train_cfg.max_epochs': 1,
        'train_dataloader.batch_size': 4,
        'train_dataloader.num_workers': 0,
        'train_dataloader.dataset.clip.size': 32,
        'default_hooks.checkpoint.save_optimizer': False,
        'randomness.seed': 0,
    }
    cfg.merge_from_dict({**short, **options})
    complete_pretraining(cfg)
    use_videos(cfg, listed)
    return cfg


def pretrain(name, videos, folder, options):
    return train(short_config(name, videos, folder, options))
