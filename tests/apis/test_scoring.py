"""`test` and `evaluate`: what they score, and what they leave out."""

import subprocess
import sys

import numpy as np
import pytest

from mmvi2clr import apis
from mmvi2clr.cli import main
from mmvi2clr.features import compute
from mmvi2clr.features.model_files import ModelFiles
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError
from tests.apis.test_cluster import table
from tests.footage.scenes import take, write


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A classifier of a and b that was fitted on rows. It is wrong on b/7.mp4 of the new ones."""
    monkeypatch.chdir(tmp_path)
    for name, classes in (('old', 'ab'), ('new', 'abc')):
        paths = [f'{name}/{label}/{number}.mp4' for label in classes for number in range(8)]
        features = np.eye(3).repeat(8, 0)[: len(paths)]
        features[15] = features[15 if name == 'old' else 0]
        features += np.random.default_rng(0).normal(0, 0.05, features.shape)
        np.savez(f'{name}.npz', paths=[f'{tmp_path}/{path}' for path in paths], features=features)
        for path in paths:
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(path)
    apis.fit('old.npz', 'old').classifier.save('c.pth')


@pytest.mark.parametrize('videos', [['new.npz'], ['new', 'new.npz']])
def test_a_classifier_of_stored_rows_is_scored_on_its_own_classes(stored, videos, caplog):
    assert apis.test('c.pth', videos=videos)['acc/top1'] == 15 / 16
    assert 'leaving out 8 videos, such as' in caplog.text and "no class 'c'" in caplog.text


def test_a_video_in_windows_gets_their_commonest_label(stored):
    paths = [f'new/{label}/0.mp4#t={at},{at + 1}' for label in 'ab' for at in range(3)]
    np.savez('windows.npz', paths=paths, features=np.eye(3)[[1, 0, 0, 0, 1, 0]])
    with open('two.txt', 'w') as file:
        file.write('new/a/0.mp4 a\nnew/b/0.mp4 b\n')
    assert apis.test('c.pth', videos=['two.txt', 'windows.npz'])['acc/top1'] == 0.5


def test_stored_rows_that_cannot_be_scored_are_refused_with_a_remedy(stored):
    for videos, message in (
        ('new', '--videos LIST --videos FILE.npz'),
        ('old.npz', 'all 16 videos were trained on'),
        (['new', 'old.npz'], 'Give the .npz of these videos'),
    ):
        with pytest.raises(InputError, match=message):
            apis.test('c.pth', videos=videos)


def test_a_classifier_is_scored_without_openmmlab(stored):
    program = "import sys, mmvi2clr.apis as apis; apis.test('c.pth', videos='new.npz')"
    program += "; assert 'mmaction' not in sys.modules"
    subprocess.run([sys.executable, '-c', program], check=True)


def test_prepared_and_re_encoded_training_videos_are_not_scored(teacher, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(4):
        write(tmp_path / f'videos/{"ab"[number % 2]}/{number}.mp4', take(number, 0, 30))
        write(tmp_path / f'again/{"ab"[number % 2]}/{number}.mp4', take(number, 0, 30)[4:], crf=26)
    apis.fit(teacher, 'videos').classifier.save('c.pth')
    for copies in (apis.prepare('videos', 'small', short_side=32).list_file, 'again'):
        with pytest.raises(InputError, match='all 4 videos were trained on'):
            apis.test('c.pth', videos=copies)
    write(tmp_path / 'again/a/new.mp4', take(0, 1, 30))
    assert main(['test', 'c.pth', '--videos', 'again', '--work-dir', 'out']) == 0
    assert [row['videos'] for row in table(tmp_path / 'out/by_class.csv')] == ['1']


def test_evaluate_builds_no_network_for_cached_videos(finished_run, videos, teacher, monkeypatch):
    def scores():
        arguments = (finished_run.work_dir, Videos(videos), Videos(videos))
        return apis.evaluate(*arguments, baselines=[teacher], num_workers=0)

    first = scores()
    assert first['video']['random'] != first['video']['pretrained']
    monkeypatch.setattr(ModelFiles, 'pretrained', property(lambda _: pytest.fail('it is built')))
    monkeypatch.setattr(compute, 'computed_rows', None)
    assert scores() == first
