import json
import os

import numpy as np
import pytest
import torch

from mmvi2clr.apis import embed
from mmvi2clr.benchmark.differences import averaged, paired
from mmvi2clr.benchmark.jobs import Job
from mmvi2clr.benchmark.scores import DataSet
from mmvi2clr.benchmark.summary import table
from mmvi2clr.cli import main
from mmvi2clr.evaluation.scores import Labelled, all_hits
from tests.runs import MICRO, StopAfter, load


def benchmark(videos, folder, *extra, epochs=2):
    options = [f'{key}={value}' for key, value in {**MICRO, 'train_cfg.max_epochs': epochs}.items()]
    arguments = ['--videos', str(videos), '-o', str(folder), '--seeds', '4', '--groups', r'\d+']
    return main(['benchmark', 'vi2clr_tiny', *arguments, *extra, '--cfg-options', *options])


@pytest.fixture
def in_process(monkeypatch):
    """Spares each run the ten seconds that a new process spends importing."""
    monkeypatch.setattr(Job, 'execute', Job._train_and_score)
    monkeypatch.setattr('mmvi2clr.benchmark.jobs._send_output_to', lambda path: None)


def test_a_stopped_benchmark_continues_and_scores_the_final_weights(
    videos, tmp_path, monkeypatch, capsys, in_process
):
    from mmvi2clr.benchmark.jobs import train

    with monkeypatch.context() as patch:
        patch.setattr('mmvi2clr.benchmark.jobs.train', lambda c, h: train(c, [*h, StopAfter(1)]))
        assert benchmark(videos, tmp_path) == 1
    assert '1 of 2 runs failed' in capsys.readouterr().err
    run = tmp_path / 'vi2clr_tiny/seed_4'
    written = os.stat(run / 'epoch_1.pth').st_mtime_ns

    assert benchmark(videos, tmp_path) == 0
    assert '1 of 2 runs to do' in capsys.readouterr().err
    assert os.stat(run / 'epoch_1.pth').st_mtime_ns == written
    result = json.loads((run / 'result.json').read_text())
    assert (
        result['seconds']
        > load(run / 'epoch_1.pth')['message_hub']['runtime_info']['training_seconds']
    )
    embeddings = embed(run / 'epoch_2.pth', videos, num_workers=0)
    labels, groups = (
        torch.from_numpy(
            np.unique([path[part] for path in embeddings.paths], return_inverse=True)[1]
        )
        for part in (slice(-8), slice(-7, None))
    )
    hits = all_hits(torch.from_numpy(embeddings.video), Labelled(labels, groups, labels >= 0))
    expected = {'cross-group R@1': 100 * hits['R@1'].mean(), 'linear': 100 * hits['linear'].mean()}
    assert result['scores']['video'] == expected
    assert (
        f'| vi2clr_tiny | 1 | {expected["cross-group R@1"]:.1f} |'
        in (tmp_path / 'table.md').read_text()
    )
    assert (tmp_path / 'plot.png').read_bytes().startswith(b'\x89PNG')

    assert benchmark(videos, tmp_path, epochs=3) == 1
    assert 'holds a run with another config' in capsys.readouterr().err


def test_a_run_executes_in_its_own_process(videos, tmp_path):
    collection = DataSet(str(videos), str(videos), None, r'\d+')
    run = Job('random', 'vi2clr_tiny', MICRO, 0, collection, tmp_path, trained=False)
    run.execute(threads=1)
    scores = run.result()['scores']['video']
    assert 0 < scores['R@1'] == scores['cross-group R@1'] < 100  # no query finds its own source


@pytest.mark.parametrize('groups,message', [('mp4', 'in one group'), ('(', 'unterminated')])
def test_bad_groups_are_refused_before_any_training(videos, tmp_path, capsys, groups, message):
    assert benchmark(videos, tmp_path, '--groups', groups) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_table_gives_mean_and_spread():
    seeds = {
        n: {
            'seconds': 30 * n,
            'link_purity': None,
            'scores': {'video': {'x': n}, 'image': {'x': 5}},
        }
        for n in (1, 2, 3)
    }
    assert table({'a': seeds}).splitlines()[2] == '| a | 3 | 2.0 ± 1.0 | 5.0 ± 0.0 | – | 1.0 |'


def test_an_interval_resamples_whole_sources():
    ahead, behind = '1' * 100 + '0' * 300, '0' * 400
    by_video = paired([(ahead, behind)], np.arange(400), seed=0)
    by_source = paired([(ahead, behind)], np.arange(400) // 25, seed=0)
    assert by_video.estimate == by_source.estimate == 25
    for difference, draws in ((by_video, 400), (by_source, 16)):
        assert difference.resampled.std() == pytest.approx(100 * (3 / 16 / draws) ** 0.5, rel=0.1)
    both = averaged([by_source, paired([(ahead, behind)], np.arange(400) // 25, seed=1)])
    assert both.resampled.std() == pytest.approx(by_source.resampled.std() / 2**0.5, rel=0.1)


def test_a_difference_is_paired_and_leaves_out_what_one_side_could_not_read():
    assert str(paired([('10-', '101'), ('011', '01-')], np.arange(3), 0)) == '+0.0 (+0.0 to +0.0)'


def test_several_data_sets_and_a_frozen_encoder(videos, teacher, tmp_path, monkeypatch, in_process):
    monkeypatch.setattr('huggingface_hub.snapshot_download', lambda *_, **__: str(teacher))
    other = tmp_path / 'other/list.csv'
    other.parent.mkdir()
    rows = (f'{path},{path.parent.name},{path.stem[-1]}\n' for path in sorted(videos.glob('*/*')))
    other.write_text('path,label,source\n' + ''.join(rows))
    options = [f'{key}={value}' for key, value in {**MICRO, 'train_cfg.max_epochs': 1}.items()]
    sets = ['--videos', str(videos), '--videos', str(other), '--seeds', '0', '-o', str(tmp_path)]
    assert main(['benchmark', 'vi2clr_tiny', 'hf-hub:a/b', *sets, '--cfg-options', *options]) == 0

    def result(*parts):
        return json.loads(tmp_path.joinpath(*parts, 'result.json').read_text())

    leads = []
    for name in (videos.name, 'other'):
        ours, frozen = result(name, 'vi2clr_tiny/seed_0'), result(name, 'frozen/a/b')
        assert list(ours['scores']) == ['video', 'image', 'joint'] and ours['link_purity'] >= 0
        assert list(frozen['scores']) == ['image']
        scores = ours['scores']['video'], frozen['scores']['image']
        leads.append(scores[0]['cross-group R@1'] - scores[1]['cross-group R@1'])
    text = (tmp_path / 'table.md').read_text()
    assert f'| hf-hub:a/b | other | {leads[1]:+.1f} (' in text
    assert f'| hf-hub:a/b | mean | {np.mean(leads):+.1f} (' in text
