"""THUMOS by its readme, ActivityNet and Something-Something, and layouts that we do not know."""

import pytest

from mmvi2clr.utils.errors import InputError
from tests.lists.saved import labelled, save

pytestmark = pytest.mark.usefixtures('films')

THUMOS = {
    'Jump': ['lake  0.5 2.0', 'lake  4.1 6.0', 'pen  1.0 2.2'],
    'LongJump': ['lake  4.1 6.0', 'lake  9.3 11.0'],
    'Run': ['pen  0.2 1.4'],
    'Ambiguous': ['pen  3.0 3.5'],
}
EXPECTED = {
    'lake.mp4#t=0.5,2': 'Jump',
    'lake.mp4#t=4.1,6': 'LongJump',
    'pen.mp4#t=1,2.2': 'Jump',
    'pen.mp4#t=0.2,1.4': 'Run',
}


@pytest.mark.parametrize('step', [1, -1])
@pytest.mark.parametrize('ending', ['\n', '\r\n'])
def test_thumos_keeps_overlapping_classes_in_any_order(step, ending, caplog):
    files = [save(f'{name}_test.txt', ending.join(rows)) for name, rows in THUMOS.items()]
    assert labelled(files[::step]) == EXPECTED
    assert 'classes overlap 2 times' in caplog.text
    assert '1 segments start past the end' in caplog.text


def test_thumos_in_activitynets_layout():
    database = {video: {'subset': 'test', 'annotations': []} for video in ('lake', 'pen')}
    for name, rows in THUMOS.items():
        for video, *times in map(str.split, rows):
            database[video]['annotations'].append({'segment': times, 'label': name})
    assert labelled(save('thumos.json', {'database': database})) == EXPECTED


@pytest.mark.parametrize('is_wrapped', [False, True])
def test_activitynets_subsets_can_be_selected(films, is_wrapped, caplog):
    (films / 'v_Xy-Z.mp4').touch()
    keyed = {
        'Xy-Z': {'subset': 'testing', 'annotations': []},
        'pen': {'subset': 'training', 'annotations': [{'segment': [0.5, 1], 'label': 'NA'}]},
        'lake': {'subset': 'validation', 'annotations': [{'segment': [2, 3], 'label': 'sit'}]},
    }
    file = save('anet.json', {'version': '1.3', 'database': keyed} if is_wrapped else keyed)
    assert labelled(file, select='validation') == {'lake.mp4#t=2,3': 'sit'}
    assert 'are read as one list' not in caplog.text
    assert labelled(file, select='training,testing') == {'v_Xy-Z.mp4': '', 'pen.mp4#t=0.5,1': 'NA'}
    assert len(labelled(file)) == 3 and 'are read as one list' in caplog.text


def test_something_somethings_class_is_its_template():
    template = 'Holding [something], then dropping it'
    records = [
        {'id': id, 'label': f'holding {it}', 'template': template, 'placeholders': [it]}
        for id, it in (('pen', 'a cork'), ('lake', 'a leaf'))
    ]
    name = 'Holding something, then dropping it'
    assert labelled(save('train.json', records)) == {'pen.mp4': name, 'lake.mp4': name}


@pytest.mark.parametrize(
    'content',
    [
        {'info': {'year': 2020}, 'clips': [{'file': 'pen.mp4', 'label': 'sit'}]},
        {'pen': {'duration': 4, 'timestamps': [[0, 2]], 'sentences': ['It sits.']}},
        [{'video': 'pen.mp4', 'events': [{'from': 1, 'to': 2, 'label': 'sit'}]}],
        {'settings': {'theme': 'dark'}, 'files': {'0': {'name': 'pen.mp4'}}},
        '<annotation>\n<filename>pen.mp4</filename>\n</annotation>\n',
        '1.5\t3.0\tsit\n',
        'WEBVTT\n\n00:01.000 --> 00:03.000\nsit\n',
        'track,x,y\nfirst,left,top\n',
    ],
)
def test_an_unknown_layout_is_refused_as_such(content):
    with pytest.raises(InputError, match='layout is not one that mmvi2clr knows') as refusal:
        labelled(save('other.txt', content))
    assert '--video-root' not in str(refusal.value)
