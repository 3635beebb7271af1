"""`suggest` adds rows to a list, and keeps all that it holds."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from mmvi2clr.apis import Videos
from mmvi2clr.apis import suggest as suggest_videos
from mmvi2clr.apis.outputs import written_earlier
from mmvi2clr.cli import main
from mmvi2clr.datasets.clips import ClipReader
from tests.apis.test_cluster import blobs


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [tmp_path / f'{number}.mp4' for number in range(20)]
    for path in paths:
        path.write_bytes(b'\0\0\0\x18ftypmp42\xff')
    blobs(list(map(str, paths)), classes=4)[0].save('rows.npz')


def suggest(output, count):
    return main(['suggest', 'rows.npz', '-n', str(count), '-o', output])


@pytest.mark.parametrize(
    'name, text, encoding',
    [
        ('mine.csv', 'video,species\n0.mp4,hen\n1.mp4,goose', 'utf-8'),
        ('mine.csv', 'when;video;Art\r\nfrüh;0.mp4;Huhn\r\nspät;1.mp4;Gans\r\n', 'utf-8-sig'),
        ('mine.csv', 'video,label,notes\n0.mp4,hen,"blurred, sorry"\n1.mp4,,ask\n', 'utf-8'),
        ('mine.txt', 'video\tlabel\r\n0.mp4\then\r\n1.mp4\tgoose\r\n', 'utf-16'),
        ('mine.txt', '0.mp4 hen\n1.mp4 goose\n', 'utf-8'),
    ],
)
def test_rows_are_added_to_a_list_in_any_layout(name, text, encoding):
    Path(name).write_bytes(before := text.encode(encoding))
    assert suggest(name, 2) == 0
    assert Path(name).read_bytes().startswith(before)
    numbers = [int(Path(each).stem) for each in Videos(name).read().names()]
    assert sorted(number % 4 for number in numbers) == [0, 1, 2, 3]


def test_a_list_of_ids_or_of_a_header_alone_takes_rows_and_can_still_be_read():
    for text, count in (('3 hen\n6 goose\n', 4), ('id;class\n3;hen\n', 3), ('label,video\n', 2)):
        Path('ids.csv').write_text(text)
        assert suggest('ids.csv', 2) == 0
        videos = Videos('ids.csv').read()
        assert len(videos) == count and all(map(os.path.exists, videos.addresses()))
        assert videos.label_names()[: count - 2] == ['hen', 'goose'][: count - 2]


def test_asking_for_more_than_are_left_gives_the_rest(capsys):
    assert suggest('all.csv', 35) == 0
    assert len(Videos('all.csv').read()) == 20 and 'only 20' in capsys.readouterr().err


@pytest.mark.parametrize('before', ['', 'video,label\n0.mp4,\n'])
def test_what_is_saved_while_the_page_is_made_is_kept(monkeypatch, before):
    module = sys.modules[suggest_videos.__module__]
    write_page = module.write_suggestions
    saved = 'video,label\n0.mp4,hen\n7.mp4,goose\n'
    theirs = []

    def write_page_while_others_save(*args, **options):
        monkeypatch.setattr(module, 'write_suggestions', write_page)
        Path('mine.csv').write_text(saved)
        theirs.extend(suggest_videos('rows.npz', 3, output='mine.csv', seed=1))
        write_page(*args, **options)

    monkeypatch.setattr(module, 'write_suggestions', write_page_while_others_save)
    Path('mine.csv').write_text(before)
    ours = suggest_videos('rows.npz', 6, output='mine.csv')
    text = Path('mine.csv').read_text()
    addresses = Videos('mine.csv').read().addresses()
    assert text.startswith(saved) and len(text.splitlines()) == 1 + len(addresses)
    assert {*ours, *theirs} <= set(addresses)


def test_no_video_is_suggested_twice_and_the_list_stays_the_users():
    for count, total in ((12, 12), (12, 20), (1, 20)):
        assert suggest('next.csv', count) == 0
        assert len(Path('next.csv').read_text().splitlines()) == 1 + total
        assert len(Videos('next.csv').read()) == total
    assert written_earlier('.', '*') == [Path('next.html')]


def test_a_second_round_decodes_only_the_videos_that_are_new_or_changed(videos, monkeypatch):
    for number in range(20):
        shutil.copy(videos / 'spin/spin_000.mp4', f'{number}.mp4')
    assert suggest('next.csv', 3) == 0
    changed, *unchanged = Videos('next.csv').read().addresses()
    shutil.copy(videos / 'sway/sway_000.mp4', changed)
    decoded = []
    read = ClipReader.read
    monkeypatch.setattr(ClipReader, 'read', lambda *a: decoded.append(a[1]) or read(*a))
    assert suggest('next.csv', 1) == 0
    assert len(decoded) == 2 and changed in decoded and not set(decoded) & set(unchanged)
    assert Path('next.html').read_text().count('data:image/webp') == 4


@pytest.mark.parametrize('name', ['notes.txt', 'rows.npz', '0.mp4', 'list.json'])
def test_a_file_that_cannot_take_rows_is_left_alone(name, capsys):
    Path('notes.txt').write_text('Buy more feed\n')
    Path('list.json').write_text('[{"video": "0.mp4", "label": "hen"}]')
    before = Path(name).read_bytes()
    assert suggest(name, 2) == 1 and name in capsys.readouterr().err
    assert Path(name).read_bytes() == before
