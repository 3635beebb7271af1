"""From recordings and a table of stretches to named events."""

import shlex
import subprocess
import sys

import numpy as np
import pytest

from mmvi2clr import apis
from mmvi2clr.apis import Embeddings, Videos, fit, load_classifier, timeline
from mmvi2clr.collection import events as naming
from mmvi2clr.features import compute as features
from mmvi2clr.probe.event_quality import EventQuality
from mmvi2clr.probe.sequence import Event, runs_of
from mmvi2clr.utils.errors import InputError
from tests.apis.test_cluster import table
from tests.apis.test_recordings import record
from tests.manual import commands_of, run_small
from tests.runs import ROOT


def stretches_in(letters):
    """A letter is a second, and a dot has no label."""
    starts = [at for at, letter in enumerate(letters) if letters[at - 1 : at] != letter]
    spans = zip(starts, [*starts[1:], len(letters)], strict=True)
    return [(start, end, letters[start]) for start, end in spans if letters[start] != '.']


def windows_of(folder, days, looks):
    """Stored windows of 2 s, one every 0.5 s, and their labels. `looks` are the features."""
    random = np.random.default_rng(0)
    rows = []
    lines = ['video,start,end,label']
    for name, letters in days.items():
        path = folder / f'{name}.mp4'
        path.write_text(path.name)
        for start in np.arange(0, len(letters) - 1.9, 0.5):
            rows.append((str(path), start, looks[letters[int(start + 1)]]))
        lines += [f'{path},{start},{end},{label}' for start, end, label in stretches_in(letters)]
    paths, starts, kinds = map(np.array, zip(*rows, strict=True))
    image = (np.eye(6)[kinds] + random.normal(0, 0.1, (len(kinds), 6))).astype('f4')
    (folder / 'labels.csv').write_text('\n'.join(lines))
    windows = Embeddings(paths, image[:, :0], image, image, starts=starts, ends=starts + 2)
    return windows, Videos(folder / 'labels.csv', window=2)


def test_classes_that_look_alike_are_told_apart_by_what_comes_before(tmp_path):
    """Sitting down and getting up look the same in any one window."""
    days = {
        day: ('w' * (5 + day) + 'ddd' + 's' * (9 - day) + 'uuu') * 2 + 'www' for day in range(4)
    }
    windows, labels = windows_of(tmp_path, days, dict(w=0, s=1, d=2, u=2))
    fitted = fit(windows, labels, output=tmp_path / 'classifier.pth')
    assert fitted.quality.classes['d'] == fitted.quality.classes['u'] == (8, 0, 0)
    assert fitted.quality.accuracy > 0.9 and '--only-events' in fitted.notes[0]

    new, _ = windows_of(tmp_path, {'new': 'ssssuuuwwwwwwwwwwwwdddssss'}, dict(w=0, s=1, d=2, u=2))
    events = timeline(tmp_path / 'classifier.pth', new).events
    assert [event.label for event in events] == list('suwds')
    assert [event.end for event in events] == pytest.approx([4, 7, 19, 22, 26], abs=0.3)
    assert events == timeline(fitted.classifier, new).events


def test_only_events_lists_nothing_else_and_one_recording_will_do(tmp_path):
    days = {'a': '......aa.......bbb.....' * 4}
    windows, labels = windows_of(tmp_path, days, {'.': 0, 'a': 1, 'b': 2})
    fitted = fit(windows, labels, only_events=True)
    assert fitted.classifier.classes == ['a', 'b', 'nothing'] and 'one source' in fitted.notes[1]
    assert [event.label for event in timeline(fitted.classifier, windows).events] == list('ab' * 4)
    with pytest.raises(InputError, match='needs --window'):
        fit(windows, labels.replace(window=None), only_events=True)
    with pytest.raises(InputError, match='not of events'):
        fit(windows, labels, recall=0.9)
    with pytest.raises(InputError, match='Leave out -k'):
        timeline(fitted.classifier, windows, k=2)


def test_a_stretch_shorter_than_a_hop_teaches(tmp_path):
    windows, labels = windows_of(tmp_path, {day: '.' * 20 for day in 'abc'}, {'.': 0})
    windows.image[windows.starts == 6, 3] = 2
    rows = [f'{day}.mp4,7.05,7.15,flash' for day in 'abc']
    (tmp_path / 'labels.csv').write_text('\n'.join(['video,start,end,label', *rows]))
    events = timeline(fit(windows, labels).classifier, windows).events
    assert [event[1:4] for event in events] == [(6.75, 7.25, 'flash')] * 3


def test_scores_count_time_and_events():
    truth = [Event('a', 0, 10, 'sit'), Event('a', 4, 6, 'fall'), Event('a', 12, 14, 'fall')]
    named = [Event('a', 0, 5, 'sit'), Event('a', 5, 8, 'fall'), Event('a', 10, 12, 'fall')]
    quality = EventQuality.of(truth, named, {'a': 1800})
    assert (quality.accuracy, quality.baseline) == (5 / 12, 8 / 12)
    assert quality.classes == {'fall': (1, 1, 1), 'sit': (1, 0, 0)}
    assert str(quality).splitlines()[2].split() == ['fall', '1', '1', '1', '2.0']


def test_lost_windows_part_a_recording_into_runs_that_never_overlap():
    starts = np.array([9, 0, 0.5, 1.5, 2])
    runs = runs_of(np.array(['a'] * 5), starts, starts + 2, hop=0.5)
    assert [run.borders.tolist() for run in runs] == [[0, 1.25, 2], [2, 2.75, 4], [9, 11]]


@pytest.fixture(scope='module')
def project(teacher, tmp_path_factory):
    """The manual's commands, on recordings in which red is the event."""
    folder = tmp_path_factory.mktemp('project')
    tables = {
        'stretches.csv': {'monday': '...rrr......rr...', 'tuesday': '......rrrr.....'},
        'later.csv': {'wednesday': '....rr.....rrr...'},
    }
    for name, days in tables.items():
        lines = ['video,start,end,label']
        for day, letters in days.items():
            record(folder / 'recordings' / f'{day}.mp4', letters.replace('.', 'g'), len(day))
            lines += [
                f'recordings/{day}.mp4,{a},{b},fall & co' for a, b, _ in stretches_in(letters)
            ]
        (folder / name).write_text('\n'.join(lines))
    record(folder / 'recordings/thursday.mp4', 'gggggg')
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for line in commands_of('docs/recordings.md'):
            run_small(shlex.split(line), teacher)
    return folder


def test_the_manuals_commands_list_the_events_of_a_new_recording(project):
    rows = table(project / 'events/timeline.csv')
    assert list(rows[0])[:5] == ['video', 'start', 'end', 'label', 'confidence']
    new = [row for row in rows if row['video'] == '../recordings/wednesday.mp4']
    times = [float(row[edge]) for row in new for edge in ('start', 'end')]
    assert times == pytest.approx([4, 6, 11, 14], abs=0.3)
    assert {row['label'] for row in rows} == {'fall & co'}
    assert (project / 'events/wednesday.vtt').read_text().count('fall &amp; co') == 2
    assert (project / 'events/thursday.vtt').read_text() == 'WEBVTT\n'

    scores = apis.test(project / 'classifier.pth', videos=project / 'later.csv')
    assert scores['acc/time'] > 0.9
    assert [scores[f'fall & co/{kind}'] for kind in ('found', 'missed', 'false')] == [2, 0, 0]
    with pytest.raises(InputError, match='were trained on'):
        apis.test(project / 'classifier.pth', videos=project / 'stretches.csv')


def test_a_stopped_run_goes_on_and_encodes_each_window_once(project, tmp_path, monkeypatch):
    classifier = load_classifier(project / 'classifier.pth')
    recording = project / 'recordings/wednesday.mp4'
    expected = timeline(classifier, recording).events
    monkeypatch.setenv('MMVI2CLR_CACHE', str(tmp_path))
    monkeypatch.setattr(naming, '_WINDOWS_AT_ONCE', 8)
    compute = features.still_rows
    stills = []
    stop_at = 16

    def counted(model, views):
        if sum(stills) == stop_at:
            raise KeyboardInterrupt
        stills.append(views['stills'].shape[0] * views['stills'].shape[1])
        return compute(model, views)

    monkeypatch.setattr(features, 'still_rows', counted)
    with pytest.raises(KeyboardInterrupt):
        timeline(classifier, recording, num_workers=0)
    stop_at = -1
    found = timeline(classifier, recording, num_workers=0).events
    assert [event[:4] for event in found] == [event[:4] for event in expected]
    assert sum(stills) == 31 and max(stills) == 8


def test_the_onnx_client_gives_the_same_events(project, tmp_path):
    apis.export(project / 'classifier.pth', onnx=tmp_path / 'a.onnx')
    recording = project / 'recordings/wednesday.mp4'
    command = [sys.executable, ROOT / 'tools/onnx_client.py', tmp_path / 'a.onnx', recording]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    events = timeline(project / 'classifier.pth', recording).events
    assert len(lines) == len(events) == 2
    for line, (video, start, end, label, confidence) in zip(lines, events, strict=True):
        assert line.startswith(f'{video}#t={start:g},{end:g}\t{label}\t')
        assert float(line.split('\t')[2]) == pytest.approx(confidence, abs=2e-3)


def test_a_classifier_of_clips_names_events_too(teacher, project, tmp_path):
    for seed, letter in enumerate('rrrggg'):
        record(tmp_path / letter / f'{seed}.mp4', letter * 2, seed)
    (tmp_path / 'broken.txt').write_text(f'{project}/recordings/tuesday.mp4\nlost.mp4')
    classifier = fit(teacher, {path: path.parent.name for path in tmp_path.glob('*/*')}).classifier
    result = timeline(classifier, tmp_path / 'broken.txt')
    assert [event.label for event in result.events] == list('grg')
    assert result.events[1][1:3] == pytest.approx((6, 10), abs=0.5)
    assert list(result.skipped) == [str(tmp_path / 'lost.mp4')]


def test_fit_and_test_treat_unlabelled_time_alike(tmp_path):
    looks = {'.': 3, 'a': 1, 'b': 2, 'n': 0}
    windows, labels = windows_of(tmp_path, {day: 'aaa......bbbnnnn' * 2 for day in 'xyz'}, looks)
    (tmp_path / 'labels.csv').write_text(
        (tmp_path / 'labels.csv').read_text().replace(',n', ',nothing')
    )
    for only_events, commonest in ((False, 0.4), (True, 0.625)):
        fitted = fit(windows, labels, only_events=only_events, output=tmp_path / 'c.pth')
        classifier = load_classifier(tmp_path / 'c.pth').on_rows(windows)
        listed = labels.replace(window=None).read()
        tested = naming.score_events(classifier, listed, range(len(listed)))
        assert tested.baseline == pytest.approx(commonest) == fitted.quality.baseline


def test_an_unconfirmed_event_is_not_taught_as_nothing(tmp_path):
    windows, labels = windows_of(tmp_path, {day: '....aaa' * 4 for day in 'xyz'}, {'.': 0, 'a': 1})
    header, *lines = (tmp_path / 'labels.csv').read_text().splitlines()
    lines = [f'{line},0.9,{"no" if row % 4 else "yes"}' for row, line in enumerate(lines)]
    (tmp_path / 'labels.csv').write_text('\n'.join([f'{header},confidence,confirmed', *lines]))
    fitted = fit(windows, labels)
    assert fitted.quality.baseline == pytest.approx(16 / 19)
    assert [event.label for event in timeline(fitted.classifier, windows).events] == ['a'] * 12


def test_a_recording_unlike_the_labelled_ones_is_listed_and_replaces_no_other(tmp_path):
    days = {day: '....aaa' * 4 for day in 'xyz'}
    windows, labels = windows_of(tmp_path, days, {'.': 0, 'a': 1})
    classifier = fit(windows, labels).classifier
    assert not timeline(classifier, windows, output=tmp_path / 'out').unlike
    moved, _ = windows_of(tmp_path, {'moved': '.' * 20}, {'.': 5})
    found = timeline(classifier, moved, output=tmp_path / 'moved')
    assert found.unlike == list(range(len(found.events))) and found.events[-1].end == 20
    assert max(event.confidence for event in found.events) <= 0.5
    assert {row['unlike'] for row in table(tmp_path / 'moved/timeline.csv')} == {'yes'}

    before = table(tmp_path / 'out/timeline.csv')
    with pytest.raises(InputError, match='holds results for other recordings'):
        timeline(classifier, moved, output=tmp_path / 'out')
    assert table(tmp_path / 'out/timeline.csv') == before
