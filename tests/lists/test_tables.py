"""Tables as people have them, and labels that fail only what needs them."""

import csv
import json
import random
import re

import pandas as pd
import pytest

from mmvi2clr.datasets import Videos
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.utils.errors import InputError
from tests.lists.test_lists import read, touch

ABC = ['a.mp4', 'b.mp4', 'c.mp4']
CLIP = dict(clip_len=1, frame_interval=1, size=8)


@pytest.fixture
def folder(tmp_path):
    touch(tmp_path, *ABC, *(f'f{n}/{frame}.png' for n in (3, 4) for frame in range(n)))
    return tmp_path


def labels_in(videos):
    return None if videos.labels is None else [videos.label(row) for row in range(len(videos))]


@pytest.mark.parametrize(
    'text, labels',
    [
        ('recording,activity\na.mp4,x\nb.mp4,y\nc.mp4,x\n', 'xyx'),
        ('Klasse;Datei;class\n1;a.mp4;x\n2;b.mp4;y\n3;c.mp4;x\n', 'xyx'),
        ('name,file,label\nfirst take,a.mp4,x\nsecond,b.mp4,y\nthird,c.mp4,x\n', 'xyx'),
        ('path|clip|label\n/other/1|a.mp4|x\n/other/2|b.mp4|y\n/other/3|c.mp4|x\n', 'xyx'),
        ('x,a.mp4\ny,b.mp4\nx,c.mp4\n', 'xyx'),
        ('video_id,label\na,x\nb,y\nc,x\n', 'xyx'),
        ('a x\nb y\nc x\n', 'xyx'),
        ('url,videoid\nhttp://h/1.mp4,a\nhttp://h/2.mp4,b\nhttp://h/3.mp4,c\n', None),
        ('video,caption\na.mp4,"A dog runs.\nThen it sits."\nb.mp4,A cat\nc.mp4,Rain\n', None),
        ('text\tfile_name\n"Two\r\n\r\nlines"\ta.mp4\nx\tb.mp4\ny\tc.mp4\n', None),
    ],
)
def test_the_column_that_holds_files_is_the_path(folder, text, labels):
    videos = read(folder, text)
    assert videos.names() == ABC
    if labels:
        assert labels_in(videos) == list(labels)
    else:
        with pytest.raises(InputError, match='the label may be in column .*--label-column'):
            labels_in(videos)


@pytest.mark.parametrize('mark', ['\t', ',', ' '])
def test_where_two_readings_remain_a_flag_decides(folder, mark):
    text = '7\t1\ta.mp4\n8\t0\tb.mp4\n9\t1\tc.mp4\n'.replace('\t', mark)
    assert read(folder, text).names() == ABC
    with pytest.raises(InputError, match=r"column 1 \('7'\) or 2 \('1'\); choose with --label-col"):
        labels_in(read(folder, text))
    assert labels_in(read(folder, text, label_column=2)) == ['1', '0', '1']

    pairs = 'left,right\na.mp4,b.mp4\nc.mp4,a.mp4\n'.replace(',', mark.replace(' ', ';'))
    with pytest.raises(InputError, match=r"1 \('left'\) or 2 \('right'\); choose with --path-col"):
        read(folder, pairs)
    assert read(folder, pairs, path_column='right').names() == ['b.mp4', 'a.mp4']
    with pytest.raises(InputError, match="no column 'up'"):
        read(folder, pairs, path_column='up')


@pytest.mark.parametrize(
    'text',
    [
        'a.mp4 3 17\nb.mp4 4\nc.mp4 0 2 9\n',
        'a.mp4,3,17\nb.mp4,4\nc.mp4,0,2,9\n',
        'video,label\na.mp4,run\nb.mp4,\nc.mp4,sit\n',
        '{"path": "a.mp4", "label": [1, 2]}\n{"path": "b.mp4"}\n{"path": "c.mp4", "label": [3]}\n',
    ],
)
def test_labels_fail_only_what_needs_them(folder, text):
    videos = read(folder, text)
    assert VideoClips(videos.origin, CLIP).videos.names() == ABC
    with pytest.raises(InputError, match='line|--label-column'):
        labels_in(videos)


@pytest.mark.parametrize(
    'text, labels',
    [
        ('f3 3\nf4 4\n', None),
        ('f3,2\nf4,3\n', None),
        ('f3 3 1\nf4 4 0\n', '10'),
        ('f3 3\nf4 0\n', '30'),
    ],
)
def test_frame_counts_are_no_labels(folder, text, labels):
    assert labels_in(read(folder, text)) == (labels and list(labels))


def test_unicode_forms_are_one_class_and_other_spellings_are_named(folder, caplog):
    assert read(folder, 'a.mp4 caf\u00e9\nb.mp4 cafe\u0301\nc.mp4 tea\n').classes == ['café', 'tea']
    assert not caplog.text
    assert len(read(folder, 'video,label\na.mp4,Caf\u00e9\nb.mp4,cafe\u0301\n').classes) == 2
    assert re.search(r"'Café' .*line 2\) and 'café' .*line 3", caplog.text)
    assert read(folder, 'a.mp4 push up\nb.mp4 Push_Up\n').classes
    assert re.search(r"'push up' .*line 1\) and 'Push_Up' .*line 2", caplog.text)


@pytest.mark.parametrize(
    'names, has_classes',
    [
        (['train', 'val'], False),
        (['Training', 'validation', 'test'], False),
        (['bus', 'car', 'train'], True),
    ],
)
def test_folders_that_are_splits_are_no_classes(tmp_path, names, has_classes, caplog):
    touch(tmp_path, *(f'{name}/a.mp4' for name in names))
    assert Videos(tmp_path).read().classes == (names if has_classes else None)
    assert ('are splits' in caplog.text) != has_classes


def random_table(draw):
    def text(letters='ab 1,;|\t"\'.é#'):
        return 'x' + ''.join(draw.choices(letters, k=draw.randrange(6))) + 'y'

    count = draw.randint(1, 6)
    names = [f'{text("ab 1,;é.")}{row}.mp4' for row in range(count)]
    labels = [text() if draw.random() < 0.5 else f'c{row}' for row in range(count)]
    if draw.random() < 0.3:
        labels = [draw.randrange(10, 20) for _ in names]
    columns = {draw.choice(['path', 'file_name', 'Video', 'recording']): names, 'label': labels}
    extras = {
        'caption': [text('ab \n,"') for _ in names],
        'id': list(range(count)),
        'name': [text() for _ in names],
        'score': [draw.random() for _ in names],
    }
    columns |= dict(draw.sample(sorted(extras.items()), draw.randrange(4)))
    return dict(draw.sample(sorted(columns.items()), len(columns))), names, list(map(str, labels))


def write_somehow(file, columns, draw):
    """Tells whether it wrote a header."""
    frame, mark, has_header = pd.DataFrame(columns), draw.choice(',;\t|'), draw.random() < 0.7
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    writer = draw.choice(['csv', 'csv', 'pandas', 'pandas', 'lines', 'array', 'parquet'])
    if writer == 'csv':
        with file.open('w', newline='', encoding=draw.choice(['utf-8', 'utf-8-sig'])) as out:
            rows = [list(columns)] * has_header + list(zip(*columns.values(), strict=True))
            csv.writer(out, delimiter=mark, quoting=quoting).writerows(rows)
    elif writer == 'pandas':
        frame.to_csv(file, sep=mark, quoting=quoting, header=has_header, index=draw.random() < 0.5)
    elif writer == 'parquet':
        frame.to_parquet(file)
    elif writer == 'lines':
        file.write_text(''.join(f'{json.dumps(row)}\n' for row in frame.to_dict('records')))
    else:
        frame.to_json(file, orient='records', indent=draw.choice([0, 2]))
    return has_header or writer not in ('csv', 'pandas')


def test_random_tables_read_back_exactly_or_are_refused(tmp_path):
    for seed in range(400):
        draw = random.Random(seed)
        columns, names, labels = random_table(draw)
        touch(tmp_path / str(seed), *names)
        file = tmp_path / str(seed) / 'table'
        has_header = write_somehow(file, columns, draw)
        videos = Videos(file, time_unit=None if has_header else 'none').read()
        assert videos.names() == names, file.read_bytes()
        try:
            assert labels_in(videos) == labels, file.read_bytes()
        except InputError as error:
            assert not has_header and '--label-column' in str(error), file.read_bytes()
