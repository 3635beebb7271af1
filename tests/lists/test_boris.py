"""Files laid out as export_observation.py and core.py of BORIS 10.0.2 and 7.13.9 write them."""

import gzip
import json

import pytest

from mmvi2clr.utils.errors import InputError
from tests.lists.saved import STYLES, as_saved, labelled, save

pytestmark = pytest.mark.usefixtures('films')

AGGREGATED = (
    'Observation id,Observation date,Description,Observation type,Source,Time offset (s),'
    'Coding duration,Media duration (s),FPS (frame/s),weather,Subject,'
    'Observation duration by subject by observation,Behavior,Behavioral category,Modifier #1,'
    'Behavior type,Start (s),Stop (s),Duration (s),Media file name,Image index start,'
    'Image index stop,Image file path start,Image file path stop,Comment start,Comment stop'
)
TABULAR = (
    'Observation id,Observation date,Description,Observation duration,Observation type,Source,'
    'Time offset (s),Media duration (s),FPS,Subject,Behavior,Behavioral category,Modifier #1,'
    'Behavior type,Time,Media file name,Image index,Image file path,Comment'
)
AGGREGATED_7 = (
    'Observation id,Observation date,Description,Media file,Total length,FPS,Subject,Behavior,'
    'Behavioral category,Modifiers,Behavior type,Start (s),Stop (s),Duration (s),Comment start,'
    'Comment stop'
)
DATE = '2023-02-01 10:11:12'
FILES = ['D:/ducks/pen.mp4', 'D:/ducks/lake.mp4']
SOURCE = f'player #1:{";".join(FILES)}|player #2:D:/ducks/side.mp4'
LENGTHS, RATES = '4.000;8.000|12.000', '25.000;25.000|25.000'
OFFSET = 180
EVENTS = [  # seconds since the start of the first file
    ('Ada', 'swim', 0.5, 1.75),
    ('Bo', 'preen', 3, 6),
    ('Ada', 'quack', 7.25, 7.25),
    ('Ada', 'swim', 9, 11.5),
]
EXPECTED = {
    'pen.mp4#t=0.5,1.75': 'swim',
    'pen.mp4#t=3,4': 'preen',
    'lake.mp4#t=0,2': 'preen',
    'lake.mp4#t=3.25,3.251': 'quack',
    'lake.mp4#t=5,7.5': 'swim',
}


def marks():
    """Each event's subject, behavior, status and stamp, in time."""
    rows = []
    for subject, code, start, end in EVENTS:
        statuses = {'POINT': start} if start == end else {'START': start, 'STOP': end}
        rows += [(subject, code, status, time + OFFSET) for status, time in statuses.items()]
    return sorted(rows, key=lambda row: row[3])


def aggregated():
    rows = [AGGREGATED.split(',')]
    for subject, code, start, end in EVENTS:
        kind, length = ('POINT', 'NA') if start == end else ('STATE', f'{end - start:.3f}')
        rows.append(
            ['day 1', DATE, '', 'Media file', SOURCE, f'{OFFSET:.3f}', '11.000', LENGTHS, RATES]
            + ['rain', subject, '3.75', code, 'calm', '', kind, f'{start + OFFSET:.3f}']
            + [f'{end + OFFSET:.3f}', length, 'Not found', 'NA', 'NA', 'NA', 'NA', '', '']
        )
    return rows


def tabular():
    front = ['day 1', DATE, '', '11.0', 'Media file(s)', SOURCE, OFFSET, LENGTHS, RATES]
    return [TABULAR.split(',')] + [
        [*front, subject, code, '', '', status, f'{time:.3f}', 'Not found', '12', 'NA', '']
        for subject, code, status, time in marks()
    ]


def aggregated_7(events=EVENTS):
    return [AGGREGATED_7.split(',')] + [
        ['day 1', DATE, '', FILES[start >= 4], '12.000', '25.0', subject, code, '', '']
        + ['POINT' if start == end else 'STATE', f'{start:.3f}', f'{end:.3f}', 'NA', '', '']
        for subject, code, start, end in events
    ]


def project(**changes):
    kinds = {'swim': 'State event', 'preen': 'State event with coding map', 'quack': 'Point event'}
    observation = {
        'file': {'1': FILES, '2': [], '3': []},
        'type': 'MEDIA',
        'time offset': float(OFFSET),
        'events': [[time, subject, code, '', '', 7] for subject, code, _, time in marks()],
        'media_info': {'length': dict(zip(FILES, (4.0, 8.0), strict=True)), 'offset': {'1': 0.0}},
    }
    live = {'file': [], 'type': 'LIVE', 'time offset': 0.0, 'events': [[1.0, '', 'quack', '', '']]}
    return {
        'project_format_version': '7.0',
        'behaviors_conf': {
            str(number): {'type': kind, 'key': code[0], 'code': code}
            for number, (code, kind) in enumerate(kinds.items())
        },
        'observations': {'day 1': observation | changes, 'outside': live},
    }


@pytest.mark.parametrize('style', STYLES)
@pytest.mark.parametrize('rows', [aggregated, tabular, aggregated_7])
def test_every_export_gives_the_seconds_of_each_file(rows, style):
    assert labelled(save('ducks.csv', as_saved(rows(), style))) == EXPECTED


def test_an_empty_last_column_changes_nothing():
    assert (
        labelled(save('ducks.csv', as_saved([[*row, ''] for row in tabular()], 'csv'))) == EXPECTED
    )


def test_boris_7_has_the_offset_above_its_tabular_export():
    rows = [['Observation id', 'day 1'], [''], ['Media file(s)'], [''], ['Player #1', 'lake.mp4']]
    rows += [[''], ['Observation date', DATE], ['Time offset (s)', '1.5'], ['']]
    rows.append(
        [
            'Time',
            'Media file path',
            'Total length',
            'FPS',
            'Subject',
            'Behavior',
            'Comment',
            'Status',
        ]
    )
    for time, status in (('2.000', 'START'), ('4.500', 'STOP')):
        rows.append([time, 'lake.mp4', '8.000', '25.0', '', 'dive', '', status])
    assert labelled(save('old.tsv', as_saved(rows, 'tsv'))) == {'lake.mp4#t=0.5,3': 'dive'}


def test_a_playlist_with_a_file_that_boris_7_does_not_name_is_refused():
    with pytest.raises(InputError, match=r'Give the \.boris file'):
        labelled(save('ducks.csv', as_saved(aggregated_7(EVENTS[2:]), 'csv')))


def test_the_project_file(caplog):
    assert labelled(save('ducks.boris', project())) == EXPECTED
    assert 'without a video are left out' in caplog.text
    packed = gzip.compress(json.dumps(project()).encode())
    assert labelled(save('ducks.boris.gz', packed)) == EXPECTED


def test_times_may_count_from_when_each_file_was_made():
    made = {'media_creation_time': {FILES[0]: 1.7e9 + 500, FILES[1]: 1.7e9}}
    events = [[1.7e9 + time, '', 'swim', '', ''] for time in (2, 3, 501, 503)]
    changes = {'time offset': 0, 'media_creation_date_as_offset': True}
    file = save('ducks.boris', project(events=events, media_info=made, **changes))
    assert labelled(file) == {'lake.mp4#t=2,3': 'swim', 'pen.mp4#t=1,3': 'swim'}


def test_a_subject_can_be_selected_and_an_unpaired_state_is_refused():
    file = save('ducks.boris', project())
    assert set(labelled(file, select='Bo').values()) == {'preen'}
    with pytest.raises(InputError, match="has no 'Cy'. --select takes 'Ada', 'Bo', 'day 1'"):
        labelled(file, select='Cy')
    with pytest.raises(InputError, match="'swim' starts at 181 s of 'day 1', and never stops"):
        labelled(save('ducks.boris', project(events=[[181, '', 'swim', '', '']])))


def test_two_videos_from_elsewhere_are_never_taken_for_one():
    document = project(file={'1': ['/nas/cam1/pen.mp4']})
    other = document['observations']['day 1'] | {'file': {'1': ['/nas/cam2/pen.mp4']}}
    document['observations']['day 2'] = other
    with pytest.raises(InputError, match='would both be pen.mp4'):
        labelled(save('ducks.boris', document))
