"""After a project's folder is renamed or copied, its files still lead to its videos."""

import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from mmvi2clr.apis import Embeddings, Videos
from mmvi2clr.cli import main
from tests.apis.test_cluster import blobs
from tests.report.pages import data_of


def command(line):
    return main(line.split())


def names_in(file):
    """The videos of a list, from the project's folder. All must be there."""
    paths = [os.path.relpath(each) for each in Videos(file).read().addresses()]
    assert all(map(os.path.isfile, paths))
    return paths


@pytest.fixture
def project(videos, tmp_path, monkeypatch):
    folder = tmp_path / 'project'
    shutil.copytree(videos / 'spin', folder / 'videos/spin')
    shutil.copytree(videos / 'sway', folder / 'videos/sway')
    monkeypatch.chdir(folder)
    blobs(sorted(map(str, folder.glob('videos/*/*'))), classes=2)[0].save('rows/all.npz')
    Path('labels.txt').write_text('videos/spin/spin_000.mp4 a\nvideos/sway/sway_000.mp4 b\n')
    return folder


@pytest.mark.parametrize('move', [shutil.move, shutil.copytree])
def test_every_output_works_in_the_new_place(project, tmp_path, monkeypatch, move):
    lines = {
        'cluster rows/all.npz -o sorted': 'sorted/clusters.csv',
        'suggest sorted/embeddings.npz -n 2 -o lists/next.csv': 'lists/next.csv',
        'predict sorted/embeddings.npz --labels labels.txt -o lists/all.csv': 'lists/all.csv',
        'split videos -o lists': 'lists/train.txt',
        'scan videos --workers 1': 'scan/clean.txt',
        'prepare videos/spin small --workers 1': 'small/videos.txt',
    }
    assert not any(map(command, lines))
    before = {file: names_in(file) for file in lines.values()}

    (tmp_path / 'deeper').mkdir()
    monkeypatch.chdir(move(project, tmp_path / 'deeper/renamed'))
    assert {file: names_in(file) for file in lines.values()} == before
    assert not any(map(command, lines))
    for file, names in before.items():
        assert names_in(file)[: len(names)] == names
    shown = data_of(Path('sorted/gallery.html'))['gallery']['videos']
    assert len(shown) == 6 and all('picture' in video for video in shown)


def test_videos_that_moved_alone_are_found_by_video_root(project, capsys):
    assert command('cluster rows/all.npz -o sorted') == 0
    page = Path('sorted/gallery.html').read_bytes()
    shutil.move('videos', 'footage')
    assert command('cluster sorted/embeddings.npz -o sorted') == 1
    assert '--video-root' in capsys.readouterr().err.splitlines()[-1]
    assert Path('sorted/gallery.html').read_bytes() == page
    assert command('cluster sorted/embeddings.npz -o sorted --video-root footage') == 0
    assert names_in('sorted/clusters.csv')[0] == 'footage/spin/spin_000.mp4'


@pytest.mark.parametrize('root', ['.', 'videos'])
def test_absolute_paths_of_an_earlier_release_are_found_by_video_root(project, root):
    arrays = dict(np.load('rows/all.npz'))
    old = [path.replace('..', '/gone/project') for path in arrays['paths']]
    del arrays['saved_in'], arrays['made_by']
    np.savez('rows/old.npz', **arrays | dict(paths=old, format_version=1))
    assert Embeddings.load('rows/old.npz').paths.tolist() == old
    assert command(f'suggest rows/old.npz -n 6 -o lists/next.csv --video-root {root}') == 0
    assert len(names_in('lists/next.csv')) == 6
    assert command(f'suggest rows/old.npz -n 1 -o lists/next.csv --video-root {root}') == 0


def test_the_folder_of_results_keeps_the_rows_that_were_sorted_last(project):
    assert command('cluster rows/all.npz -o sorted') == 0
    blobs(sorted(map(str, project.glob('videos/sway/*'))))[0].save('rows/sway.npz')
    assert command('cluster rows/sway.npz -o sorted') == 0
    assert len(Embeddings.load('sorted/embeddings.npz').paths) == 3


@pytest.mark.parametrize('seed', range(30))
def test_embeddings_find_their_videos_in_any_layout_after_any_move(seed, tmp_path):
    draw = random.Random(seed)

    def folder_in(base):
        names = draw.choices(['a', 'b c', 'é', '=d'], k=draw.randint(0, 3))
        base.joinpath(*names).mkdir(parents=True, exist_ok=True)
        return base.joinpath(*names)

    project = tmp_path / 'project'
    paths = [folder_in(project) / f'{number}.mp4' for number in range(4)]
    for number, path in enumerate(paths):
        path.write_text(str(number))
    file = folder_in(project) / 'rows.npz'
    if draw.random() < 0.3:
        (project / 'link').symlink_to(os.path.relpath(file.parent, project))
        file = project / 'link/rows.npz'
    blobs(list(map(str, paths)))[0].save(file)

    target = folder_in(tmp_path / 'elsewhere') / 'moved'
    if draw.random() < 0.3:
        file = file.rename(target)
    else:
        file = project.rename(target) / file.relative_to(project)
    assert [Path(path).read_text() for path in Embeddings.load(file).paths] == list('0123')
