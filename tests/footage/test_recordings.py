import shutil

import numpy as np
import pytest

from mmvi2clr.footage.recordings import recordings_of
from mmvi2clr.lists.sources import match_in
from mmvi2clr.lists.videos import Videos
from tests.footage.scenes import take, write

CAMERAS = [number // 2 for number in range(16)]


@pytest.fixture(scope='module')
def clips(tmp_path_factory):
    """Two takes before each of eight cameras."""
    folder = tmp_path_factory.mktemp('clips')
    for number, camera in enumerate(CAMERAS):
        write(folder / f'cam{camera}_c{number:02}.mp4', take(camera, number, 20))
    return folder


def table(folder, clips, sources):
    rows = [f'{path},{name}' for path, name in zip(sorted(clips.iterdir()), sources, strict=True)]
    (folder / 'list.csv').write_text('\n'.join(['video,source', *rows]))
    return Videos(folder / 'list.csv').read()


@pytest.mark.parametrize('options', [{}, {'window': 10}, {'groups': 'cam.*'}], ids=str)
def test_takes_of_one_scene_are_joined_unless_a_name_says_more_than_the_file(clips, options):
    found = recordings_of(Videos(clips, **options).read())
    assert not found.are_named
    assert found.known.tolist() == list(range(16))
    assert (found.numbers[::2] == found.numbers[1::2]).all() and found.numbers.max() >= 4
    assert (found.scenes @ found.scenes.T - np.eye(16)).argmax(1).tolist() == [
        number ^ 1 for number in range(16)
    ]


def test_names_are_trusted_and_the_rows_without_one_are_guessed(clips, tmp_path):
    found = recordings_of(table(tmp_path, clips, [f'day{number}' for number in range(16)]))
    assert found.are_named and found.numbers.tolist() == list(range(16))
    found = recordings_of(table(tmp_path, clips, ['', *(f'day{number}' for number in range(15))]))
    assert not found.are_named and found.numbers[0] == found.numbers[1]
    assert found.numbers[14] != found.numbers[15]
    own_names = [path.stem for path in sorted(clips.iterdir())]
    assert not recordings_of(table(tmp_path, clips, own_names)).are_named


def test_windows_and_copies_join_their_files_whatever_the_names(clips, tmp_path):
    shutil.copy(clips / 'cam0_c00.mp4', tmp_path / 'cam8_same.mp4')
    write(tmp_path / 'cam9_trimmed.mp4', take(1, 2, 20)[3:], crf=26)
    videos = Videos([clips, tmp_path], groups=r'(cam\d)_.*', window=0.5).read()
    found = recordings_of(videos)
    assert found.are_named
    of_camera = {videos.source(row): found.numbers[row] for row in range(len(videos))}
    assert list(of_camera.values()) == [*range(8), 0, 1]
    assert recordings_of(videos, [5, 5, 0]).numbers.tolist() == [0, 0, 1]


def test_features_stand_in_for_absent_videos(tmp_path):
    random = np.random.default_rng(0)
    recordings = np.arange(40).repeat(5)
    paths = [tmp_path / f'{row}.mp4' for row in range(200)]
    for path in paths:
        path.touch()
    videos = Videos(dict(zip(paths, recordings % 2, strict=True))).read()
    noise = random.normal(size=(200, 256))
    of_recordings = random.normal(size=(40, 256))[recordings] + 0.4 * noise
    of_classes = random.normal(size=(2, 256))[recordings % 2] + 0.05 * noise
    assert (recordings_of(videos, features=of_recordings).numbers == recordings).all()
    assert recordings_of(videos, features=of_classes).numbers.max() == 199
    assert recordings_of(videos).numbers.max() == 199


@pytest.mark.parametrize(
    'pattern, source',
    [
        ('^cam[0-9]+', 'cam12'),
        ('(.*_g[0-9]+)_c[0-9]+', 'cam12_g3'),
        (r'(?P<camera>cam\d+)_g(\d)_c', 'cam12_3'),
        ('^(cam|door)[0-9]+', 'cam12'),
        (r'^((cam|door)\d+)_g', 'cam12'),
        (r'^cam\d+(_g\d)?', 'cam12_g3'),
        ('door(.*)', ''),
    ],
)
def test_the_part_in_brackets_is_the_source(pattern, source):
    assert match_in('folder/cam12_g3_c04.mp4', pattern) == source
