"""Tables of segments as people type them, and as spreadsheets save them."""

import csv
import io
import logging
import random

import pytest

from mmvi2clr.datasets import Videos
from mmvi2clr.lists.writing import entry_of, extend_list, write_list
from mmvi2clr.utils.errors import InputError
from tests.video.numbered import encode

SEGMENTS = [('gate.mp4#t=0.4,1.2', 'walk'), ('gate.mp4#t=2,3', 'sit'), ('hall.mp4#t=1,2', 'walk')]
WHOLE = [('gate.mp4', 'walk'), ('hall.mp4', 'sit')]


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp('exports')
    for name in ('gate.mp4', 'hall.mp4', '# 2 yard.mp4', 'v_XyZ.mp4', '0a1b2c3d-door.mp4'):
        encode(folder / name, length=100)
    return folder


def read(folder, text, name='list.csv', **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Videos(folder / name, **options).read()


def rows_of(videos):
    return list(zip(videos.names(), videos.label_names(), strict=True))


def table(header, row, scale=1, gap=','):
    """`SEGMENTS`, with `row` as the pattern of each."""
    lines = [header] if header else []
    for address, label in SEGMENTS:
        video, times = address.split('#t=')
        start, end = (round(float(time) * scale, 3) for time in times.split(','))
        length = round(end - start, 3)
        lines.append(row.format(id=video[:-4], v=video, s=start, e=end, d=length, label=label))
    return '\n'.join(lines).replace(',', gap) + '\n'


BORIS = (
    'Observation id,Observation date,Source,Total duration,Subject,Behavior,Behavioral category,'
    'Behavior type,Start (s),Stop (s),Duration (s),Media file name,Image index start,Comment stop'
)


@pytest.mark.parametrize(
    'text',
    [
        table('clip,start,duration,label', '{v},{s},{d},{label}'),
        table('label,Length (s),Begin,path', '{label},{d},{s},{v}'),
        table('file,Onset,Offset,class', '{v},{s},{e},{label}'),
        table('video,startTime,endTime,duration,label', '{v},{s},{e},4,{label}'),
        table('video,start_frame,stop_frame,label', '{v},{s:.0f},{e:.0f},{label}', 25),
        table('video,frame_start,length (frames),label', '{v},{s:.0f},{d:.0f},{label}', 25),
        table('video,start_ms,end_ms,label', '{v},{s:.0f},{e:.0f},{label}', 1000),
        table('video,Start,End,label,Start (s),End (s)', '{v},9:00:00,9:10:00,{label},{s},{e}'),
        table('video,start,stop,label,from,to', '{v},2021-03-04,2021-03-05,{label},{s},{e}'),
        table('video start end label', '{v}   {s}  {e} {label}'),
        table(BORIS, 'o,2021-03-04,p,4,hen,{label},calm,STATE,{s},{e},{d},C:\\Films\\{v},NA,'),
        table('video,start,end,label', '{id},{s:.3f},{e:.3f},{label}', gap=';').replace('.', ','),
        table('video,start,end,label', '{id},{s:.3f},{e:.3f},{label}', gap='\t').replace('.', ','),
    ],
)
def test_columns_of_times(folder, text):
    assert rows_of(read(folder, text)) == SEGMENTS


@pytest.mark.parametrize(
    'header, scale, options',
    [
        ('video,t0,t1,label', 1, dict(start_column='t0', end_column='t1')),
        ('video,start,t1,label', 1, dict(end_column=3)),
        ('video,a,b,label', 25, dict(start_column='a', end_column='b', time_unit='frames')),
        ('video,start,end,label', 1000, dict(time_unit='ms')),
        ('', 1, dict(start_column=2, end_column=3)),
        ('', 1000, dict(start_column=2, end_column=3, time_unit='ms')),
    ],
)
def test_unknown_times_are_refused_and_flags_name_them(folder, header, scale, options):
    text = table(header, '{v},{s:g},{e:g},{label}', scale)
    with pytest.raises(InputError, match='--time-unit'):
        read(folder, text)
    assert rows_of(read(folder, text, **options)) == SEGMENTS


@pytest.mark.parametrize(
    'text',
    [
        'video,note,label\ngate.mp4,7,walk\ngate.mp4,9,walk\n',
        'gate.mp4 walk\ngate.mp4 sit\n',
        'video,start,label\ngate.mp4,1,walk\n',
        'video,event_start,event_end\ngate.mp4,1,2\n',
        'video,start,end_frame\ngate.mp4,1,50\n',
    ],
)
def test_what_may_be_segments_is_never_read_as_whole_files(folder, text):
    with pytest.raises(InputError, match='--start-column.*--end-column.*--duration-column'):
        read(folder, text)


def test_a_point_event_is_the_frame_on_show(folder):
    videos = read(folder, 'Media file,Behavior,Start (s),Stop (s)\ngate.mp4,peck,1.5,1.5\n')
    assert rows_of(videos) == [('gate.mp4#t=1.5,1.501', 'peck')]


@pytest.mark.parametrize(
    'text',
    [
        'Videos\n\nvideo,label\ngate.mp4,walk\nhall.mp4,sit\n',
        'Notes on gate.mp4,\nweek,3\n,\nvideo,label\ngate.mp4,walk\n,\nhall.mp4,sit\n',
        'sep=|\nvideo|label\ngate.mp4|walk\nhall.mp4|sit\n',
        'Monday\nfile;class\ngate.mp4;walk\n\ufeffMonday\nfile;class\nhall.mp4;sit\n',
        'video\tlabel\r\ngate.mp4\twalk\r\nhall.mp4\tsit\r\n'.encode('utf-16'),
        'video,action,label\ngate.mp4,x,walk\nhall.mp4,y,sit\n',
        '#,video,label\n1,gate.mp4,walk\n2,hall.mp4,sit\n',
    ],
)
def test_what_surrounds_a_table_changes_nothing(folder, text):
    assert rows_of(read(folder, text)) == WHOLE


def test_a_video_whose_name_starts_like_a_comment(folder):
    videos = read(folder, 'video,label\n# 2 yard.mp4,sit\n# gate.mp4,walk\n')
    assert rows_of(videos) == [('# 2 yard.mp4', 'sit')]


def test_a_spreadsheet_is_named_as_one(folder):
    with pytest.raises(InputError, match='Save it as CSV'):
        read(folder, b'PK\x03\x04\x14\0\0', 'book.xlsx')


@pytest.mark.parametrize(
    'text, cause',
    [
        ('id,actions\ngate,c7 0.5 1.0;c9 2.0 3.0\nhall,c7 1.0 2.0\n', 'several labels'),
        ('video,label\ngate.mp4,walk|sit\nhall.mp4,sit\n', 'several labels'),
        ('video,label\ngate.mp4,-1\nhall.mp4,4\n', 'a class or none'),
        ('video,start,end,label\ngate.mp4,1,2,walk\ngate.mp4,1,2,sit\n', 'with another label'),
        ('video,class,action\ngate.mp4,in,walk\nhall.mp4,in,sit\n', '--label-column'),
    ],
)
def test_unclear_labels_are_refused_alike_by_all_that_need_them(folder, text, cause):
    videos = read(folder, text)
    for ask in (videos.label_names, videos.number_labels):
        with pytest.raises(InputError, match=cause):
            ask()
    if videos.label_fault:  # No label is picked for a list that we write.
        assert entry_of(videos, 0)[1] == ''


@pytest.mark.parametrize('mark', ['N/A', 'nan', '--', '?', '#N/A', ''])
def test_marks_for_no_label_unless_we_wrote_them_as_a_class(folder, mark):
    videos = read(folder, f'video,label\ngate.mp4,none\nhall.mp4,{mark}\n')
    assert videos.label_names() == ['none', '']
    for name in ('written.txt', 'written.csv'):
        write_list(folder / name, [(f'{folder}/gate.mp4', 'x'), (f'{folder}/hall.mp4', mark)])
        assert Videos(folder / name).read().label_names() == ['x', mark]


def test_long_numbers_are_names(folder):
    videos = read(folder, 'video,label\ngate.mp4,9783161484100\nhall.mp4,20210304.0\n')
    assert (videos.labels.tolist(), videos.classes) == ([1, 0], ['20210304', '9783161484100'])


def test_several_lists_are_one_with_the_same_checks(folder, caplog):
    (folder / 'r1.csv').write_text('video,label\ngate.mp4,Sit\nhall.mp4,run\nv_XyZ.mp4,Sit\n')
    (folder / 'more').mkdir()
    (folder / 'more/r2.txt').write_text('../hall.mp4 sit\n../gate.mp4\n')
    videos = Videos([folder / 'r1.csv', folder / 'more/r2.txt']).read()
    assert rows_of(videos) == [('gate.mp4', 'Sit'), ('hall.mp4', 'sit'), ('v_XyZ.mp4', 'Sit')]
    assert 'are two classes' in caplog.text and 'The later one is used' in caplog.text
    (folder / 'more/r3.txt').write_text('hall.mp4 sit\n')
    with pytest.raises(InputError, match='r3.txt: its videos are not under'):
        Videos([folder / 'r1.csv', folder / 'more/r3.txt']).read()


def test_one_line_tells_how_a_table_was_read(folder, caplog):
    with caplog.at_level(logging.INFO, 'mmvi2clr'):
        read(folder, table('clip,from,to,class', '{v},{s},{e},{label}'), 'told.csv')
    assert caplog.messages == [
        f"Read {folder}/told.csv: path in 'clip', start in 'from', end in 'to', label in 'class' "
        '(times in s): 2 videos, 3 segments, 2 classes.'
    ]


@pytest.mark.parametrize(
    'content',
    [
        'Hens\r\nnote;video;start;end;species\r\n"a;b";gate.mp4;0,4;1,2;walk'.encode('utf-8-sig'),
        'species\tvideo\nwalk\tgate.mp4#t=0.4,1.2\n'.encode('utf-16'),
        b'gate.mp4#t=0.4,1.2 walk\n',
        b'"gate.mp4#t=0.4,1.2",walk\n',
    ],
)
def test_rows_are_added_to_a_list_and_no_byte_of_it_changes(folder, content):
    column = 2 if content.startswith((b'gate', b'"')) else 'species'
    read(folder, content)
    added = [(f'{folder}/{name}', '') for name, _ in SEGMENTS[1:]]
    extend_list(Videos(folder / 'list.csv'), added)
    assert (folder / 'list.csv').read_bytes().startswith(content)
    videos = Videos(folder / 'list.csv', label_column=column).read()
    assert rows_of(videos) == [SEGMENTS[0], *((name, '') for name, _ in SEGMENTS[1:])]


def saved_somehow(draw, segments):
    """A table of (video, start, end, label), and whether its times have known titles."""
    videos, starts, ends, labels = zip(*segments, strict=True)
    suffix, scale = draw.choice([('', 1), (' (s)', 1), ('_ms', 1000), ('_frame', 25)])
    first, last = draw.choice([('start', 'end'), ('Onset', 'Offset'), ('begin', 'dur'), 'pq'])
    if last == 'dur':
        ends = [end - start for start, end in zip(starts, ends, strict=True)]
    gap = draw.choice(',;\t|')
    point = draw.choice('.,') if gap == ';' else '.'
    columns = [(draw.choice(['video', 'File name']), videos), ('Behaviour', labels)]
    for title, times in ((first, starts), (last, ends)):
        columns.append(
            (title + suffix, [f'{time * scale:g}'.replace('.', point) for time in times])
        )
    columns += draw.sample([('id', range(len(videos))), ('note', ['a, "b"'] * len(videos))], 1)
    draw.shuffle(columns)
    header, *rows = zip(*([title, *cells] for title, cells in columns), strict=True)
    for extra in draw.sample([header, (), ('',) * len(header)], draw.randrange(4)):
        rows.insert(draw.randrange(len(rows) + 1), extra)
    text = io.StringIO()
    text.write(draw.choice(['', f'sep={gap}\n', 'Labels\n', 'Hens, week 2\n\n']))
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=gap, quoting=quoting).writerows([header, *rows])
    return text.getvalue().encode(draw.choice(['utf-8', 'utf-8-sig', 'utf-16'])), first != 'p'


def test_random_tables_of_segments_are_read_rightly_or_refused(folder):
    for seed in range(120):
        draw = random.Random(seed)
        starts = draw.sample(range(15), 4)  # in fifths of a second, so that some video repeats
        segments = [
            (draw.choice(['gate.mp4', 'hall.mp4']), at / 5, (at + 3) / 5, draw.choice(['é', 'a b']))
            for at in starts
        ]
        content, is_known = saved_somehow(draw, segments)
        if is_known:
            expected = [(f'{video}#t={a:g},{b:g}', label) for video, a, b, label in segments]
            assert rows_of(read(folder, content)) == expected, content
        else:
            with pytest.raises(InputError, match='--start-column'):
                read(folder, content)


def test_a_point_that_may_part_thousands_is_refused(folder):
    with pytest.raises(InputError, match="line 2: '1.500' is not a clear time"):
        read(folder, 'video;start_ms;end_ms\ngate.mp4;500;1.500\n')


def test_a_name_is_found_in_either_unicode_form(tmp_path):
    (tmp_path / 'cafe\u0301.mp4').touch()
    assert read(tmp_path, 'caf\u00e9.mp4 1\n').names() == ['cafe\u0301.mp4']
