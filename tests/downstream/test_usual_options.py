"""What MMAction2's guide to fine-tuning and its users' reports ask for."""

import pickle
import shutil

import numpy as np
import pytest
import torch
from mmengine.dataset import Compose
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

from mmvi2clr.apis import predict
from mmvi2clr.config.files import find_config, load_config
from mmvi2clr.video.writing import write_video
from tests.apis.test_cluster import table
from tests.downstream.classifiers import SHORT, command, runner_of, tensors_under
from tests.runs import load, log_of, on_ranks


def tune(checkpoint, videos, folder, text='', *arguments, **options):
    """With `text` as a config that inherits from finetune_videos."""
    (folder / 'mine.py').write_text(f'_base_ = [{str(find_config("finetune_videos"))!r}]\n{text}')
    arguments = ['--videos', videos, '--work-dir', folder / 'run', *arguments]
    return command('train', folder / 'mine.py', *arguments, load_from=checkpoint, **SHORT | options)


def changed_layers(checkpoint, tuned):
    before, after = (tensors_under('backbone.', file) for file in (checkpoint, tuned))
    return {name.split('.')[0] for name in before if not before[name].equal(after[name])}


@pytest.mark.parametrize('text', ['', 'model = dict(backbone=dict(frozen_stages=3))'])
def test_frozen_stages(checkpoint, videos, tmp_path, text):
    options = {} if text else {'model.backbone.frozen_stages': 3}
    assert tune(checkpoint, videos, tmp_path, text, **options) == 0
    assert changed_layers(checkpoint, tmp_path / 'run/epoch_1.pth') == {'layer4'}


def test_a_slip_in_a_backbones_option_is_named(checkpoint, videos, tmp_path, capsys):
    assert tune(checkpoint, videos, tmp_path, **{'model.backbone.frozen_stage': 3}) == 1
    assert 'Did you mean frozen_stages' in capsys.readouterr().err


@HOOKS.register_module(force=True)
class _Spy(Hook):
    clips: list = []

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        self.clips += [each.numpy().tobytes() for each in data_batch['inputs']]

    def before_val(self, runner):
        torch.save(runner.model.module.state_dict(), f'{runner.work_dir}/rank_{runner.rank}.pt')


@pytest.mark.parametrize(
    'config, sides',
    [
        ('finetune_videos', {'left'}),
        ('linear_tiny', {'left'}),
        ('finetune_r2plus1d_k400', {'left', 'right'}),
    ],
)
def test_only_the_published_benchmarks_mirror_clips(tmp_path, config, sides):
    frames = np.empty((8, 64, 64, 3), np.uint8)
    frames[:] = np.linspace(250, 0, 64)[:, None]
    write_video(tmp_path / 'bright_left.mp4', frames)
    read, flip, *_ = load_config(config).train_dataloader.dataset.pipeline
    read.update(clip_len=4, frame_interval=1, size=32)
    steps = Compose([{'_scope_': 'mmaction', **step} for step in (read, flip)])
    np.random.seed(0)
    video = {'filename': str(tmp_path / 'bright_left.mp4'), 'modality': 'RGB'}
    firsts = [steps(dict(video))['imgs'][0] for _ in range(20)]
    seen = {'left' if first[:, 0].mean() > first[:, -1].mean() else 'right' for first in firsts}
    assert seen == sides


@pytest.mark.parametrize(
    'wrapper, count',
    [("'ClassBalancedDataset', oversample_thr=0.3", 22), ("'RepeatDataset', times=2", 26)],
)
def test_a_wrapped_data_set_repeats_videos_with_new_views(
    checkpoint, videos, tmp_path, wrapper, count
):
    inner = '{{_base_.train_dataloader.dataset}}'
    text = f'train_dataloader = dict(dataset=dict(_delete_=True, type={wrapper}, dataset={inner}))'
    _Spy.clips.clear()
    assert tune(checkpoint, videos, tmp_path, f"{text}\ncustom_hooks = [dict(type='_Spy')]") == 0
    assert len(set(_Spy.clips)) == count


def test_two_lists_are_concatenated_with_all_their_classes(checkpoint, videos, tmp_path):
    pipeline, parts = '{{_base_.train_pipeline}}', []
    for names in (['spin', 'sway'], ['pulse', 'sway']):
        (file := tmp_path / f'{names[0]}.txt').write_text(
            ''.join(f'{videos}/{name}/{name}_00{n}.mp4 {name}\n' for name in names for n in (0, 1))
        )
        parts.append(f"dict(type='LabelledVideos', ann_file='{file}', pipeline={pipeline})")
    both = f"dict(_delete_=True, type='ConcatDataset', datasets=[{', '.join(parts)}])"
    base = str(find_config('finetune_videos'))
    (tmp_path / 'mine.py').write_text(
        f'_base_ = [{base!r}]\ntrain_dataloader = dict(dataset={both})'
    )
    arguments = ['train', tmp_path / 'mine.py', '--work-dir', tmp_path / 'run']
    assert command(*arguments, load_from=checkpoint, **SHORT) == 0
    assert 'pulse (2), spin (2), sway (4)' in log_of(tmp_path / 'run')


def test_the_rest_of_mmaction2s_guide(checkpoint, videos, tmp_path):
    text = """
model = dict(
    backbone=dict(norm_eval=True, with_cp=True),
    cls_head=dict(num_classes=4, dropout_ratio=0.2, label_smooth_eps=0.1,
                  loss_cls=dict(type='CrossEntropyLoss', class_weight=[1, 2, 1, 1])),
    data_preprocessor=dict(blending=dict(type='MixupBlending', alpha=0.2, num_classes=4)),
)
optim_wrapper = dict(_delete_=True, optimizer=dict(type='SGD', lr=0.005, momentum=0.9),
                     clip_grad=dict(max_norm=40, norm_type=2))
param_scheduler = [dict(type='MultiStepLR', begin=0, end=50, by_epoch=True, milestones=[20, 40])]
default_hooks = dict(checkpoint=dict(save_best='auto'))
custom_hooks = [dict(type='EMAHook', momentum=0.1)]
"""
    assert tune(checkpoint, videos, tmp_path, text, '--val-videos', videos) == 0
    assert list(tmp_path.glob('run/best_acc_top1_epoch_1.pth'))
    assert len(predict(tmp_path / 'run', videos).rows) == 13


def test_an_unreadable_video_is_a_miss_of_its_own_class(classifier, videos, tmp_path):
    damaged = shutil.copytree(videos, tmp_path / 'damaged')
    broken = damaged / 'spin' / 'spin_001.mp4'
    broken.write_bytes(b'not a video')
    config = tmp_path / 'mine.py'
    metrics = "[dict(type='AccMetric'), dict(type='ConfusionMatrix')]"
    saved = (classifier / 'finetune_videos.py').read_text()
    config.write_text(f'{saved}\ntest_evaluator = {metrics}')
    arguments = ['--videos', damaged, '--work-dir', tmp_path, '--dump', tmp_path / 'scores.pkl']
    assert command('test', config, classifier, *arguments) == 0

    dumped = pickle.loads((tmp_path / 'scores.pkl').read_bytes())
    predicted = predict(classifier, damaged)
    assert list(predicted.skipped) == [str(broken)]
    classes, tested = sorted(each.name for each in videos.iterdir()), {}
    for each in dumped:
        tested[each['video']] = classes[each['pred_label']]
    assert tested.pop(str(broken)) != 'spin'
    assert tested == {row.video: row.label for row in predicted.rows}

    by_class = table(tmp_path / 'by_class.csv')
    for row in by_class:
        right = sum(f'/{row["class"]}/' in v and c == row['class'] for v, c in tested.items())
        assert float(row['accuracy']) == pytest.approx(right / int(row['videos']), abs=1e-4)
    assert [row['unreadable'] for row in by_class] == ['0', '0', '1', '0']
    mean = sum(float(row['accuracy']) for row in by_class) / 4
    logged = float(log_of(tmp_path).split('acc/mean1: ')[1].split()[0])
    assert logged == pytest.approx(mean, abs=1e-3)
    assert (tmp_path / 'confusion.png').read_bytes().startswith(b'\x89PNG')


def test_a_saved_config_takes_new_classes(classifier, videos, tmp_path):
    for old, new in (('spin', 'whirl'), ('sway', 'sway')):
        shutil.copytree(videos / old, tmp_path / 'new' / new)
    arguments = ['--videos', tmp_path / 'new', '--work-dir', tmp_path / 'run']
    assert (
        command('train', classifier / 'finetune_videos.py', *arguments, load_from=classifier) == 0
    )
    assert load(tmp_path / 'run/epoch_1.pth')['mmvi2clr']['config']['classes'] == ['sway', 'whirl']
    assert '2 classes, with their videos: sway (3), whirl (3)' in log_of(tmp_path / 'run')


@pytest.mark.parametrize(
    'labels, warning',
    [([1, 2, 3, 1, 2], 'has no video of class 0'), (range(5), 'a class for each video')],
)
def test_labels_that_look_like_a_mistake_are_named(checkpoint, videos, tmp_path, labels, warning):
    lines = (
        f'{path} {label}\n' for path, label in zip(sorted(videos.glob('*/*')), labels, strict=False)
    )
    (tmp_path / 'list.txt').write_text(''.join(lines))
    assert tune(checkpoint, tmp_path / 'list.txt', tmp_path) == 0
    assert warning in log_of(tmp_path / 'run')


def test_a_public_encoder_is_fine_tuned(teacher, videos, tmp_path):
    assert tune(teacher, videos, tmp_path) == 0
    assert 'backbone tensors of HubEncoder' in log_of(tmp_path / 'run')
    assert len(predict(tmp_path / 'run', videos).rows) == 13


def tune_on_ranks(checkpoint, videos, folder):
    options = {**SHORT, 'load_from': checkpoint, 'model.backbone.frozen_stages': 1}
    arguments = ['--videos', videos, '--val-videos', videos, '--work-dir', folder]
    return command(
        'train', folder.parent / 'spied.py', *arguments, '--launcher', 'pytorch', **options
    )


def test_every_rank_validates_the_model_that_is_saved(checkpoint, videos, tmp_path):
    base = str(find_config('finetune_videos'))
    (tmp_path / 'spied.py').write_text(f"_base_ = [{base!r}]\ncustom_hooks = [dict(type='_Spy')]")
    assert on_ranks(2, tmp_path, tune_on_ranks, checkpoint, videos, tmp_path / 'run') == [0, 0]
    saved = load(tmp_path / 'run/epoch_1.pth')['state_dict']
    for rank in (0, 1):
        torch.testing.assert_close(load(tmp_path / f'run/rank_{rank}.pt'), saved, rtol=0, atol=0)


def test_a_head_in_bf16_has_a_loss_and_scores(checkpoint, videos, tmp_path):
    options = {**SHORT, 'load_from': checkpoint, 'train_dataloader.dataset.ann_file': str(videos)}
    runner = runner_of('finetune_videos', tmp_path, options)
    model, batch = runner.model, next(iter(runner.train_dataloader))
    dtypes = []
    model.cls_head.fc_cls.register_forward_hook(lambda *call: dtypes.append(call[2].dtype))
    with torch.no_grad(), torch.autocast(next(model.parameters()).device.type, torch.bfloat16):
        assert model(**model.data_preprocessor(batch, True), mode='loss')['loss_cls'].isfinite()
        assert model.test_step(batch)[0].pred_score.cpu().numpy().sum() == pytest.approx(1)
    assert dtypes == [torch.bfloat16] * 2
