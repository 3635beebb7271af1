"""MMAction2's checkpoints as models, starting points and teachers, and the way back to it."""

import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
import torch
from mmengine import Config
from mmengine.logging import MessageHub
from mmengine.runner import save_checkpoint

from mmvi2clr import apis
from mmvi2clr.cli import main
from mmvi2clr.config.files import SHIPPED, find_config, load_config, zoo_configs
from mmvi2clr.config.recognizers import recognizer_spec
from mmvi2clr.datasets.clips import ClipReader
from mmvi2clr.models.pretrained import load_pretrained
from mmvi2clr.utils.compat import _delayed
from mmvi2clr.utils.errors import InputError
from tests.models.zoo import (
    SMALL_IMAGE_ENCODER,
    TWO_STAGES,
    pretrain,
    short_config,
    shrunk,
    stock_model,
    zoo_file,
)
from tests.runs import ROOT, load, small_guided

TSM = 'tsm_imagenet-pretrained-r50_8xb16-1x1x8-50e_kinetics400'
SMALL_PIPELINE = [
    dict(type='DecordInit'),
    dict(type='SampleFrames', clip_len=1, frame_interval=1, num_clips=8),
    dict(type='DecordDecode'),
    dict(type='Resize', scale=(32, 32), keep_ratio=False),
    dict(type='FormatShape', input_format='NCHW'),
    dict(type='PackActionInputs'),
]


@pytest.fixture(scope='module')
def stock(tmp_path_factory):
    """A small TSM's config, the recogniser, and its checkpoint as MMEngine writes one."""
    folder = tmp_path_factory.mktemp('stock')
    norm = dict(mean=[100, 110, 120], std=[50, 60, 70])
    config = shrunk(TSM, folder, dict(depth=18), data_preprocessor=norm)
    with config.open('a') as file:
        file.write(f'train_dataloader = dict(dataset=dict(pipeline={SMALL_PIPELINE}))\n')
    model = stock_model(config)
    with torch.no_grad():  # so that BatchNorm has statistics, as in a trained network
        model.backbone.train()
        model.backbone(torch.randn(8, 3, 32, 32))
        model.eval()
    logs = MessageHub('stock')
    logs.update_scalar('loss', 1.0)
    content = {
        'meta': {'cfg': 'raise SystemExit'},
        'state_dict': model.state_dict(),
        'message_hub': logs.state_dict(),
    }
    save_checkpoint(content, str(folder / 'tsm.pth'))
    return config, model, folder / 'tsm.pth'


@torch.no_grad()
def stock_features(model, spec, video):
    frames = torch.from_numpy(ClipReader(spec).read(str(video), None)).float()
    frames = (frames - torch.tensor([100, 110, 120])) / torch.tensor([50, 60, 70])
    return model.extract_feat(frames.permute(0, 1, 4, 2, 3).contiguous())[0].mean((0, 2, 3))


@pytest.mark.parametrize(
    'name,clip',
    [
        (TSM, dict(clip_len=8, frame_interval=1, size=224, spread=True)),
        ('tsm_imagenet-pretrained-r50_8xb16-dense', dict(clip_len=8, frame_interval=8, size=224)),
        ('c2d_r101', dict(clip_len=8, frame_interval=8, size=224)),
        ('c3d', dict(clip_len=16, frame_interval=1, size=112)),
        ('timesformer_divST', dict(clip_len=8, frame_interval=32, size=224)),
        ('x3d_s', dict(clip_len=13, frame_interval=6, size=182, fps=30)),
        (
            'uniformerv2-large-p14-res336',
            dict(clip_len=32, frame_interval=1, size=336, spread=True),
        ),
    ],
)
def test_the_clip_is_that_of_the_configs_pipeline(name, clip):
    assert recognizer_spec(load_config(zoo_file(name)), name).clip == {'fps': 25, **clip}


def test_a_zoo_config_is_found_by_its_name():
    path = zoo_file(TSM)
    assert find_config(path.stem) == find_config(f'mmaction::recognition/tsm/{path.name}') == path
    with pytest.raises(InputError, match=f'Did you mean {path.stem}'):
        find_config(f'configs/recognition/tsm/{path.name}')


def test_a_config_for_optical_flow_is_refused():
    name = next(name for name in zoo_configs() if name.endswith('-flow'))
    with pytest.raises(InputError, match='recogniser of RGB video'):
        recognizer_spec(load_config(name), name)


def test_a_recognizer_beside_another_backbone_is_refused(videos, tmp_path):
    with pytest.raises(InputError, match='has its own backbone, ResNet3d'):
        short_config('vi2clr_tiny', videos, tmp_path, {'recognizer': str(zoo_file(TSM))})


def test_a_2d_backbone_works_as_it_is_and_fine_tunes(videos, tmp_path):
    backbone = dict(_delete_=True, type='ResNetTSM', depth=18, num_segments=8)
    run = pretrain('vi2clr_tiny', videos, tmp_path, {'model.backbone': backbone}).work_dir
    assert apis.embed(run, videos, num_clips=1, num_workers=0).video.shape == (13, 512)
    options = {'load_from': run, 'train_cfg.max_epochs': 1, 'train_dataloader.num_workers': 0}
    tuned = apis.train('finetune_tiny', videos, work_dir=tmp_path / 'tuned', cfg_options=options)
    assert len(apis.predict(tuned, videos, num_workers=0).rows) == 13

    options = {'model.backbone': {**backbone, 'num_segments': 16}}
    with pytest.raises(InputError, match='num_segments=16, and a clip has 8 frames'):
        pretrain('vi2clr_tiny', videos, tmp_path, options)


def test_tin_delays_each_group_of_channels():
    maps = torch.arange(1.0, 5).reshape(1, 4, 1, 1, 1).expand(1, 4, 2, 1, 1)
    delayed = _delayed(maps, torch.tensor([[1.0, -0.25]]))[0, :, :, 0, 0]
    assert delayed.T.tolist() == [[0, 1, 2, 3], [1.25, 2.25, 3.25, 3]]


def test_a_checkpoint_is_a_model_given_its_config(stock, videos, tmp_path, monkeypatch):
    monkeypatch.setenv('MMVI2CLR_FP32', '1')
    config, model, checkpoint = stock
    rows = apis.embed(checkpoint, videos, config=config, num_clips=1, num_workers=0)
    spec = load_pretrained(checkpoint, config).views(1)['clips']
    expected = stock_features(model, spec, rows.paths[0])
    np.testing.assert_allclose(rows.video[0], expected, atol=1e-4 * expected.max())

    # A classifier holds the encoder, and needs the config no more.
    options = ['--config', str(config), '--workers', '0', '-o', str(tmp_path / 'c.pth')]
    assert main(['fit', str(checkpoint), '--labels', str(videos), *options]) == 0
    assert len(apis.predict(tmp_path / 'c.pth', videos, num_workers=0).rows) == 13

    with pytest.raises(InputError, match='give its config as --config'):
        apis.embed(checkpoint, videos)
    with pytest.raises(InputError, match='do not fit its config'):
        apis.embed(checkpoint, videos, config=shrunk('trn', tmp_path, dict(TWO_STAGES)))


def test_a_checkpoint_teaches(stock, videos, tmp_path, monkeypatch):
    monkeypatch.setenv('MMVI2CLR_FP32', '1')
    config, model, checkpoint = stock
    options = {**small_guided(checkpoint), 'model.pooling.type': 'MeanPooling'}
    options |= {'model.stills': dict(count=1, size=32), 'train_cfg.max_epochs': 1}
    with pytest.raises(InputError, match='give its config as model.teacher_config'):
        pretrain('vi2clr_tiny_guided', videos, tmp_path, options)

    options['model.teacher_config'] = str(config)
    runner = pretrain('vi2clr_tiny_guided', videos, tmp_path, options)
    assert runner.message_hub.get_scalar('train/loss_distill').current() > 0
    rows = apis.embed(runner.work_dir, videos, num_workers=0)
    spec = load_pretrained(runner.work_dir).views()['stills']
    assert (spec.clip_len, spec.spread) == (8, True)
    expected = stock_features(model, spec, rows.paths[-1])
    np.testing.assert_allclose(rows.image[-1], expected, atol=1e-4 * expected.max())


def test_a_checkpoint_is_a_starting_point(stock, videos, teacher, tmp_path):
    config, model, checkpoint = stock
    options = {
        'recognizer': str(config),
        'model.video_weights': str(checkpoint),
        'model.image_weights': str(teacher),
        'model.stills.size': 28,
    }
    runner = pretrain('vi2clr_continued', videos, tmp_path, options)
    before, after = model.backbone.state_dict(), runner.model.backbone.state_dict()
    changed = {name.split('.')[0] for name in before if not before[name].equal(after[name])}
    assert changed == {'layer3', 'layer4'}
    assert all(before[name].equal(after[name]) for name in before if 'running_' in name)
    last = 'layer4.1.conv2.conv.weight'
    assert 0 < (before[last] - after[last]).abs().max() < 1e-4

    groups = runner.optim_wrapper.optimizer.param_groups
    rates = {group['params'][0]: group['initial_lr'] for group in groups}
    blocks = runner.model.backbone.recognizer.backbone.layer4
    layers = (blocks[0].conv2.conv, blocks[1].conv2.conv, runner.model.video_head.layers[0])
    earlier, latest, head = (rates[layer.weight] for layer in layers)
    assert earlier < latest == pytest.approx(3e-5) and head == 1e-3


def manual_files():
    page = (ROOT / 'docs/backbones.md').read_text()
    files = dict(re.findall(r'```python\n# (\w+\.py)\n(.*?)```', page, re.DOTALL))
    return files, re.findall(r'```sh\n(.*?)```', page, re.DOTALL)[0].replace('\\\n', '')


def fine_tune_in_mmaction2(config, options):
    script = zoo_file(TSM).parents[3] / 'tools/train.py'
    small = {
        'train_cfg.max_epochs': 1,
        'train_dataloader.batch_size': 2,
        'train_dataloader.num_workers': 1,
        'optim_wrapper.optimizer.lr': 0,
        'default_hooks.checkpoint.save_optimizer': False,
    }
    pairs = [f'{key}={value}' for key, value in (small | options).items()]
    command = [script, config, '--work-dir', 'tuned', '--no-validate', '--cfg-options', *pairs]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    tuned = torch.load('tuned/epoch_1.pth', weights_only=False)['state_dict']
    # At a rate of 0, the weights are still those that were loaded.
    weights = {k: v for k, v in load('video.pth')['state_dict'].items() if v.dim() > 1}
    assert len(weights) > 5 and all(tuned[name].equal(each) for name, each in weights.items())


@pytest.fixture
def project(videos, tmp_path, monkeypatch):
    pytest.importorskip('decord')
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'videos').symlink_to(videos)
    names = sorted(videos.glob('*/*_000.mp4'))[:2]
    lines = (f'{name.relative_to(videos)} {label}\n' for label, name in enumerate(names))
    (tmp_path / 'train.txt').write_text(''.join(lines))
    return tmp_path


def test_the_manual_pretrains_tsm_and_fine_tunes_it_in_mmaction2(project):
    files, commands = manual_files()
    (project / 'finetune_tsm.py').write_text(files['finetune_tsm.py'])
    train, export, fine_tune = map(shlex.split, commands.splitlines())
    small = {
        'model.backbone.depth': 18,
        **{f'model.image_backbone.{key}': value for key, value in SMALL_IMAGE_ENCODER.items()},
        'train_cfg.max_epochs': 1,
        'train_dataloader.batch_size': 13,
        'train_dataloader.num_workers': 0,
        'train_dataloader.dataset.clip.size': 32,
    }
    assert main([*train[1:], *(f'{key}={value}' for key, value in small.items())]) == 0
    assert main(export[1:]) == 0
    assert fine_tune[:2] == ['python', 'mmaction2/tools/train.py']
    fine_tune_in_mmaction2(
        fine_tune[2], {'model.backbone.depth': 18, 'model.cls_head.in_channels': 512}
    )


def test_a_vit_goes_both_ways_through_mmaction2s_script(project, capsys):
    from tests.test_stock_tools import stock_train

    config = shrunk('timesformer_divST', project, dict(img_size=32, embed_dims=24, num_heads=2))
    pipeline = [dict(step) for step in SMALL_PIPELINE]
    pipeline[1].update(clip_len=8, num_clips=1)
    pipeline[4].update(input_format='NCTHW')
    dataset = dict(ann_file='train.txt', data_prefix=dict(video='videos'), pipeline=pipeline)
    with config.open('a') as file:
        file.write(f'train_dataloader = dict(dataset={dataset})\n')
    options = {
        'recognizer': config,
        **{f'model.image_backbone.{key}': value for key, value in SMALL_IMAGE_ENCODER.items()},
        'train_cfg.max_epochs': 1,
        'train_dataloader.batch_size': 13,
        'train_dataloader.num_workers': 0,
        'train_dataloader.dataset.ann_file': project / 'videos',
    }
    stock_train(SHIPPED / 'vi2clr_zoo.py', project / 'run', options)

    capsys.readouterr()
    assert main(['export', 'run', '--video', 'video.pth']) == 0
    (project / 'mine.py').write_text(f"_base_ = ['stock.py']\n{capsys.readouterr().out}")
    assert Config.fromfile('mine.py').model.backbone.type == 'TimeSformer'
    fine_tune_in_mmaction2('mine.py', {})
