"""Files laid out as Label Studio 1.23's serializers and label-studio-sdk 2.1.6 write them."""

import json

import pytest

from mmvi2clr.utils.errors import InputError
from tests.lists.saved import STYLES, as_saved, labelled, save

pytestmark = pytest.mark.usefixtures('films')


def result(control, kind, **value):
    return {'id': 'x1', 'from_name': control, 'to_name': 'video', 'type': kind, 'value': value}


def choice(*labels):
    return result('kind', 'choices', choices=list(labels))


def frames(start, end, label):
    ranges = [{'start': start, 'end': end}]
    return result('acts', 'timelinelabels', ranges=ranges, timelinelabels=[label])


def upload(name):
    return f'/data/upload/4/9f8e7d6c-{name}'


def task(video, *annotations, cancelled=(), **data):
    notes = [
        {'id': n, 'completed_by': n + 1, 'result': results, 'was_cancelled': n in cancelled}
        for n, results in enumerate(annotations)
    ]
    guess = {'model_version': 'v1', 'result': [choice('guessed')]}
    return {'id': 1, 'annotations': notes, 'predictions': [guess], 'data': {'clip': video, **data}}


@pytest.mark.parametrize(
    'url, name',
    [
        (upload('Als_day_2.mp4'), "Al's day 2.mp4"),
        ('/data/local-files/?d=study/Al%27s%20day%202.mp4', "Al's day 2.mp4"),
        ('https://bucket.example/study/tue/dock.mp4?signature=abc', 'tue/dock.mp4'),
        ('s3://bucket/pen.mp4', 'pen.mp4'),
    ],
)
def test_the_video_is_found_wherever_it_was_stored(url, name):
    assert labelled(save('tasks.json', [task(url, [choice('dive')])])) == {name: 'dive'}


def test_an_upload_that_may_be_two_videos_is_refused():
    with pytest.raises(InputError, match='mon/dock.mp4 or tue/dock.mp4'):
        labelled(save('tasks.json', [task(upload('dock.mp4'), [choice('dive')])]))


def test_only_what_annotators_submitted_is_a_label():
    note = result('remark', 'textarea', text=['blurred'])
    tasks = [
        task(upload('pen.mp4'), [choice('swim'), note], [choice('swim')], label='dive'),
        task(upload('lake.mp4'), [choice('swim')], [choice('dive')], cancelled=[0]),
        task('mon/dock.mp4', [choice('swim')], cancelled=[0]),
        task('tue/dock.mp4', label='dive'),
    ]
    expected = {'pen.mp4': 'swim', 'lake.mp4': 'dive', 'mon/dock.mp4': '', 'tue/dock.mp4': ''}
    assert labelled(save('tasks.json', tasks)) == expected


def test_annotators_who_disagree_are_chosen_among_and_two_choices_are_refused():
    file = save('tasks.json', [task('pen.mp4', [frames(1, 50, 'swim')], [frames(26, 100, 'dive')])])
    with pytest.raises(InputError, match="annotators '1' and '2'; choose one with --select"):
        labelled(file)
    assert labelled(file, select=2) == {'pen.mp4#t=1,4': 'dive'}
    with pytest.raises(InputError, match='give each video one label'):
        labelled(save('tasks.json', [task('pen.mp4', [choice('swim', 'dive')])]))


def test_frames_count_from_one_and_sound_has_seconds():
    file = save('tasks.json', [task('pen.mp4', [frames(-3, 10, 'swim'), frames(51, 51, 'dive')])])
    assert labelled(file) == {'pen.mp4#t=0,0.4': 'swim', 'pen.mp4#t=2,2.04': 'dive'}
    heard = result('tricks', 'labels', start=1.25, end=2.5, channel=0, labels=['flap'])
    assert labelled(save('tasks.json', [task('pen.mp4', [heard])])) == {
        'pen.mp4#t=1.25,2.5': 'flap'
    }


@pytest.mark.parametrize('rate', [24, 60])
def test_another_frame_rate_than_the_videos_must_be_given(rate):
    file = save('tasks.json', [task('lake.mp4', [frames(2 * rate + 1, 8 * rate, 'swim')])])
    with pytest.raises(InputError, match='--frame-rate'):
        labelled(file)
    assert labelled(file, frame_rate=rate) == {'lake.mp4#t=2,8': 'swim'}


def flat(**outputs):
    times = {'created_at': '2023-02-01T10:11:12.1Z', 'updated_at': '2023-02-01T10:11:13.1Z'}
    bookkeeping = {'annotator': 1, 'annotation_id': 5, 'lead_time': 3.5, **times}
    return {'clip': upload('pen.mp4'), 'id': 1, **outputs, **bookkeeping}


def in_csv(record, style):
    cells = {key: json.dumps(v) if isinstance(v, list) else v for key, v in sorted(record.items())}
    return as_saved([list(cells), list(cells.values())], style)


@pytest.mark.parametrize('style', ['json', *STYLES])
def test_the_flat_exports(style):
    def read(record, **options):
        content = [record] if style == 'json' else in_csv(record, style)
        return labelled(save('flat.txt', content), **options)

    assert read(flat(choice='dive', remark='dark')) == {'pen.mp4': 'dive'}
    assert read(flat(steps=[frames(26, 100, 'dive')['value']])) == {'pen.mp4#t=1,4': 'dive'}
    imported = flat(label='swim', verdict='dive')
    with pytest.raises(InputError, match="'label', 'verdict'; choose with --select"):
        read(imported)
    assert read(imported, select='verdict') == {'pen.mp4': 'dive'}
