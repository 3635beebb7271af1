import pytest
from mmengine import Config

from mmvi2clr.datasets import Videos
from mmvi2clr.utils.errors import InputError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ('run/a_g1.mp4', 'run/b_g1.mp4', "jump/c's_g2.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_paths_folders_and_lists_are_read_as_one_list(folder):
    (folder / 'run/list.txt').write_text('a_g1.mp4\n')
    videos = Videos(['run/list.txt', folder / 'run/b_g1.mp4', 'jump'], groups=r'g\d').read()
    assert videos.names() == ['run/a_g1.mp4', 'run/b_g1.mp4', "jump/c's_g2.mp4"]
    assert videos.root == str(folder)
    assert videos.sources.tolist() == [0, 0, 1]
    assert videos.source_names() == ['g1', 'g1', 'g2']


def test_a_dict_gives_labels_and_its_paths_start_at_the_root(folder):
    videos = Videos({'a_g1.mp4': 'slow', 'b_g1.mp4': 'fast'}, root='run').read()
    assert videos.addresses() == [f'{folder}/run/a_g1.mp4', f'{folder}/run/b_g1.mp4']
    assert (videos.labels.tolist(), videos.classes) == ([1, 0], ['fast', 'slow'])


@pytest.mark.parametrize('paths', ['run', ['run', 'jump'], {"jump/c's_g2.mp4": 3, 'run': None}])
def test_a_saved_config_holds_them(folder, paths):
    videos = Videos(paths, root=folder, window=2, groups=r'g\d')
    Config({'dataset': videos.dataset_options()}).dump('saved.py')
    assert Videos.from_dataset(Config.fromfile('saved.py').dataset) == videos


@pytest.mark.parametrize('paths', [[], None, [3], ['missing'], ['missing.mp4']])
def test_what_names_no_videos_is_refused(folder, paths):
    with pytest.raises(InputError):
        Videos(paths).read()
