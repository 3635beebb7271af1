"""The guard: we replace only what we wrote, and nobody has changed."""

import os
import shutil

import pytest

from mmvi2clr.apis.outputs import RECEIPTS, Outputs, written_earlier
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write


def write(folder, texts, declared=('a.csv', 'b.csv'), inputs=()):
    with Outputs([folder / name for name in declared], inputs) as outputs:
        for name, text in texts.items():
            outputs.draft(folder / name).write_text(text)


def texts_in(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_our_own_files_are_replaced_even_in_a_copy_and_stale_ones_go(tmp_path):
    write(tmp_path / 'first', {'a.csv': '1', 'b.csv': '1'})
    folder = shutil.copytree(tmp_path / 'first', tmp_path / 'copy', copy_function=shutil.copy)
    write(folder, {'a.csv': '2'})
    assert texts_in(folder) == {'a.csv': '2'}
    assert len(os.listdir(folder / RECEIPTS)) == 1


@pytest.mark.parametrize('kind', ['edited', 'renamed', 'theirs', 'link', 'folder', 'input'])
def test_anything_else_is_refused_before_the_work(tmp_path, kind):
    write(tmp_path, {'a.csv': 'one', 'b.csv': 'two'})
    file = tmp_path / 'b.csv'
    if kind == 'edited':
        before = file.stat()
        file.write_text('TWO')
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif kind == 'renamed':
        (tmp_path / 'a.csv').replace(file)
    elif kind == 'theirs':
        shutil.rmtree(tmp_path / RECEIPTS)
    elif kind == 'link':
        file.symlink_to(file.rename(tmp_path / 'kept.csv'))
    elif kind == 'folder':
        file.unlink()
        file.mkdir()
    with pytest.raises(InputError, match=r'b\.csv.*([Mm]ove|another place)'):
        Outputs([file], inputs=[os.path.relpath(file)] if kind == 'input' else [])
    assert (file in written_earlier(tmp_path, '*.csv')) == (kind == 'input')


def test_a_failure_or_an_edit_during_the_work_changes_nothing(tmp_path):
    write(tmp_path, {'a.csv': '1', 'b.csv': '1'})
    files = [tmp_path / 'a.csv', tmp_path / 'b.csv']
    with pytest.raises(KeyboardInterrupt), Outputs(files) as outputs:
        outputs.draft(files[0]).write_text('2')
        raise KeyboardInterrupt
    with pytest.raises(InputError, match=r'b\.csv'), Outputs(files) as outputs:
        outputs.draft(files[0]).write_text('2')
        files[1].write_text('mine')
    assert texts_in(tmp_path) == {'a.csv': '1', 'b.csv': 'mine'}


def test_two_writers_of_one_file_never_share_a_draft(tmp_path):
    file = tmp_path / 'a.csv'
    with atomic_write(file) as first, atomic_write(file) as second:
        first.write(b'first')
        second.write(b'the second')
    assert texts_in(tmp_path) == {'a.csv': 'first'}

    file.write_text('')  # an empty file, as from mktemp, holds nothing to lose
    with Outputs([file]) as first, Outputs([file]) as second:
        first.draft(file).write_text('first')
        second.draft(file).write_text('the second')
    assert texts_in(tmp_path) == {'a.csv': 'first'}
    assert written_earlier(tmp_path, '*.csv') == [file]


def test_a_place_that_cannot_be_written_is_refused_at_once(tmp_path):
    (tmp_path / 'file').touch()
    with pytest.raises(InputError, match='cannot write there'):
        Outputs([tmp_path / 'file/deeper/a.csv'])
