import contextlib
import os
import tempfile
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmvi2clr.datasets import Videos
from mmvi2clr.lists.cells import MAX_LINE_LENGTH
from mmvi2clr.lists.writing import write_list
from mmvi2clr.utils.errors import InputError

A, B = 'run/my clip 1.mp4', 'ходьба/歩く, 2.AVI'
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def read(folder, text, classes=None, **options):
    (folder / 'list.txt').write_bytes(text if isinstance(text, bytes) else text.encode())
    return Videos(folder / 'list.txt', **options).read(classes)


def table(videos):
    return videos.names(), None if videos.labels is None else videos.labels.tolist()


@pytest.fixture
def folder(tmp_path):
    touch(tmp_path, A, B, 'frames/take 1/1.jpg', 'frames/take 2/1.jpg')
    return tmp_path


@pytest.mark.parametrize(
    'text',
    [
        f'{A} 3\n{B} 0\n',
        f'\ufeff{A}\t3  \r\n\r\n  {B} \t 0',
        f'{A} 3\r\ufeff{B}\xa00\r',
        f'# my videos\n#more\n{A} 3\n# old.mp4 1\n{B} 0\n',
        f'{A},3,,\n"{B}",0,,\n,,,\n',
        f'"{A}";"3"\n"{B}";"0"\n',
        f'{A} 3.0\n{B} 0.0\n',
        f'{A} 3\r\n{B} 0\r\n'.encode('utf-16'),
        f'My videos\n{A} 3\n{B} 0\n',
        f'path label\n{A} 3\n{B} 0\n',
        f'Video\tLabel\n{A}\t3\n{B}\t0\n',
        f',label,split,video_path\n0,3,train,{A}\n1,0,train,"{B}"\n',
        f'\tpath\tlabel\n0\t{A}\t3\n1\t{B}\t0\n',
        f'{A} 3\n{B} 0\n'.replace('/', '\\'),
    ],
)
def test_lists_as_people_save_them(folder, text):
    videos = read(folder, text)
    assert table(videos) == ([A, B], [3, 0])
    assert (videos.path(1), videos.classes, videos.labels.dtype) == (str(folder / B), None, 'int64')


@pytest.mark.parametrize('text', [f'{A}\n{B}\n', f'{A} -1\n{B} -1\n', f'filename\n{A}\n{B}\n'])
def test_labels_are_optional(folder, text):
    assert table(read(folder, text)) == ([A, B], None)


@pytest.mark.parametrize(
    'fields, labels', [('', None), (' 7', [7] * 3), (' 120 7', [7] * 3), (' high jump', [0] * 3)]
)
def test_folders_of_frames_with_spaces_even_when_one_is_missing(folder, fields, labels):
    names = ['frames/take 0', 'frames/take 1', 'frames/take 2']
    assert table(read(folder, ''.join(f'{name}{fields}\n' for name in names))) == (names, labels)


def test_a_first_entry_that_looks_like_a_header_is_kept(tmp_path):
    touch(tmp_path, 'video/1.jpg', 'clip/1.jpg')
    for gap in ' ,':
        assert table(read(tmp_path, f'video{gap}1\nclip{gap}0')) == (['video', 'clip'], [1, 0])


def test_a_missing_video_keeps_its_whole_class_name(folder):
    assert read(folder, f'{A} run\ngone.mp4 100 metres').classes == ['100 metres', 'run']


def test_class_names_take_the_training_order(folder):
    text = f'{A} walk the dog\n{B} 100 metres\n'
    videos = read(folder, text)
    assert (videos.labels.tolist(), videos.classes) == ([1, 0], ['100 metres', 'walk the dog'])
    videos = read(folder, text, classes=['walk the dog', 'swim', '100 metres'])
    assert (videos.labels.tolist(), len(videos.classes)) == ([0, 2], 3)
    with pytest.raises(InputError, match="line 2: class '100 metres' is not a training class"):
        table(read(folder, text, classes=['walk the dog']))


@pytest.mark.parametrize(
    'text, message',
    [
        (f'{A} 3\n\n{B}\n', 'line 3: no label'),
        (f'{A} 3\n{B} walk\n', 'line 2: .*among numbers'),
        (f'{A} 3\n{B} -1\n', 'line 2: bad label'),
        (f'{A} 3\n{B} 1.5\n', 'line 2: bad label'),
        (f'{A} 3 4\n{B} 1 2\n', 'column 2 .* or 3 .*--label-column'),
        (f'{A} 3 train\n{B} 1 val\n', 'line 1: bad label'),
        (f'{A},run,train\n', 'column 2 .* or 3 .*--label-column'),
        (f'{A}\trun\ttrain\n', 'column 2 .* or 3 .*--label-column'),
        (f'{A}\nMy videos\n', 'line 2: .*names no video'),
        (f'path,label\n{A},3\nTotal,3\n', 'line 3: .*names no video'),
        (f'id,path,label\n1,{A},3\n2,{B},0\n', 'line 3: .*do not match the header'),
        (f'{A} 3\n\0\0', 'line 2: not UTF-8'),
        (f'{A} 3\n'.encode() + b'a.mp4 caf\xe9', 'line 2: .*not UTF-8'),
        (f'id,path,label\n1,{A},"run\n2,b.mp4,sit\n', 'quote in line 2 is not closed'),
        (f'{A} 3\ncafé.mp4 0\n'.encode('cp1252'), 'line 2: not UTF-8'),
        pytest.param(f'{A}\n{"x" * MAX_LINE_LENGTH}.mp4', 'line 2: over the limit', id='long'),
        ('\n \n', 'holds no videos'),
        ('label,youtube_id,time_start,time_end,split\n', 'holds no videos'),
    ],
)
def test_an_ambiguous_list_is_refused_with_its_line(folder, text, message):
    with pytest.raises(InputError, match=rf'list\.txt.*{message}'):
        table(read(folder, text))


def test_a_wrong_root_is_refused_but_missing_files_are_not(folder):
    text = f'gone.mp4\n{Path(A).name}\n'
    with pytest.raises(InputError, match=f'there is no {folder}/gone.mp4'):
        read(folder, text)
    videos = read(folder, f'{text}{folder / B}\n', root=folder / 'run')
    assert [videos.path(1), videos.path(2)] == [str(folder / A), str(folder / B)]


def test_repeats_are_reported_and_kept_once(folder, caplog):
    videos = read(folder, f'{A} 1\n{A} 1\n{B} 2\n./{A} 1\n{folder / B} 2\n')
    assert table(videos) == ([A, B], [1, 2])
    assert f'3 repeated entries count once, as {A}' in caplog.text


def test_a_folder_with_a_subfolder_for_each_class(tmp_path):
    litter = ['run/._a.mp4', '.trash/a.mp4', '__MACOSX/run/a.mp4', 'run/a.jpg', 'notes.txt']
    touch(tmp_path, A, B, 'run/frames/1.jpg', 'run/frames/2.jpg', *litter)
    (tmp_path / 'run' / 'loop').symlink_to(tmp_path)
    videos = Videos(tmp_path).read()
    assert table(videos) == (['run/frames', A, B], [0, 0, 1])
    assert videos.classes == ['run', 'ходьба']
    assert Videos(tmp_path).read(['ходьба', 'x', 'run']).labels.tolist() == [2, 2, 0]


@pytest.mark.parametrize('names', [['a.mp4', 'run/b.mp4'], ['train/run/a.mp4', 'val/run/b.mp4']])
def test_other_layouts_have_no_labels(tmp_path, names):
    touch(tmp_path, *names)
    assert table(Videos(tmp_path).read()) == (names, None)


def test_memory_is_a_few_buffers(folder):
    count = 10_000
    (folder / 'list.txt').write_text(f'{A} 0\n' + ''.join(f'{n}.mp4 1\n' for n in range(count)))
    Videos(folder / 'list.txt').read()
    tracemalloc.start()
    videos = Videos(folder / 'list.txt').read()
    objects = len(tracemalloc.take_snapshot().traces)
    tracemalloc.stop()
    assert len(videos) == count + 1 and objects < count / 3


def words(excluded):
    letters = st.characters(
        exclude_categories=['Cs', 'Cc', 'Zl', 'Zp'], exclude_characters=excluded
    )
    return st.text(
        letters | st.sampled_from([c for c in ' ,;1"#.' if c not in excluded]), max_size=9
    )


@seeded
@given(
    entries=st.dictionaries(words('/\\').map('v{}.mp4'.format), st.integers(0, 999), min_size=1),
    gap=st.sampled_from([' ', '\t', '  ', ',', '; ']),
    ending=st.sampled_from(['\n', '\r\n', '\r', ' \n', '\n\n', '\t\r\n']),
    start=st.sampled_from(['', '\ufeff', '\n']),
)
def test_any_names_read_back_in_any_style(entries, gap, ending, start):
    with tempfile.TemporaryDirectory() as folder:
        touch(Path(folder), next(iter(entries)))
        text = start + ending.join(f'{name}{gap}{label}' for name, label in entries.items())
        assert table(read(Path(folder), text)) == (list(entries), list(entries.values()))


@seeded
@given(
    names=st.lists(
        st.tuples(words('/'), st.sampled_from(['x', '.mp4'])).map(''.join), min_size=1, unique=True
    ),
    label=st.just('') | words('').map('c{}c'.format),
)
def test_written_lists_read_back(names, label):
    with tempfile.TemporaryDirectory() as folder:
        touch(Path(folder), *names)
        write_list(Path(folder, 'list.txt'), [(os.path.join(folder, n), label) for n in names])
        videos = Videos(Path(folder, 'list.txt')).read()
        assert (videos.names(), videos.classes) == (names, [label] if label else None)


@seeded
@given(
    st.lists(
        st.binary(max_size=3)
        | st.sampled_from([b'a.mp4', b'path', b'label', b'\n', b' ', b',', b'"', b'1', b'\t', b'#'])
    )
)
def test_any_bytes_are_read_or_refused(pieces):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(InputError):
        touch(Path(folder), 'a.mp4')
        videos = read(Path(folder), b''.join(pieces))
        assert videos.labels is None or (len(videos.labels) == len(videos) > 0)


@pytest.mark.parametrize(
    'line, labels',
    [
        ('set {n}/take {n}.mp4 {n}', '012'),
        ('{n},set {n}/take {n}.mp4', '012'),
        ('set {n}/take {n} {n}', '012'),
        ('set {n}/take {n} 4 {n}', '012'),
        ('set {n}/take {n} 4 4', '444'),
        ('set {n}/take {n}\tclass {n}', ['class 0', 'class 1', 'class 2']),
    ],
)
def test_a_list_means_the_same_whichever_of_its_videos_exist(tmp_path, line, labels):
    ending = '.mp4' * ('.mp4' in line)
    names = [f'set {n}/take {n}{ending}' for n in range(3)]
    for case, present in enumerate([[0], [1], [2], [0, 2], [0, 1, 2]]):
        folder = tmp_path / str(case)
        for n in present:
            touch(folder, *([names[n]] if ending else [f'{names[n]}/{f}.jpg' for f in '1234']))
        touch(folder, 'set 1/take/1.jpg')  # which no line names
        text = ''.join(f'{line.format(n=n)}\n' for n in range(3))
        videos = read(folder, text, label_column=1 if line[0] == '{' else None)
        assert (videos.names(), [videos.label(n) for n in range(3)]) == (names, list(labels))
