"""The guard: we replace only what we wrote, and nobody has changed."""

import hashlib
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from mmvi2clr.apis.outputs import RECEIPTS, Outputs, written_earlier
from mmvi2clr.utils.errors import InputError
from mmvi2clr.utils.files import atomic_write, temporary_name


def write(folder, texts, declared=('a.csv', 'b.csv'), inputs=()):
    with Outputs('split', [folder / name for name in declared], inputs) as outputs:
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
        Outputs('split', [file], inputs=[os.path.relpath(file)] if kind == 'input' else [])
    assert (file in written_earlier(tmp_path, '*.csv')) == (kind == 'input')


def test_a_failure_or_an_edit_during_the_work_changes_nothing(tmp_path):
    write(tmp_path, {'a.csv': '1', 'b.csv': '1'})
    files = [tmp_path / 'a.csv', tmp_path / 'b.csv']
    with pytest.raises(KeyboardInterrupt), Outputs('split', files) as outputs:
        outputs.draft(files[0]).write_text('2')
        raise KeyboardInterrupt
    with pytest.raises(InputError, match=r'b\.csv'), Outputs('split', files) as outputs:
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
    with Outputs('split', [file]) as first, Outputs('split', [file]) as second:
        first.draft(file).write_text('first')
        second.draft(file).write_text('the second')
    assert texts_in(tmp_path) == {'a.csv': 'first'}
    assert written_earlier(tmp_path, '*.csv') == [file]


def test_a_place_that_cannot_be_written_is_refused_at_once(tmp_path):
    (tmp_path / 'file').touch()
    with pytest.raises(InputError, match='cannot write there'):
        Outputs('split', [tmp_path / 'file/deeper/a.csv'])


def test_a_command_replaces_only_its_own_files_and_says_what_it_removes(tmp_path, caplog):
    write(tmp_path, {'a.csv': '1', 'b.csv': '1'})
    with pytest.raises(InputError, match=r'a\.csv: `mmvi2clr split` wrote it'):
        Outputs('scan', [tmp_path / 'a.csv'])
    write(tmp_path, {'a.csv': '2'})
    assert f'Removed {tmp_path}/b.csv' in caplog.text


def test_a_receipt_that_names_no_command_counts_but_a_model_never_becomes_a_table(tmp_path):
    (tmp_path / RECEIPTS).mkdir()
    (tmp_path / 'a.csv').write_text('1')
    zipfile.ZipFile(tmp_path / 'b.csv', 'w').close()
    for name in ('a.csv', 'b.csv'):
        digest = hashlib.sha256(f'{name}\0'.encode() + (tmp_path / name).read_bytes())
        (tmp_path / RECEIPTS / f'1-{digest.hexdigest()}').write_text(name)
    with pytest.raises(InputError, match=r'b\.csv: another command wrote it'):
        write(tmp_path, {'a.csv': '2', 'b.csv': '2'})
    write(tmp_path, {'a.csv': '2'}, declared=['a.csv'])
    assert (tmp_path / 'a.csv').read_text() == '2' and zipfile.is_zipfile(tmp_path / 'b.csv')


def test_what_a_killed_command_left_is_cleared_but_not_what_is_being_written(tmp_path):
    program = (
        'import os, sys; from mmvi2clr.utils.files import atomic_write\n'
        'with atomic_write(sys.argv[1]): os.kill(os.getpid(), 9)'
    )
    subprocess.run([sys.executable, '-c', program, tmp_path / 'a.csv'])
    assert len(os.listdir(tmp_path)) == 1
    kept = {'.partial-notes.txt', '.partial-otherhost-1-ab.csv', temporary_name(tmp_path).name}
    for name in (*kept, '.partial-otherhost-2-ab.csv', '.partial-0123456789abcdef.npz'):
        (tmp_path / name).touch()
    os.utime(tmp_path / '.partial-otherhost-2-ab.csv', (0, 0))
    write(tmp_path, {'a.csv': '1'})
    assert set(texts_in(tmp_path)) == kept | {'a.csv'}
