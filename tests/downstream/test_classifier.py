"""From a folder of classes to a classifier that labels a new video."""

import json
import os
import pickle
import runpy
import shutil
import sys
import time
from pathlib import Path

import mmaction
import numpy as np
import pytest
import torch
from mmengine import Config
from mmengine.registry import DATASETS, DefaultScope

from mmvi2clr.apis import load_pretrained
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.utils.errors import InputError
from tests.downstream.classifiers import SHORT, command, runner_of, tensors_under
from tests.runs import load, log_of, on_ranks

CLASSES = ['bounce', 'pulse', 'spin', 'sway']


def predictions(classifier, videos, folder, config=None):
    config = config or classifier / 'finetune_videos.py'
    arguments = ['--videos', videos, '--work-dir', folder, '--dump', folder / 'scores.pkl']
    options = {'test_dataloader.num_workers': 0}
    assert command('test', config, classifier / 'epoch_1.pth', *arguments, **options) == 0
    return pickle.loads((folder / 'scores.pkl').read_bytes())


def top1(work_dir):
    return json.loads(max(work_dir.glob('*/*.json')).read_text())['acc/top1']


def test_the_saved_config_is_complete(classifier, finished_run):
    cfg = Config.fromfile(classifier / 'finetune_videos.py')
    assert cfg.classes == CLASSES
    assert cfg.model.cls_head.num_classes == 4
    assert cfg.model.backbone == finished_run.cfg.model.backbone
    for pipeline in (cfg.train_dataloader.dataset.pipeline, cfg.test_pipeline):
        assert (pipeline[0].clip_len, pipeline[0].size) == (4, 24)


def test_fine_tuning_moves_the_backbone_a_little(classifier, checkpoint):
    before, after = (
        tensors_under('backbone.', f) for f in (checkpoint, classifier / 'epoch_1.pth')
    )
    changes = [(after[k] - before[k]).abs().max() for k in before if k.endswith('weight')]
    assert 0 < min(changes) <= max(changes) < 0.01


def test_a_lone_last_video_is_left_out_of_training_but_not_of_scoring(classifier, tmp_path):
    runner = runner_of(classifier / 'finetune_videos.py', tmp_path)
    train = runner.train_dataloader
    val = runner.val_dataloader
    assert [len(batch) for batch in train.batch_sampler] == [4, 4, 4]
    assert [len(batch) for batch in val.batch_sampler] == [2] * 6 + [1]


def test_inference_agrees_with_testing_and_sees_what_pretraining_saw(
    classifier, checkpoint, videos, tmp_path
):
    from mmaction.apis import inference_recognizer, init_recognizer

    model = init_recognizer(classifier / 'finetune_videos.py', f'{classifier}/epoch_1.pth', 'cpu')
    seen = []
    model.backbone.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0]))
    video = videos / 'bounce' / 'bounce_000.mp4'
    result = inference_recognizer(model, str(video))
    tested = predictions(classifier, videos, tmp_path)[0]
    torch.testing.assert_close(result.pred_score, tested['pred_score'], atol=1e-3, rtol=0)

    pretrained = load_pretrained(checkpoint)
    batch = torch.utils.data.default_collate(
        [VideoClips(video, {**pretrained.clip, 'num_clips': 10})[0]]
    )
    torch.testing.assert_close(seen[0], pretrained.model.data_preprocessor(batch)['clips'].cpu())


@pytest.mark.parametrize('config', [None, 'finetune_videos'])
def test_a_test_set_that_lacks_classes_keeps_their_numbers(classifier, videos, tmp_path, config):
    shutil.copytree(videos / 'spin', tmp_path / 'some' / 'spin')
    tested = predictions(classifier, tmp_path / 'some', tmp_path / 'test', config)
    assert [int(each['gt_label']) for each in tested] == [CLASSES.index('spin')] * 3


def test_a_class_that_it_never_saw_is_left_out(classifier, videos, tmp_path):
    for name, source in (('spin', 'spin'), ('other', 'sway')):
        shutil.copytree(videos / source, tmp_path / 'some' / name)
    tested = predictions(classifier, tmp_path / 'some', tmp_path / 'test')
    assert [int(each['gt_label']) for each in tested] == [CLASSES.index('spin')] * 3


def test_a_broken_video_is_a_named_miss(classifier, videos, tmp_path):
    damaged = shutil.copytree(videos, tmp_path / 'damaged')
    (damaged / 'bounce' / 'bounce_001.mp4').write_bytes(b'not a video')
    whole = predictions(classifier, videos, tmp_path / 'whole')
    tested = predictions(classifier, damaged, tmp_path / 'test')

    assert 'Counted as a miss: ' + str(damaged / 'bounce/bounce_001.mp4') in log_of(
        tmp_path / 'test'
    )
    assert len(tested) == 13
    del whole[1], tested[1]
    for first, second in zip(whole, tested, strict=True):
        torch.testing.assert_close(first['pred_score'], second['pred_score'])
    hits = sum(int(each['pred_label']) == int(each['gt_label']) for each in whole)
    assert top1(tmp_path / 'test') == pytest.approx(hits / 13)


def test_training_replaces_a_broken_video_with_another_and_its_label(classifier, videos, tmp_path):
    (tmp_path / 'broken.mp4').write_bytes(b'not a video')
    (tmp_path / 'list.txt').write_text(f'broken.mp4 sway\n{videos}/spin/spin_000.mp4 spin\n')
    settings = Config.fromfile(classifier / 'finetune_videos.py').train_dataloader.dataset
    np.random.seed(0)
    with DefaultScope.overwrite_default_scope('mmaction'):
        dataset = DATASETS.build(settings | {'ann_file': str(tmp_path / 'list.txt')})
        assert int(dataset[0]['data_samples'].gt_label) == CLASSES.index('spin')
        assert not torch.equal(dataset[1]['inputs'], dataset[1]['inputs'])
        (tmp_path / 'list.txt').write_text('broken.mp4 sway\n')
        with pytest.raises(InputError, match='in a row are unreadable'):
            DATASETS.build(settings | {'ann_file': str(tmp_path / 'list.txt')})[0]


@pytest.mark.parametrize(
    ('train', 'val', 'message'),
    [
        (['', ''], None, 'these videos need labels'),
        (['a', 'a'], None, 'all its videos have one class'),
        (['a', 'b'], ['a', 'c'], "class 'c' is not a training class"),
        (['a', 'b'], [0, 1], "its classes are numbers, and the classifier's are names"),
        ([0, 1], ['a', 'b'], "its classes are names, and the classifier's are numbers"),
        ([0, 1], [1, 2], "has the label 2, and the classifier's run from 0 to 1"),
    ],
)
def test_labels_that_cannot_work_stop_the_run_before_it_trains(
    train, val, message, checkpoint, videos, tmp_path, capsys
):
    arguments = ['--work-dir', tmp_path / 'run']
    for flag, labels in (('videos', train), ('val-videos', val)):
        if labels:
            lines = [f'{videos}/spin/spin_00{i}.mp4 {label}\n' for i, label in enumerate(labels)]
            (tmp_path / f'{flag}.txt').write_text(''.join(lines))
            arguments += [f'--{flag}', tmp_path / f'{flag}.txt']
    assert command('train', 'finetune_videos', *arguments, load_from=checkpoint, **SHORT) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob('run/*.pth'))


def test_always_passing_resume_loads_the_encoder_first_and_continues_later(
    checkpoint, videos, tmp_path
):
    arguments = ['train', 'finetune_videos', '--videos', videos, '--work-dir', tmp_path, '--resume']
    options = {**SHORT, 'load_from': checkpoint}
    assert command(*arguments, **options) == 0
    assert 'Loaded all' in log_of(tmp_path)
    first = (tmp_path / 'epoch_1.pth').stat().st_mtime_ns
    assert command(*arguments, **options | {'train_cfg.max_epochs': 2}) == 0
    assert (tmp_path / 'epoch_1.pth').stat().st_mtime_ns == first
    assert load(tmp_path / 'epoch_2.pth')['meta']['iter'] == 6


def probe_on_ranks(checkpoint, videos, folder):
    arguments = ['--videos', videos, '--work-dir', folder, '--launcher', 'pytorch']
    options = {**SHORT, 'train_dataloader.batch_size': 2}
    return command('train', 'linear_tiny', *arguments, load_from=checkpoint, **options)


def test_a_linear_probe_on_two_ranks_leaves_the_backbone_alone(checkpoint, videos, tmp_path):
    assert on_ranks(2, tmp_path, probe_on_ranks, checkpoint, videos, tmp_path / 'run') == [0, 0]
    probe = tmp_path / 'run' / 'epoch_1.pth'
    before, after = (tensors_under('backbone.', file) for file in (checkpoint, probe))
    assert any(name.endswith('running_var') for name in before)
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    assert tensors_under('cls_head.', probe)['fc_cls.bias'].abs().min() > 0


def score_on_ranks(classifier, folder):
    files = [classifier / 'finetune_videos.py', classifier / 'epoch_1.pth']
    arguments = ['--work-dir', folder, '--launcher', 'pytorch', '--dump', folder / 'scores.pkl']
    if os.environ['RANK'] == '1':  # so that it ends last, and could remove what rank 0 wrote
        leave = torch.distributed.destroy_process_group
        torch.distributed.destroy_process_group = lambda: (leave(), time.sleep(1))
    return command('test', *files, *arguments)


def test_two_ranks_score_each_video_once(classifier, videos, tmp_path):
    assert on_ranks(2, tmp_path, score_on_ranks, classifier, tmp_path / 'two') == [0, 0]
    shared = pickle.loads((tmp_path / 'two' / 'scores.pkl').read_bytes())
    alone = predictions(classifier, videos, tmp_path / 'one')
    for first, second in zip(alone, shared, strict=True):
        torch.testing.assert_close(first['pred_score'], second['pred_score'], atol=1e-3, rtol=0)


def test_mmaction2s_own_scripts_train_and_test(checkpoint, videos, tmp_path, monkeypatch):
    def script(name, *arguments):
        monkeypatch.setattr(sys, 'argv', [name, *map(str, arguments)])
        runpy.run_path(str(Path(mmaction.__file__).parent / '.mim/tools' / name), None, '__main__')

    monkeypatch.setenv('LOCAL_RANK', '0')
    config = Path(__file__).parents[2] / 'configs/downstream/finetune_tiny.py'
    options = ['train_cfg.max_epochs=1', f'train_dataloader.dataset.ann_file={videos}']
    script(
        'train.py',
        config,
        '--work-dir',
        tmp_path,
        '--cfg-options',
        *options,
        f'load_from={checkpoint}',
    )
    assert 'Loaded all' in log_of(tmp_path)
    options = ['--cfg-options', f'test_dataloader.dataset.ann_file={videos}', 'experiment_name=t']
    options.append('test_dataloader.dataset.keep_seen=True')
    script('test.py', config, tmp_path / 'epoch_1.pth', '--work-dir', tmp_path / 'test', *options)
    assert 13 * top1(tmp_path / 'test') == pytest.approx(round(13 * top1(tmp_path / 'test')))
