"""A stored result knows what made it, and follows its project."""

import shutil
import uuid

import pytest
import torch
from mmengine.hooks import Hook

from mmvi2clr import apis
from mmvi2clr.utils.checkpoint import KEY, read_checkpoint
from mmvi2clr.utils.errors import InputError
from tests.runs import StopAfter, Stopped, load, log_of, micro_config, train

PLAIN_CLIPS = {'default_hooks.motion': dict(hold=0, fade=0)}


class Scores(Hook):
    priority = 'HIGHEST'

    def after_val_epoch(self, runner, metrics=None):
        metrics['retrieval/joint_R@1'] = [99, 50, 60, 53, 55, 40][runner.epoch]
        metrics['retrieval/video_R@1'] = runner.epoch


def scored_run(videos, val_videos, folder, epochs, options):
    options = {'train_cfg': dict(val_interval=1, max_epochs=epochs), 'resume': 'auto', **options}
    train(micro_config(videos, folder, options, val_videos), [Scores()])
    return load(folder / 'best.pth')['meta']['epoch']


def test_the_best_score_holds_across_a_resume_only_with_the_same_validation(videos, tmp_path):
    options = {**PLAIN_CLIPS, 'default_hooks.checkpoint.max_keep_ckpts': 1}
    run, elsewhere = tmp_path / 'run', shutil.copytree(videos, tmp_path / 'videos')
    assert scored_run(videos, videos, run, 3, options) == 2
    assert scored_run(elsewhere, elsewhere, run, 4, options) == 2
    assert sorted(path.name for path in run.glob('*.pth')) == ['best.pth', 'epoch_4.pth']
    (elsewhere / 'spin/spin_000.mp4').rename(elsewhere / 'sway/spin_000.mp4')
    assert scored_run(elsewhere, elsewhere, run, 5, options) == 5
    assert load(run / 'earlier_1/best.pth')['meta']['epoch'] == 2


def test_the_best_checkpoint_has_seen_the_whole_background(videos, tmp_path):
    motion = {'default_hooks.motion': dict(hold=0.5, fade=0.4)}
    assert scored_run(videos, videos, tmp_path, 3, motion) == 3
    assert load(tmp_path / 'best.pth')['state_dict']['data_preprocessor.background'] == 1


def test_a_best_epoch_that_was_chosen_by_another_score_is_kept(videos, tmp_path):
    assert scored_run(videos, videos, tmp_path, 2, PLAIN_CLIPS) == 2
    checkpoint = load(tmp_path / 'best.pth')
    checkpoint[KEY]['best']['metric'] = 'retrieval/video_R@1'
    torch.save(checkpoint, tmp_path / 'best.pth')
    assert scored_run(videos, videos, tmp_path, 3, PLAIN_CLIPS) == 3
    assert load(tmp_path / 'earlier_1/best.pth')['meta']['epoch'] == 2


def test_a_classifier_named_best_survives_a_resume_with_validation(videos, tmp_path):
    train(micro_config(videos, tmp_path, {'train_cfg.max_epochs': 1}))
    apis.fit(tmp_path, videos, output=tmp_path / 'best.pth')
    classifier = (tmp_path / 'best.pth').read_bytes()
    with pytest.raises(InputError, match='best.pth: no run wrote it'):
        scored_run(videos, videos, tmp_path, 2, {})
    assert (tmp_path / 'best.pth').read_bytes() == classifier
    (tmp_path / 'best.pth').rename(tmp_path / 'classifier.pth')
    assert scored_run(videos, videos, tmp_path, 2, {}) == 2


def fine_tune(labels, folder, load_from, epochs=1, config='finetune_tiny', **options):
    settings = {
        'load_from': load_from,
        'train_cfg.max_epochs': epochs,
        'experiment_name': uuid.uuid4().hex[:8],
    }
    return apis.train(config, labels, work_dir=folder, cfg_options=settings, **options)


def test_a_finished_fine_tune_is_not_passed_off_as_one_on_other_inputs(
    videos, finished_run, tmp_path
):
    labels = {str(path): path.parent.name for path in sorted(videos.glob('s*/*.mp4'))}
    encoder = finished_run.work_dir
    fine_tune(labels, tmp_path, encoder)
    swapped = {path: {'spin': 'sway', 'sway': 'spin'}[label] for path, label in labels.items()}
    fewer = dict(list(labels.items())[1:])
    for videos_now, weights, epochs, message in (
        (swapped, encoder, 1, 'other labels for 6 of the videos'),
        (swapped, encoder, 2, 'other labels for 6 of the videos'),
        (fewer, encoder, 1, 'finished its 1 epochs, on other videos'),
        (labels, f'{encoder}/epoch_1.pth', 1, 'began with other weights'),
    ):
        with pytest.raises(InputError, match=message):
            fine_tune(videos_now, tmp_path, weights, epochs, resume=True)
    fine_tune(labels, tmp_path, encoder, resume=True)
    assert 'none are left' in log_of(tmp_path)
    assert (fine_tune(fewer, tmp_path, encoder, 2, resume=True) / 'epoch_2.pth').exists()


def test_a_stopped_runs_folder_is_no_model_until_it_has_finished(videos, tmp_path):
    options = {'train_cfg.max_epochs': 2}
    with pytest.raises(Stopped):
        train(micro_config(videos, tmp_path, options), [StopAfter(1)])
    with pytest.raises(InputError, match='has not finished.*--resume.*epoch_1.pth'):
        apis.export(tmp_path, video=tmp_path / 'video.pth')
    assert read_checkpoint(tmp_path / 'epoch_1.pth')['meta']['epoch'] == 1
    train(micro_config(videos, tmp_path, {**options, 'resume': True, 'load_from': str(tmp_path)}))
    assert read_checkpoint(tmp_path)['meta']['epoch'] == 2


def test_a_moved_project_resumes_from_its_saved_config(videos, tmp_path):
    old, new = tmp_path / 'old', tmp_path / 'disk/new'
    shutil.copytree(videos, old / 'videos')
    train(micro_config(old / 'videos', old / 'run', {'train_cfg.max_epochs': 1}, old / 'videos'))
    new.parent.mkdir()
    old.rename(new)
    stored = read_checkpoint(new / 'run')[KEY]['config']
    assert stored['train_dataloader']['dataset']['ann_file'] == str(new / 'videos')
    run = apis.train(
        new / 'run/vi2clr_tiny.py', resume=True, cfg_options={'train_cfg.max_epochs': 2}
    )
    assert run == new / 'run' and (run / 'epoch_2.pth').exists() and not old.exists()
    assert 'afresh' not in log_of(run) and 'ann_file changed' not in log_of(run)
    assert not list(run.glob('earlier_*'))


def test_a_wrong_argument_is_refused_before_anything_is_written(videos, tmp_path):
    for options, message in (({'seed': -1}, 'seed is -1'), ({'val_videos': 'vidoes'}, 'vidoes')):
        with pytest.raises(InputError, match=message):
            apis.train('vi2clr_tiny', videos, work_dir=tmp_path / 'run', **options)
    assert not list(tmp_path.iterdir())
