"""Tables as people type them: a right result, or a refusal whose remedy gives one."""

import pytest

from mmvi2clr.datasets import Videos
from mmvi2clr.lists.csv_files import write_table
from mmvi2clr.lists.writing import write_list
from mmvi2clr.utils.errors import InputError
from tests.lists.saved import labelled, save

pytestmark = pytest.mark.usefixtures('films')

VIDEOS = ['pen.mp4', 'lake.mp4', 'mon/dock.mp4', 'tue/dock.mp4']


def typed(text, **options):
    return labelled(save('typed.csv', text), **options)


def with_column(title, cells):
    return f'video,{title}\n' + ''.join(f'{v},{c}\n' for v, c in zip(VIDEOS, cells, strict=False))


@pytest.mark.parametrize(
    'text',
    [
        'video,cue,cut,label\nlake.mp4,2,5,dive\n',
        'video;Début;Fin;label\nlake.mp4;2,0;5,0;dive\n',
        'video\t開始\t終了\tlabel\nlake.mp4\t0:02\t0:05\tdive\n',
        'lake.mp4 2 5 dive\n',
    ],
)
def test_one_row_with_columns_that_may_be_times(text):
    with pytest.raises(InputError, match='--start-column and --end-column.*--time-unit none'):
        typed(text)
    assert typed(text, start_column=2, end_column=3) == {'lake.mp4#t=2,5': 'dive'}
    assert typed(text, time_unit='none', label_column=4) == {'lake.mp4': 'dive'}


@pytest.mark.parametrize(
    'title, cell', [('when', '0:02-0:05'), ('at', '0:02'), ('frame', '50'), ('Zeit', '2.5')]
)
def test_one_column_may_be_a_time_too(title, cell):
    with pytest.raises(InputError, match=f"time of a segment may be in column 2 \\('{title}'\\)"):
        typed(f'video,{title},label\nlake.mp4,{cell},dive\n')


@pytest.mark.parametrize('rows', [['1m05s,1m09s'], ['-1,3'], ['1,3', '5,end']])
def test_times_that_we_could_not_read_are_not_passed_over(rows):
    lines = [f'{video},{row},dive' for video, row in zip(VIDEOS, rows, strict=False)]
    with pytest.raises(InputError, match='--start-column'):
        typed('\n'.join(['video,a,b,label', *lines]))


def test_numbers_that_are_plainly_no_times():
    text = 'id,video,width,height,fps,duration,label\n1,lake.mp4,16,16,25,0:08,dive\n'
    assert typed(text) == typed('video,label,taken,x\nlake.mp4,dive,6.5.2024,2\n')
    assert typed(text) == {'lake.mp4': 'dive'}


def test_a_clock_is_a_clock_under_any_title_and_fractions_of_a_day_are_asked_about():
    header = 'video,Start (min),End (min),label\n'
    assert typed(f'{header}lake.mp4,0:02,0:07,dive\n') == {'lake.mp4#t=2,7': 'dive'}
    assert typed(f'{header}lake.mp4,0.05,0.1,dive\n') == {'lake.mp4#t=3,6': 'dive'}
    text = 'video,start,end,label\nlake.mp4,2.31481E-05,0.000081019,dive\n'
    with pytest.raises(InputError, match='--time-unit days, or --time-unit s'):
        typed(text)
    assert typed(text, time_unit='days') == {'lake.mp4#t=2,7': 'dive'}
    assert typed(text, time_unit='s') == {'lake.mp4#t=0.000023,0.001023': 'dive'}


def test_an_empty_start_is_refused():
    with pytest.raises(InputError, match='line 3: has no start'):
        typed('video,from,to,label\npen.mp4,1,,swim\nlake.mp4,,6,dive\n')


@pytest.mark.parametrize(
    'labels',
    [['02', '2', '0030'], ['042', 'swim', '5'], ['Null', 'None', 'Na'], ['1.5', '2.0', '3']],
)
def test_labels_are_text_as_typed_also_in_the_lists_that_we_write(films, labels):
    assert list(typed(with_column('label', labels)).values()) == labels
    for name in ('again.txt', 'again.csv'):
        write_list(films / name, zip((f'{films}/{v}' for v in VIDEOS), labels, strict=False))
        assert list(labelled(name).values()) == labels


def test_mmaction2s_labels_are_numbers():
    assert Videos(save('list.txt', 'pen.mp4 02\nlake.mp4 2\n')).read().labels.tolist() == [2, 2]


def test_marks_for_no_label_are_counted_and_an_apostrophe_makes_a_class(caplog):
    cells = ['NA', 'NA', "'NA", "'-1"]
    assert list(typed(with_column('label', cells)).values()) == ['', '', 'NA', '-1']
    assert "2 rows with NA have no label. Write 'NA for a class" in caplog.text
    cells = ['"\'sit, eat"', 'sit', "'[x]", "'til"]
    assert list(typed(with_column('label', cells)).values()) == ['sit, eat', 'sit', '[x]', "'til"]


def test_a_path_is_looked_for_only_under_a_root_that_was_given(caplog):
    file = save('mon/list.csv', 'video,label\n/srv/share/wed/dock.mp4,dive\n')
    with pytest.raises(InputError, match='there is no /srv/share/wed/dock.mp4.*--video-root'):
        labelled(file)
    assert labelled(file, root='mon') == {'dock.mp4': 'dive'}
    assert '/srv/share/wed/dock.mp4 is dock.mp4' in caplog.text


def test_bare_names_are_found_in_subfolders_of_the_root(tmp_path, caplog):
    for name in ('top.mp4', 'a/b/deep.mp4', 'a/twice.mp4', 'c/twice.mp4'):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert typed('deep.mp4 x\n', root=tmp_path) == {'a/b/deep.mp4': 'x'}
    assert typed('top.mp4 y\ndeep.mp4 x\n', root=tmp_path) == {'top.mp4': 'y', 'a/b/deep.mp4': 'x'}
    assert 'deep.mp4 is a/b/deep.mp4' in caplog.text
    with pytest.raises(InputError, match='line 2: twice.mp4 may be a/twice.mp4 or c/twice.mp4'):
        typed('deep.mp4 x\ntwice.mp4 y\n', root=tmp_path)


def test_which_columns_name_recordings(caplog):
    def sources(title, cells, **options):
        numbers = Videos(save('s.csv', with_column(title, cells)), **options).read().sources
        return None if numbers is None else numbers.tolist()

    assert sources('source', ['web'] * 4) is None and sources('Group', 'aabb') is None
    assert "give --source-column 'Group'" in caplog.text
    assert sources('Group', 'aabb', source_column='Group') == [0, 0, 1, 1]
    assert sources('source', 'abab') == [0, 1, 0, 1]


def test_a_flag_for_one_list_spares_the_other():
    first = save('first.csv', 'video,breed,label\npen.mp4,teal,old\n')
    second = save('second.csv', 'video,label,note\nlake.mp4,eider,dark\n')
    assert labelled([first, second], label_column='breed') == {
        'pen.mp4': 'teal',
        'lake.mp4': 'eider',
    }
    with pytest.raises(InputError, match="no column 'bred'"):
        labelled([first, second], label_column='bred')


FIRST = 'video,start,end,label\nlake.mp4,2,6,swim\npen.mp4,1,2,swim\n'


@pytest.mark.parametrize(
    'row, expected',
    [
        ('lake.mp4,1,7,dive', {'#t=1,7': 'dive'}),
        ('lake.mp4,2,6,dive', {'#t=2,6': 'dive'}),
        ('lake.mp4,3,4,dive', {'#t=2,3': 'swim', '#t=3,4': 'dive', '#t=4,6': 'swim'}),
        ('./lake.mp4,2,6,', {'#t=2,6': ''}),
        ('lake.mp4,5,7,', {'#t=2,5': 'swim', '#t=5,7': ''}),
        ('lake.mp4,,,dive', {'': 'dive'}),
        ('lake.mp4,,,', {'#t=2,6': 'swim', '': ''}),
    ],
)
def test_a_later_list_wins_over_stretches(row, expected):
    files = [save('first.csv', FIRST), save('second.csv', f'video,start,end,label\n{row}\n')]
    expected = {f'lake.mp4{times}': label for times, label in expected.items()}
    assert labelled(files) == expected | {'pen.mp4#t=1,2': 'swim'}


def test_the_last_of_three_lists_wins():
    rows = ['lake.mp4#t=2,6 swim', 'lake.mp4#t=2,6 dive', 'lake.mp4#t=4,7 rest']
    files = [save(f'{number}.txt', row) for number, row in enumerate(rows)]
    assert labelled(files) == {'lake.mp4#t=2,4': 'dive', 'lake.mp4#t=4,7': 'rest'}


def test_flags_for_the_users_table_spare_a_pages_download():
    first = save('first.csv', 'pen.mp4,swim,1000,2000\n')
    second = save('second.csv', 'video,start,end,label,confirmed\nlake.mp4,3,5,dive,yes\n')
    flags = dict(label_column=2, start_column=3, end_column=4, time_unit='ms')
    assert labelled([first, second], **flags) == {'pen.mp4#t=1,2': 'swim', 'lake.mp4#t=3,5': 'dive'}


def test_a_later_stretch_cuts_a_whole_videos_label():
    files = [save('a.txt', 'pen.mp4 swim\n'), save('b.txt', 'pen.mp4#t=3,4 dive\n')]
    assert labelled(files) == {'pen.mp4#t=0,3': 'swim', 'pen.mp4#t=3,4': 'dive'}


def test_a_later_list_wins_in_every_column():
    first = save('first.csv', 'video,label,source\npen.mp4,swim,a\nlake.mp4,dive,b\n')
    emptied = save('second.csv', 'video,label,confirmed\npen.mp4,,yes\n')
    sources = save('third.csv', 'video,source\nlake.mp4,c\n')
    videos = Videos([first, emptied, sources]).read()
    assert (videos.label_names(), videos.source_names()) == (['', 'dive'], ['a', 'c'])
    assert (videos.is_confirmed(0), videos.is_confirmed(1)) == (True, False)
    assert labelled([emptied, first])['pen.mp4'] == 'swim'
    videos = Videos([save('first.csv', FIRST), sources]).read()
    assert videos.names() == ['lake.mp4#t=2,6', 'pen.mp4#t=1,2'] and videos.source(0) == 'c'


@pytest.mark.parametrize('times', [{}, {'start': [0.0, 1.0], 'end': [2.0, 3.0]}])
def test_predictions_are_videos_but_no_labels_until_they_are_confirmed(films, times, caplog):
    columns = {'video': VIDEOS[:2], **times, 'label': ['swim', 'dive'], 'confidence': [0.71, 1.0]}
    columns |= {'score_swim': [0.71, 0.0], 'score_dive': [0.29, 1.0]}
    write_table(films / 'said.csv', columns)
    assert len(Videos('said.csv').read()) == 2
    with pytest.raises(InputError, match="nobody has confirmed.*column 'confirmed'"):
        labelled('said.csv')
    write_table(films / 'said.csv', columns | {'confirmed': ['', 'yes']})
    assert list(labelled('said.csv').values()) == ['', 'dive']
    assert '1 rows are predictions' in caplog.text


def test_a_persons_own_confidence_is_no_prediction():
    assert typed('video,label,confidence\npen.mp4,swim,4\n') == {'pen.mp4': 'swim'}
    text = 'video,label,confirmed\npen.mp4,swim,no\nlake.mp4,dive,\n'
    assert typed(text) == {'pen.mp4': '', 'lake.mp4': 'dive'}
