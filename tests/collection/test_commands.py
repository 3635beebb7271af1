import os
from pathlib import Path

import pytest

from mmvi2clr.apis import Videos, prepare, scan
from mmvi2clr.cli import main
from mmvi2clr.datasets import read_frames
from tests.video.numbered import encode, numbers, plain_h264, write_broken


def command(*words):
    return main([str(word) for word in words])


def reasons_in(file):
    rows = (line.split('\t') for line in file.read_text().splitlines())
    return {Path(path).name: reason for path, reason in rows}


@pytest.fixture
def source(tmp_path):
    for name in ('run', 'walk'):
        (tmp_path / 'source' / name).mkdir(parents=True)
    encode(tmp_path / 'source/run/a b.mp4', length=30, size=(128, 96))
    encode(tmp_path / 'source/walk/c.avi', 'mpeg4', length=30, size=(32, 24), bf='2')
    return tmp_path / 'source'


def test_scan_parts_the_good_from_the_bad(source, tmp_path, capsys):
    broken = write_broken(source)
    lines = [f'{name} junk' for name in broken] + ['run/a b.mp4 run', 'walk/c.avi walk']
    (source / 'all.txt').write_text('\n'.join(lines))
    assert command('scan', source / 'all.txt', '--out', tmp_path / 'out', '--workers', 2) == 0
    clean = Videos(tmp_path / 'out/clean.txt').read()
    assert list(map(os.path.normpath, clean.addresses())) == [
        str(source / 'run/a b.mp4'),
        str(source / 'walk/c.avi'),
    ]
    assert clean.classes == ['run', 'walk']
    reasons = reasons_in(tmp_path / 'out/bad.tsv')
    assert reasons.keys() == broken.keys()
    assert all(broken[name] in reason for name, reason in reasons.items())
    assert f'{len(broken)} bad' in capsys.readouterr().out
    assert command('scan', tmp_path / 'out/clean.txt', '--out', tmp_path / 'out') == 1


def test_scan_fails_when_nothing_is_readable(tmp_path, capsys):
    (tmp_path / 'a.mp4').touch()
    assert command('scan', tmp_path, '--out', tmp_path / 'out') == 1
    assert 'a.mp4: it is empty' in capsys.readouterr().err


def test_prepare_keeps_every_frame_and_resumes(source, tmp_path):
    (source / 'run/empty.mp4').touch()
    originals = {path: path.read_bytes() for path in source.rglob('*.*')}
    out = tmp_path / 'out'
    words = ('prepare', source, out, '--short-side', 48, '--workers', 1)
    assert command(*words) == 0
    assert {path: path.read_bytes() for path in source.rglob('*.*')} == originals
    videos = Videos(out / 'videos.txt').read()
    assert videos.names() == ['videos/run/a b.mp4', 'videos/walk/c.avi.mp4']
    assert videos.classes == ['run', 'walk']
    assert list(reasons_in(out / 'videos.bad.tsv')) == ['empty.mp4']
    for index, size in enumerate([(64, 48), (32, 24)]):
        assert plain_h264(videos.path(index)).size == size
        assert numbers(read_frames(videos.path(index), range(30))) == list(range(30))

    finished = os.stat(videos.path(0))
    encode(source / 'walk/c.avi', 'mpeg4', length=9)
    os.utime(source / 'walk/c.avi', (1000, 1000))
    assert command(*words) == 0
    assert os.stat(videos.path(0)).st_ctime_ns == finished.st_ctime_ns
    assert plain_h264(videos.path(1)).length == 9


def test_the_twins_take_a_dict_of_labels(source, tmp_path):
    labels = {source / 'run/a b.mp4': 'slow', source / 'walk/c.avi': 'fast'}
    for twin in (scan, prepare):
        outcome = twin(labels, tmp_path / twin.__name__, num_workers=1)
        listed = Videos(outcome.list_file).read()
        assert (outcome.good, outcome.bad) == (2, [])
        assert [listed.label(row) for row in range(2)] == ['slow', 'fast']


def test_prepare_writes_only_inside_its_folder(source, tmp_path):
    (source / 'run/up.txt').write_text(f'../walk/c.avi\n{source}/run/a b.mp4\n')
    assert command('prepare', source / 'run/up.txt', tmp_path / 'out', '--workers', 1) == 0
    videos = Videos(tmp_path / 'out/up.txt').read()
    assert len(videos) == 2
    assert all(Path(videos.path(n)).resolve().is_relative_to(tmp_path / 'out') for n in (0, 1))


def test_prepare_refuses_to_mix_or_overwrite(source, tmp_path, capsys):
    def refusal(*words):
        assert command('prepare', source, *words) == 1
        return capsys.readouterr().err

    assert 'is inside' in refusal(source / 'small')
    assert 'already holds other files' in refusal(tmp_path)
    assert command('prepare', source, tmp_path / 'out', '--workers', 1) == 0
    assert 'short_side 160, not 64' in refusal(tmp_path / 'out', '--short-side', 64)
    (source / 'walk/c.avi.mp4').touch()
    assert 'would both become' in refusal(tmp_path / 'out')


def labels_in(file):
    return dict(line.rsplit(' ', 1) for line in file.read_text().splitlines())


@pytest.mark.parametrize(
    'dataset, counts, classes', [('ucf101', [9537, 3783], 101), ('hmdb51', [3570, 1530], 51)]
)
def test_published_splits(dataset, counts, classes, real_data, tmp_path):
    assert command('lists', dataset, real_data / 'lists' / dataset, tmp_path) == 0
    names = (tmp_path / 'classes.txt').read_text().splitlines()
    for part, count in zip(['train', 'val'], counts, strict=True):
        first = tmp_path / next(iter(labels_in(tmp_path / f'{part}.txt')))
        first.parent.mkdir(exist_ok=True)
        first.touch()
        videos = Videos(tmp_path / f'{part}.txt').read()
        assert len(videos) == count and set(videos.labels) == set(range(classes))
        assert [names[n] for n in videos.labels] == [n.split('/')[0] for n in videos.names()]
        if dataset == 'ucf101':
            published = 'trainlist01.txt' if part == 'train' else 'testlist01.txt'
            direct = Videos(real_data / 'lists/ucf101' / published, root=tmp_path).read()
            assert (direct.names(), list(direct.labels)) == (videos.names(), list(videos.labels))


def test_an_hmdb51_split_file_is_not_mistaken_for_a_list(real_data, capsys):
    assert command('scan', real_data / 'lists/hmdb51/dive_test_split1.txt') == 1
    assert 'mmvi2clr lists hmdb51' in capsys.readouterr().err


def test_kinetics_videos_are_found_in_any_layout(tmp_path, caplog, capsys):
    rows = ['label,youtube_id,time_start,time_end,split', '"yoga",aaaaaaaaaaa,1,11,train']
    rows += ['air drumming,-bbbbbbbbb_,20,30,train', 'yoga,ccccccccccc,0,10,train']
    (tmp_path / 'train.csv').write_text('\r\n'.join(rows))
    (tmp_path / 'map.txt').write_text('abseiling\nair drumming\nyoga\n')
    convert = ('lists', 'kinetics', tmp_path / 'train.csv', tmp_path)
    assert command(*convert) == 0
    assert labels_in(tmp_path / 'train.txt')['aaaaaaaaaaa_000001_000011.mp4'] == '1'
    assert 'only 2 classes' in caplog.text

    expected = {'k/yoga/aaaaaaaaaaa_000001_000011.mkv': '2', 'k/-bbbbbbbbb_.mp4': '1'}
    (tmp_path / 'k/yoga').mkdir(parents=True)
    for name in expected:
        (tmp_path / name).touch()
    assert command(*convert, '--videos', tmp_path / 'k', '--classes', tmp_path / 'map.txt') == 0
    assert labels_in(tmp_path / 'train.txt') == expected
    assert '1 of 3 train videos are not in' in caplog.text

    (tmp_path / 'train.csv').write_text('\n'.join([*rows, 'yoga,#NAME?,0,10,train']))
    assert command(*convert) == 1
    assert 'train.csv, line 5' in capsys.readouterr().err
