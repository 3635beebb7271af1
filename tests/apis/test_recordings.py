"""From a folder of recordings to a timeline and a search."""

import json
import re
import shlex
from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from mmvi2clr.apis import Embeddings, Videos, cluster, embed, predict, search, timeline
from mmvi2clr.cli import main
from mmvi2clr.clustering.change_points import split_recording
from mmvi2clr.clustering.temporal import temporal_finch
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.writing import write_video
from tests.apis.test_cluster import table
from tests.downstream.classifiers import SHORT, command
from tests.manual import commands_of, run_small
from tests.report.pages import data_of, report
from tests.runs import load, micro_config, train

COLOURS = {'r': (200, 40, 40), 'g': (40, 200, 40), 'b': (40, 40, 200), 'y': (200, 200, 40)}
DAYS = {'monday': 'rrrrggggggggbbbbbbrrrr', 'tuesday': 'yyyyyyyyyybbbbgggggg'}


def record(path, seconds, seed=0):
    """A letter is a second of its colour, with a pattern that no other second has."""
    random = np.random.default_rng(seed)
    patterns = [random.integers(-30, 30, (4, 4, 3)).repeat(8, 0).repeat(8, 1) for _ in seconds]
    scenes = [np.uint8(COLOURS[c] + each) for c, each in zip(seconds, patterns, strict=True)]
    write_video(path, (scene for scene in scenes for _ in range(25)))


@pytest.fixture(scope='module')
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp('days') / 'recordings'
    for seed, (name, seconds) in enumerate(DAYS.items()):
        record(folder / f'{name}.mp4', seconds, seed)
    return folder


def test_the_manuals_commands_give_a_timeline_and_moments(recordings, teacher, monkeypatch, capsys):
    monkeypatch.chdir(recordings.parent)
    for line in commands_of('docs/recordings.md', block=1):
        capsys.readouterr()
        run_small(shlex.split(line), teacher)
    assert load('run/epoch_3.pth')['mmvi2clr']['videos'].startswith('monday.mp4#t=0,2\0')
    hits = [line.split('\t') for line in capsys.readouterr().out.splitlines()]
    assert len(hits) == 3 and all(float(start) < float(end) for _, _, start, end in hits)

    rows = table('timeline/timeline.csv')
    assert list(rows[0]) == ['video', 'start', 'end', 'cluster']
    colours = {}
    for name, seconds in DAYS.items():
        own = [row for row in rows if row['video'] == f'../recordings/{name}.mp4']
        spans = [seconds[int(float(row['start'])) : int(float(row['end']))] for row in own]
        assert spans == [match[0] for match in re.finditer(r'(.)\1*', seconds)]
        for row, span in zip(own, spans, strict=True):
            assert colours.setdefault(row['cluster'], span[0]) == span[0]
    assert len(colours) == 4
    chapters = (recordings.parent / 'timeline/monday.vtt').read_text()
    assert chapters.startswith('WEBVTT\n\n1\n00:00:00.000 --> 00:00:04.000\nCluster 0\n\n2\n')


def test_a_copy_of_a_moment_is_found_and_hits_never_overlap(recordings, teacher, tmp_path, capsys):
    stored = embed(teacher, Videos(recordings, window=2, hop=1))
    assert stored.paths[0] == str(recordings / 'monday.mp4')
    assert (stored.starts[:3].tolist(), stored.ends[:3].tolist()) == ([0, 1, 2], [2, 3, 4])
    stored.save(tmp_path / 'stored.npz')
    assert main(['prepare', f'{recordings}/tuesday.mp4#t=10.6,13.4', str(tmp_path / 'cut')]) == 0
    (query,) = (tmp_path / 'cut/videos').glob('*.mp4')
    capsys.readouterr()
    assert main(['search', str(teacher), str(tmp_path / 'stored.npz'), str(query), '--json']) == 0
    first, *_ = hits = json.loads(capsys.readouterr().out)
    assert first == dict(path=f'{recordings}/tuesday.mp4', similarity=1, start=10.6, end=13.4)
    for earlier, later in pairwise(sorted((h['path'], h['start'], h['end']) for h in hits)):
        assert earlier[0] != later[0] or earlier[2] <= later[1]
    own = search(teacher, stored, f'{recordings}/monday.mp4#t=0,4', top=99)
    assert own[0].start >= 17 and all(h.start >= 4 for h in own if h.path.endswith('monday.mp4'))


def test_tables_gain_times_and_overlapping_windows_are_no_duplicates(recordings, teacher, tmp_path):
    sorting = cluster(embed(teacher, Videos(recordings, window=4, hop=0.5)))
    sorting.save(tmp_path)
    assert [row['end'] for row in table(tmp_path / 'clusters.csv')[:2]] == ['4.0', '4.5']
    copies = table(tmp_path / 'duplicates.csv')
    for row in (row for row in copies if row['video'] == row['duplicate_of']):
        assert float(row['start']) >= float(row['duplicate_of_end'])
    assert all('picture' in v for v in data_of(tmp_path / 'gallery.html')['gallery']['videos'])


def test_validation_the_report_and_fine_tuning_take_segments_and_fps(recordings, tmp_path):
    listed = tmp_path / 'labels.csv'
    rows = [
        f'{recordings}/{name}.mp4,{match.start()},{match.end()},{match[1]}'
        for name, seconds in DAYS.items()
        for match in re.finditer(r'(.)\1*', seconds)
    ]
    listed.write_text('\n'.join(['video,start,end,label', *rows]))
    options = {'train_dataloader.dataset': dict(window=2, clip=dict(fps=10))}
    runner = train(micro_config(listed, tmp_path / 'run', options, val_videos=listed))
    assert runner.message_hub.get_scalar('val/retrieval/queries').current() == 21
    assert np.load(tmp_path / 'run/clusters/epoch_3.npz')['ends'][:2].tolist() == [2, 4]
    shown = data_of(report(tmp_path / 'run'))['gallery']
    assert all('picture' in each for each in shown['videos'])
    assert shown['listed']['labels'][:3] == ['r', 'r', 'g']

    arguments = ['--videos', listed, '--window', 2, '--work-dir', tmp_path / 'tuned']
    assert command('train', 'finetune_videos', *arguments, load_from=tmp_path / 'run', **SHORT) == 0
    config = load(tmp_path / 'tuned/epoch_1.pth')['mmvi2clr']['config']
    assert config['test_dataloader']['dataset']['pipeline'][0]['fps'] == 10
    predict(tmp_path / 'tuned', recordings / 'monday.mp4').save(tmp_path / 'p.csv')
    assert [float(row['start']) for row in table(tmp_path / 'p.csv')] == list(range(0, 22, 2))


def test_the_first_level_links_by_distance_times_time():
    random = torch.Generator().manual_seed(0)
    features, times = torch.randn(700, 6, generator=random), torch.rand(700, generator=random)
    unit = torch.nn.functional.normalize(features)
    distances = (1 - unit @ unit.T) * (times[:, None] - times).abs() + 9 * torch.eye(700)
    neighbors, levels = distances.argmin(1), temporal_finch(features, times)
    assert levels[0].equal(levels[0][neighbors])
    assert len(levels[0].unique()) == (neighbors[neighbors] == torch.arange(700)).sum() // 2


def windows_of(kinds, lost=()):
    random = np.random.default_rng(0)
    kept = np.delete(np.arange(len(kinds)), list(lost))
    rows = (np.eye(8)[np.array(kinds)[kept]] + random.normal(0, 0.05, (len(kept), 8))).astype('f4')
    paths = np.array(['a.mp4'] * len(kept))
    return Embeddings(paths, rows, rows, rows, starts=kept * 1.0, ends=kept + 2.0)


def test_overlapping_windows_meet_half_way_and_a_lost_stretch_stays_open():
    found = timeline(windows_of([0] * 30 + [1] * 4 + [0] * 9, lost=range(10, 15)), k=2).activities
    expected = [(0, 11, 0), (15, 30.5, 0), (30.5, 34.5, 1), (34.5, 44, 0)]
    assert [activity[1:] for activity in found] == expected


def test_without_k_unlike_activities_stay_apart_and_one_window_is_one():
    kinds = [0] * 40 + [1] * 25 + [2] * 60 + [0] * 30
    assert timeline(windows_of(kinds)).clusters.tolist() == kinds
    assert len(timeline(windows_of([0])).activities) == 1
    with pytest.raises(InputError, match='cannot make 9 clusters'):
        timeline(windows_of([0, 1]), k=9)


@pytest.mark.parametrize(('name', 'published'), [('weizmann', 77.3), ('ut', 74.6)])
def test_real_sequences_give_the_papers_figures_and_the_default_more(real_data, name, published):
    scores = {True: [], False: []}
    for file in (real_data / 'sequences').glob(f'{name}_*.npz'):
        truth = np.load(file)['labels']
        for as_paper, found in scores.items():
            clusters = timeline(file, k=len(set(truth)), as_paper=as_paper).clusters
            counts = contingency_matrix(truth, clusters)
            found.append(counts[linear_sum_assignment(counts, maximize=True)].sum() / len(truth))
    assert 100 * np.mean(scores[True]) == pytest.approx(published, abs=0.05)
    assert 100 * np.mean(scores[False]) >= published


def test_a_long_recording_keeps_its_exact_borders_and_a_still_one_splits():
    kinds = [0] * 701 + [1] * 333 + [2] * 1200
    assert timeline(windows_of(kinds), k=3).clusters.tolist() == kinds
    assert len(set(split_recording(np.ones((9, 4)), 3))) == 3


def test_a_users_subtitles_are_never_replaced(tmp_path):
    (tmp_path / 'a.vtt').write_text('WEBVTT mine')
    with pytest.raises(InputError, match=r'a\.vtt: in the way'):
        timeline(windows_of([0, 0, 1, 1]), k=2, output=tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ['WEBVTT mine']
