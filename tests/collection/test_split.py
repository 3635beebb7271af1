import shutil

import numpy as np
import pytest

from mmvi2clr.apis import split
from mmvi2clr.datasets import Videos
from mmvi2clr.utils.errors import InputError
from tests.footage.scenes import take, write


@pytest.fixture(scope='module')
def clips(tmp_path_factory):
    """Three clips of each of 12 recordings. The first four recordings are of a rare class."""
    folder = tmp_path_factory.mktemp('project') / 'videos'
    for number in range(36):
        label = 'rare' if number < 12 else 'usual'
        name = f'cam{number // 3:02}_{number:02}.mp4'
        write(folder / label / name, take(number // 3, number, 20))
    return folder


def cameras_in(file):
    return {name.split('/')[-1][:5] for name in Videos(file).read().names()}


def test_clips_of_one_recording_stay_on_one_side_without_being_named(clips, tmp_path):
    for seed in range(3):
        assert sum(split(clips, tmp_path, val_share=0.25, seed=seed).values()) == 36
        assert not cameras_in(tmp_path / 'train.txt') & cameras_in(tmp_path / 'val.txt')
        assert Videos(tmp_path / 'val.txt').read().classes == ['rare', 'usual']


def test_named_sources_are_stratified_kept_with_their_copies_and_written(clips, tmp_path):
    labels = {path: path.parent.name for path in clips.rglob('*.mp4')}
    labels[write(tmp_path / 'cam99.mp4', take(11, 35, 20)[4:])] = 'usual'
    for seed in range(4):
        split(Videos(labels, groups=r'cam\d+'), tmp_path, val_share=0.25, seed=seed)
        val = Videos(tmp_path / 'val.txt').read()
        assert np.bincount(val.labels).tolist() in ([3, 6], [3, 7])
        assert set(val.source_names()) == cameras_in(tmp_path / 'val.txt')
        assert ('cam99' in val.source_names()) == ('cam11' in val.source_names())
    with pytest.raises(InputError, match='in one group'):
        split(Videos(clips, groups='cam'), tmp_path)


def test_classes_that_are_each_one_scene_are_split_all_the_same(clips, tmp_path, caplog):
    labels = {path: path.name[:5] for path in clips.glob('*/cam0[04]*')}
    assert list(split(labels, tmp_path, val_share=0.3).values()) == [4, 2]
    assert 'the same few scenes' in caplog.text


def test_two_equal_files_alone_are_not_parted(clips, tmp_path):
    paths = [shutil.copy(clips / 'rare/cam00_00.mp4', tmp_path / f'{name}.mp4') for name in 'ab']
    with pytest.raises(InputError, match='copies of each other'):
        split(paths, tmp_path, val_share=0.5)


def test_a_second_split_leaves_no_stale_list_and_spares_the_users_own(clips, tmp_path):
    labels = {path: path.parent.name for path in sorted(clips.rglob('*.mp4'))}
    split(labels | dict.fromkeys(list(labels)[-6:]), tmp_path)
    assert (tmp_path / 'unlabelled.txt').exists()
    split(labels, tmp_path)
    assert not (tmp_path / 'unlabelled.txt').exists()
    (tmp_path / 'train.txt').write_text('mine')
    with pytest.raises(InputError, match='train.txt: in the way'):
        split(labels, tmp_path)


def test_the_lists_move_with_their_project_or_find_moved_videos(clips, tmp_path):
    shutil.copytree(clips, tmp_path / 'old/videos')
    split(tmp_path / 'old/videos', tmp_path / 'old/lists')
    (tmp_path / 'old').rename(tmp_path / 'new')
    file = tmp_path / 'new/lists/val.txt'
    for root in (None, clips / 'usual'):  # a root that was given for another input
        assert Videos(file, root).read().address(0).startswith(f'{tmp_path}/new/videos/rare/')
    (tmp_path / 'new/videos').rename(tmp_path / 'films')
    assert Videos(file, tmp_path / 'films').read().address(0).startswith(f'{tmp_path}/films/rare/')
