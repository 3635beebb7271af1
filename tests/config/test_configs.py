"""Every shipped config, and the way of each shipped backbone into a classifier."""

import re
from pathlib import Path

import pytest
import torch
import torchvision
from mmengine.dataset import Compose
from mmengine.optim import build_optim_wrapper
from mmengine.registry import MODELS, DefaultScope

from mmvi2clr.cli import main
from mmvi2clr.config.dataset_configs import clip_readers
from mmvi2clr.config.encoder_spec import EncoderSpec
from mmvi2clr.config.files import load_config, shipped_configs
from mmvi2clr.engine.run.video_config import use_videos
from mmvi2clr.models.backbones import pool
from tests.downstream.classifiers import assert_same_encoder, runner_of
from tests.runs import ROOT, complete_configs, log_of, train

DOWNSTREAM = [name for name, path in shipped_configs().items() if path.parent.name == 'downstream']
PUBLISHED = [name for name in DOWNSTREAM if re.search('_(r2plus1d|s3d)_', name)]
# A config for each shipped backbone, and a classifier that takes its video encoder.
BACKBONES = {
    'vi2clr_r2plus1d_k400': 'finetune_r2plus1d_ucf101_split1',
    'vi2clr_s3d_k400': 'linear_s3d_hmdb51_split2',
    'vi2clr_slowonly_k400': 'finetune_videos',
    'vi2clr_x3d_k400': 'finetune_videos',
    'vi2clr_swin_k400': 'finetune_videos',
    'vi2clr_tiny': 'finetune_tiny',
}
VIT = 'vi2clr_r2plus1d_vit_k400'
GUIDED = [name for name in complete_configs() if 'guided' in name]
OTHERS = sorted(set(complete_configs()) - {*DOWNSTREAM, *BACKBONES, *GUIDED, VIT})
NARROW = {
    'backbone': {'ResNet2Plus1d': {'base_channels': 4}},
    'image_backbone': {'ResNet': {'base_channels': 8, 'stem_channels': 8}},
}


def one_step(name, videos, folder, narrow=(), options=()):
    """Pretrains for a step on small clips, with the `narrow` encoders slimmed if ResNets."""
    listed = folder / 'videos.txt'
    listed.write_text(''.join(f'{path}\n' for path in sorted(videos.glob('*/*_000.mp4'))))
    cfg = load_config(name)
    cfg.merge_from_dict(
        {
            'work_dir': str(folder / 'pretraining'),
            'train_cfg.max_epochs': 1,
            'train_dataloader.batch_size': 4,
            'train_dataloader.num_workers': 0,
            'train_dataloader.dataset.clip.clip_len': 8,
            'train_dataloader.dataset.clip.size': 32,
            'default_hooks.checkpoint.save_optimizer': False,
            **dict(options),
        }
    )
    for part in narrow:
        cfg.model[part].update(NARROW[part].get(cfg.model[part].type, {}))
    use_videos(cfg, listed)
    runner = train(cfg)
    assert runner.iter == 1
    # Under DDP a parameter without a gradient would stop the run, or never be trained.
    stepped = runner.optim_wrapper.optimizer.state
    assert all(each in stepped for each in runner.model.backbone.parameters())
    return runner.model, folder / 'pretraining' / 'epoch_1.pth'


@pytest.mark.parametrize('name', OTHERS)
def test_a_config_with_no_new_backbone_takes_a_step(name, videos, tmp_path):
    one_step(name, videos, tmp_path, NARROW)[1].unlink()


@pytest.mark.parametrize('name', GUIDED)
def test_a_guided_config_takes_a_step_and_reaches_the_recogniser(name, videos, teacher, tmp_path):
    options = {'model.image_weights': str(teacher)}
    model, checkpoint = one_step(name, videos, tmp_path, ['backbone'], options)
    options = {'load_from': str(checkpoint), 'model.cls_head.num_classes': 3}
    recogniser = runner_of('finetune_videos', tmp_path / 'classifier', options).model
    assert_same_encoder(model.backbone, recogniser.backbone, torch.randn(2, 3, 8, 32, 32))


@pytest.mark.parametrize(
    'name',
    ['vi2clr_r2plus1d_k400', pytest.param('vi2clr_r2plus1d_k400_guided', marks=pytest.mark.hub)],
)
def test_a_full_sized_recipe_takes_steps_on_real_videos(name, real_data, tmp_path):
    """The networks are whole. The clips are cut down to what a CPU can do."""
    listed = tmp_path / 'videos.txt'
    listed.write_text('\n'.join(map(str, sorted(real_data.glob('ucf10/*/*/*g08_c01.mp4'))[:4])))
    cfg = load_config(name)
    cfg.merge_from_dict(
        {
            'work_dir': str(tmp_path),
            'train_cfg.max_epochs': 2,
            'train_dataloader': dict(batch_size=2, num_workers=0),
            'train_dataloader.dataset.clip': dict(clip_len=8, size=64),
            'default_hooks.checkpoint': None,
        }
    )
    use_videos(cfg, listed)
    runner = train(cfg)
    steps = {int(state['step']) for state in runner.optim_wrapper.optimizer.state.values()}
    assert steps == {4} and runner.model.bank.usable.all()
    assert 0 < runner.message_hub.get_scalar('train/loss').max() < 100


@pytest.mark.parametrize('name', BACKBONES)
def test_a_video_backbone_reaches_the_recogniser(name, videos, tmp_path):
    model, checkpoint = one_step(name, videos, tmp_path, ['image_backbone'])
    options = {'load_from': str(checkpoint), 'model.cls_head.num_classes': 3, 'two_streams': None}
    recogniser = runner_of(BACKBONES[name], tmp_path / 'classifier', options).model
    checkpoint.unlink()

    clips = torch.randn(2, 3, 8, 32, 32)
    assert type(recogniser).__module__.startswith('mmaction.')
    assert_same_encoder(model.backbone, recogniser.backbone, clips)
    assert recogniser.cls_head(recogniser.backbone(clips)).shape == (2, 3)
    count = len(model.backbone.state_dict())
    assert f'Loaded all {count} backbone tensors' in log_of(tmp_path / 'classifier')


def test_resnet50_reaches_mmpretrain_and_torchvision(videos, tmp_path, capsys):
    model, checkpoint = one_step('vi2clr_r2plus1d_k400', videos, tmp_path, ['backbone'])
    images = torch.randn(2, 3, 64, 64)
    probe = runner_of('linear_resnet50_imagenet', tmp_path, {'load_from': str(checkpoint)}).model
    assert_same_encoder(model.image_backbone, probe.backbone, images)

    capsys.readouterr()
    assert main(['export', str(checkpoint), '--torchvision', str(tmp_path / 'resnet.pth')]) == 0
    printed = {'torch': torch, 'torchvision': torchvision}
    exec(capsys.readouterr().out, printed)
    assert_same_encoder(model.image_backbone, printed['model'], images)


def test_a_vit_reaches_mmpretrain_but_not_torchvision(videos, tmp_path, capsys):
    model, checkpoint = one_step(VIT, videos, tmp_path, ['backbone'])
    options = {
        'load_from': str(checkpoint),
        'model.backbone': load_config(VIT).model.image_backbone | {'_delete_': True},
    }
    probe = runner_of('linear_resnet50_imagenet', tmp_path, options).model
    assert_same_encoder(model.image_backbone, probe.backbone, torch.randn(2, 3, 64, 64))

    files = ['--image', str(tmp_path / 'a.pth'), '--torchvision', str(tmp_path / 'b.pth')]
    assert main(['export', str(checkpoint), *files]) == 1
    assert 'VisionTransformer, is not a plain ResNet' in capsys.readouterr().err
    assert not list(tmp_path.glob('*.pth'))


@pytest.mark.parametrize('name', PUBLISHED)
def test_a_published_benchmark_builds_and_matches_its_name(name):
    mode, backbone, data, *split = name.split('_')
    cfg = load_config(name)
    with DefaultScope.overwrite_default_scope('mmaction'), torch.device('meta'):
        model = MODELS.build(cfg.model)
        Compose(cfg.test_pipeline)
    assert model.cls_head.num_classes == {'ucf101': 101, 'hmdb51': 51, 'k400': 400}[data]
    pretraining = load_config(f'vi2clr_{backbone}_k400')
    del pretraining.train_dataloader.dataset.clip['fps']  # a fine-tune takes the checkpoint's
    assert EncoderSpec.from_config(cfg, 'video') == EncoderSpec.from_config(pretraining, 'video')
    assert [reader.size for reader in clip_readers(cfg)] == [128] * 4
    assert ('FreezeBackboneHook' in str(cfg.get('custom_hooks'))) == (mode == 'linear')
    for loader, part in (('train', 'train'), ('val', 'val'), ('test', 'val')):
        listed = f'{data}_{part}_split_{split[0][-1]}' if split else f'kinetics400_{part}'
        assert listed in cfg[f'{loader}_dataloader'].dataset.ann_file


@pytest.mark.parametrize(
    ('tiny', 'full'),
    [
        ('vi2clr_tiny', 'vi2clr_r2plus1d_k400'),
        ('tiny_guided_three_clips', 'vi2clr_r2plus1d_k400_guided'),
        ('tiny_paper', 'vi2clr_r2plus1d_k400_paper'),
    ],
)
def test_what_is_measured_at_the_tiny_size_is_the_full_sized_recipe(tiny, full):
    def recipe(name):
        cfg = load_config(name)
        sized = ('backbone', 'image_backbone', 'head', 'stills')
        model = {key: value for key, value in cfg.model.items() if key not in sized}
        return model | {name: cfg.default_hooks[name] for name in ('motion', 'clustering')}

    expected = recipe(full)
    differing = {key for key, value in recipe(tiny).items() if value != expected[key]}
    # Flow3D sees only motion, so it has none of the views that hide colours and backgrounds.
    assert differing == ({'data_preprocessor', 'motion'} if 'guided' in tiny else set())


def test_the_other_downstream_configs_are_those_that_tests_train():
    assert set(DOWNSTREAM) - set(PUBLISHED) == {
        'finetune_public',
        'finetune_tiny',
        'finetune_videos',
        'linear_resnet50_imagenet',
        'linear_resnet50_voc07',
        'linear_tiny',
    }
    assert len(PUBLISHED) == 2 * 2 * 7


def test_pooling_covers_maps_tokens_and_several_outputs():
    maps, tokens = torch.randn(2, 5, 3, 4, 4), torch.randn(2, 9, 6)
    expected = torch.cat([maps.mean((2, 3, 4)), tokens.mean(1), tokens[:, 0]], 1)
    torch.testing.assert_close(pool((maps, [tokens, tokens[:, 0]])), expected)


def test_copied_configs_can_be_inherited_from(tmp_path, capsys):
    assert main(['configs', '--copy', str(tmp_path / 'configs')]) == 0
    child = tmp_path / 'child.py'
    child.write_text("_base_ = ['configs/downstream/finetune_s3d_k400.py']\n")
    assert load_config(child).model.backbone.type == 'S3D'
    assert main(['configs', '--copy', str(tmp_path / 'configs')]) == 1
    assert 'exists already' in capsys.readouterr().err


def test_configs_are_listed_and_found(capsys):
    assert main(['configs']) == 0
    lines = capsys.readouterr().out.splitlines()
    assert sorted(line.split()[0] for line in lines) == sorted(shipped_configs())
    assert main(['configs', 'vi2clr_tiny']) == 0
    assert Path(capsys.readouterr().out.strip()) == ROOT / 'configs' / 'vi2clr_tiny.py'


def test_the_full_size_decays_weights_alone_and_leaves_batch_norm_to_each_gpu():
    cfg = load_config('vi2clr_r2plus1d_k400')
    assert not cfg.get('sync_bn') and cfg.train_dataloader.batch_size >= 16
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2))
    groups = build_optim_wrapper(model, cfg.optim_wrapper).optimizer.param_groups
    decays = [(group['params'][0].dim(), group['weight_decay']) for group in groups]
    assert decays == [(2, 1e-5), (1, 0), (1, 0), (1, 0)]
