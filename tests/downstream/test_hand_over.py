"""Weights arrive whole, or the run stops and says what does not fit."""

import copy
import os

import pytest
import torch
import torchvision
from mmengine.logging import MessageHub
from mmengine.registry import MODELS

from mmvi2clr.apis import export
from mmvi2clr.cli import main
from mmvi2clr.models import S3D
from mmvi2clr.models.weights import load_backbone
from mmvi2clr.utils.errors import InputError
from tests.downstream.classifiers import assert_same_encoder, command, runner_of, tensors_under
from tests.runs import load, log_of, micro_config, train

CLIPS, IMAGES = torch.randn(2, 3, 4, 24, 24), torch.randn(2, 3, 24, 24)


def resnet(depth=18, width=8):
    options = {'depth': depth, 'base_channels': width, 'stem_channels': width}
    return MODELS.build({'_scope_': 'mmpretrain', 'type': 'ResNet', **options})


def test_a_stock_mmengine_checkpoint_loads_despite_its_pickled_logs(tmp_path):
    source, target, hub = resnet(), resnet(), MessageHub('logs')
    hub.update_scalar('loss', 1.0)
    state = {f'module.backbone.{name}': tensor for name, tensor in source.state_dict().items()}
    torch.save({'state_dict': state, 'message_hub': hub.state_dict()}, tmp_path / 'stock.pth')
    load_backbone(target, tmp_path / 'stock.pth', 'image')
    assert_same_encoder(source, target, IMAGES)


def test_torchvisions_files_load_without_their_classifier(tmp_path):
    source, target = torchvision.models.resnet18(), resnet(width=64)
    old = {k: v for k, v in source.state_dict().items() if 'num_batches_tracked' not in k}
    torch.save(old, tmp_path / 'resnet.pth')
    load_backbone(target, tmp_path / 'resnet.pth', 'image')
    source.fc = torch.nn.Identity()
    assert_same_encoder(source, target, IMAGES)

    source, target = torchvision.models.video.s3d(), S3D()
    torch.save(source.state_dict(), tmp_path / 's3d.pth')
    load_backbone(target, tmp_path / 's3d.pth', 'video')
    assert_same_encoder(source.features, target.features, torch.randn(1, 3, 8, 32, 32))


@pytest.mark.parametrize(
    ('saved', 'wanted', 'message'),
    [
        ((18, 8), (34, 8), r'80 tensors missing \(first: layer1.2.conv1.weight\)'),
        ((34, 8), (18, 8), r'96 tensors left over \(first: layer1.2.conv1.weight\)'),
        ((18, 8), (18, 16), r'conv1.weight is \(8, 3, 7, 7\) there and \(16, 3, 7, 7\) here'),
    ],
)
def test_another_architecture_is_named(saved, wanted, message, tmp_path):
    torch.save(resnet(*saved).state_dict(), tmp_path / 'other.pth')
    with pytest.raises(InputError, match=message):
        load_backbone(resnet(*wanted), tmp_path / 'other.pth', 'image')


def test_a_wrong_checkpoint_stops_a_run_before_its_first_step(checkpoint, videos, tmp_path, capsys):
    arguments = ['train', 'finetune_s3d_k400', '--videos', videos, '--work-dir', tmp_path]
    assert command(*arguments, load_from=checkpoint) == 1
    assert f"{checkpoint}: does not fit this config's S3D" in capsys.readouterr().err
    assert 'Epoch(train)' not in log_of(tmp_path)


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'model.backbone.conv1_stride_s': 1}, 'conv1_stride_s is unset there and 1 here'),
        ({'model.data_preprocessor.std': [1, 1, 1]}, r'this config has .* std=\[1, 1, 1\]'),
    ],
)
def test_a_mismatch_that_no_shape_shows_is_named(options, message, classifier, tmp_path):
    with pytest.raises(InputError, match=message):
        runner_of(classifier / 'finetune_videos.py', tmp_path, options)


def test_a_harmless_difference_is_allowed(classifier, tmp_path):
    options = {'model.backbone.norm_eval': True, 'train_dataloader.dataset.pipeline.0.size': 32}
    runner_of(classifier / 'finetune_videos.py', tmp_path, options)
    assert "This run uses {'clip_len': 4" in log_of(tmp_path)


def test_a_head_is_kept_only_for_the_same_classes(classifier, tmp_path):
    config, tuned = classifier / 'finetune_videos.py', classifier / 'epoch_1.pth'
    saved = tensors_under('cls_head.', tuned)['fc_cls.weight']
    for options, kept in (({}, True), ({'classes': list('abcd')}, False)):
        model = runner_of(config, tmp_path, {'load_from': str(tuned), **options}).model
        assert torch.equal(model.cls_head.fc_cls.weight.cpu(), saved) == kept


def test_an_untrained_head_is_never_scored(classifier, checkpoint, capsys):
    config = classifier / 'finetune_videos.py'
    before = config.read_text()
    assert command('test', config, checkpoint) == 1
    assert "has no classifier for this config's classes" in capsys.readouterr().err
    assert config.read_text() == before
    assert command('test', 'vi2clr_tiny', checkpoint) == 1
    assert 'mmvi2clr evaluate' in capsys.readouterr().err


def test_the_backbone_must_come_from_somewhere(checkpoint, classifier, tmp_path):
    options = {'model.cls_head.num_classes': 3}
    with pytest.raises(InputError, match='takes its backbone from a checkpoint'):
        runner_of('finetune_videos', tmp_path, options)
    scratch = runner_of('finetune_videos', tmp_path, options | {'default_encoder': checkpoint})
    pretrained = tensors_under('backbone.', checkpoint)
    name, first = next(scratch.model.backbone.named_parameters())
    assert first.shape == pretrained[name].shape and not torch.equal(first.cpu(), pretrained[name])

    torch.save(pretrained, tmp_path / 'bare.pth')
    with pytest.raises(InputError, match='does not say which backbone it holds'):
        runner_of('finetune_videos', tmp_path, options | {'load_from': f'{tmp_path}/bare.pth'})


def test_a_backbone_named_in_the_config_still_gets_its_clip_shape(
    checkpoint, finished_run, tmp_path
):
    backbone = {'_delete_': True, **finished_run.cfg.model.backbone, 'norm_eval': True}
    options = {'model.backbone': backbone, 'model.cls_head.num_classes': 3, 'load_from': checkpoint}
    runner = runner_of('finetune_videos', tmp_path, options)
    assert runner.model.backbone.norm_eval
    assert runner.model.cls_head.in_channels == finished_run.model.widths['video']
    assert runner.cfg.test_pipeline[0].size == 24


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_load_from_runs_no_code(classifier, tmp_path):
    torch.save({'state_dict': MakesAFolder(f'{tmp_path}/made')}, tmp_path / 'bad.pth')
    with pytest.raises(InputError, match='could run code'):
        runner_of(classifier / 'finetune_videos.py', tmp_path, {'load_from': f'{tmp_path}/bad.pth'})
    assert not (tmp_path / 'made').exists()


def test_an_export_is_enough_to_fine_tune_from(checkpoint, finished_run, tmp_path):
    export(checkpoint, video=tmp_path / 'video.pth', image=tmp_path / 'image.pth')
    options = {'model.cls_head.num_classes': 3, 'load_from': f'{tmp_path}/video.pth'}
    runner = runner_of('finetune_videos', tmp_path, options)
    assert_same_encoder(copy.deepcopy(finished_run.model.backbone), runner.model.backbone, CLIPS)
    assert runner.cfg.test_pipeline[0].size == 24
    with pytest.raises(InputError, match='holds no video encoder'):
        runner_of('finetune_videos', tmp_path, options | {'load_from': f'{tmp_path}/image.pth'})


def test_export_says_when_no_torchvision_model_fits(checkpoint, tmp_path, capsys):
    assert main(['export', checkpoint, '--torchvision', str(tmp_path / 'slim.pth')]) == 0
    assert 'no stock torchvision model' in capsys.readouterr().out
    assert 'layer1.0.conv1.weight' in load(tmp_path / 'slim.pth')


def test_export_overwrites_neither_its_source_nor_itself(checkpoint, tmp_path):
    for files in ({'video': checkpoint}, {'video': tmp_path / 'a', 'image': tmp_path / 'a'}):
        with pytest.raises(InputError, match='named twice|is an input'):
            export(checkpoint, **files)
    with pytest.raises(InputError, match='Name what to write'):
        export(checkpoint)


def test_pretraining_starts_from_weights_and_can_freeze_the_image_encoder(
    checkpoint, videos, tmp_path
):
    export(checkpoint, video=tmp_path / 'video.pth')
    options = {
        'model.video_weights': str(tmp_path / 'video.pth'),
        'model.image_weights': checkpoint,
        'model.freeze_image_backbone': True,
        'optim_wrapper.optimizer.lr': 1e-5,
        'train_cfg.max_epochs': 1,
        'randomness.seed': 2,
    }
    train(micro_config(videos, tmp_path, options))
    files = (checkpoint, tmp_path / 'epoch_1.pth')
    torch.testing.assert_close(
        *(tensors_under('image_backbone.', f) for f in files), rtol=0, atol=0
    )
    before, after = (tensors_under('backbone.', file) for file in files)
    changes = [(after[k] - before[k]).abs().max() for k in before if k.endswith('weight')]
    assert 0 < min(changes) <= max(changes) < 1e-3
