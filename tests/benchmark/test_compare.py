import json
import os

import numpy as np
import pytest

from mmvi2clr import apis
from mmvi2clr.benchmark import jobs
from mmvi2clr.benchmark.data_set import DataSet
from mmvi2clr.benchmark.differences import averaged, paired
from mmvi2clr.benchmark.summary import table
from mmvi2clr.cli import main
from mmvi2clr.evaluation import score
from mmvi2clr.lists.videos import Videos
from tests.runs import MICRO, StopAfter, load

ONE_EPOCH = {**MICRO, 'train_cfg.max_epochs': 1}


def benchmark(videos, folder, *extra, epochs=2):
    options = [f'{key}={value}' for key, value in {**MICRO, 'train_cfg.max_epochs': epochs}.items()]
    arguments = ['--videos', videos, '-o', folder, '--seeds', '4', *extra]
    return main(['benchmark', 'vi2clr_tiny', *map(str, arguments), '--cfg-options', *options])


def listed(file, paths):
    """With the class folder as the label, and the number in the name as the source."""
    file.parent.mkdir(exist_ok=True)
    rows = (f'{path},{path.parent.name},{path.stem[-1]}\n' for path in sorted(paths))
    file.write_text('path,label,source\n' + ''.join(rows))
    return file


@pytest.fixture
def lists(videos, tmp_path):
    return (
        listed(tmp_path / 'lists/train.csv', videos.glob('*/*[!0].mp4')),
        listed(tmp_path / 'lists/val.csv', videos.glob('*/*0.mp4')),
    )


@pytest.fixture
def in_process(monkeypatch):
    """Spares each run the ten seconds that a new process spends importing."""
    monkeypatch.setattr(jobs.Job, 'execute', jobs.Job._train_and_score)
    monkeypatch.setattr(jobs, '_send_output_to', lambda path: None)


def test_a_stopped_benchmark_continues_and_scores_unseen_videos_with_the_final_weights(
    lists, videos, tmp_path, monkeypatch, capsys, in_process
):
    train, val = lists
    run_training = jobs.run_training
    with monkeypatch.context() as patch:
        patch.setattr(jobs, 'run_training', lambda c, h: run_training(c, [*h, StopAfter(1)]))
        assert benchmark(train, tmp_path, '--val-videos', val) == 1
    assert '1 of 2 runs failed' in capsys.readouterr().err
    run = tmp_path / 'vi2clr_tiny/seed_4'
    written = os.stat(run / 'epoch_1.pth').st_mtime_ns

    assert benchmark(train, tmp_path, '--val-videos', val) == 0
    assert '1 of 2 runs to do' in capsys.readouterr().err
    assert os.stat(run / 'epoch_1.pth').st_mtime_ns == written
    result = json.loads((run / 'result.json').read_text())
    first_epoch = load(run / 'epoch_1.pth')['message_hub']['runtime_info']['training_seconds']
    assert result['seconds'] > first_epoch

    embeddings = apis.embed(run / 'epoch_2.pth', videos, num_workers=0)
    labels = np.unique([path[:-8] for path in embeddings.paths], return_inverse=True)[1]
    sources = np.array([int(path[-5]) for path in embeddings.paths])
    expected = score(embeddings.video, labels, sources, sources == 0, ks=[1])
    assert result['scores']['video'] == expected
    assert len(result['hits']['video']['R@1']) == 4
    clusters = load(run / 'epoch_2.pth')['mmvi2clr']['partitions'][0].numpy()
    labels, sources = labels[sources > 0], sources[sources > 0]
    links = (clusters[:, None] == clusters) & (sources[:, None] != sources)
    shares = [
        np.mean(labels[row] == own) for row, own in zip(links, labels, strict=True) if any(row)
    ]
    assert result['link_purity'] == pytest.approx(100 * np.mean(shares))
    text = (tmp_path / 'table.md').read_text()
    assert '## 4 unseen videos' in text and f'| vi2clr_tiny | 1 | {expected["R@1"]:.1f} |' in text
    assert (tmp_path / 'plot.png').read_bytes().startswith(b'\x89PNG')

    assert benchmark(train, tmp_path, '--val-videos', val, epochs=3) == 1
    assert 'holds a run with another config' in capsys.readouterr().err
    fewer = listed(train, videos.glob('*/*[12].mp4'))
    assert benchmark(fewer, tmp_path, '--val-videos', val) == 1
    assert 'or other videos' in capsys.readouterr().err


def test_without_validation_videos_whole_sources_are_held_out_of_pretraining(
    videos, tmp_path, in_process
):
    assert benchmark(videos, tmp_path, '--groups', r'\d+', '--no-random-weights', epochs=1) == 0
    assert not list(tmp_path.rglob('random_weights'))
    run = tmp_path / 'held_out/vi2clr_tiny/seed_4'
    trained_on = load(run / 'epoch_1.pth')['mmvi2clr']['videos'].split('\0')
    queries = Videos(tmp_path / 'held_out/val.csv').read().names()
    assert len(trained_on) + len(queries) == 13
    assert not {name[-5] for name in trained_on} & {name[-5] for name in queries}
    hits = json.loads((run / 'result.json').read_text())['hits']
    assert len(hits['joint']['linear']) == len(queries)


def test_a_folder_of_release_2_is_refused_and_left_as_it_is(lists, tmp_path, capsys):
    run = tmp_path / 'old/vi2clr_tiny/seed_4'
    run.mkdir(parents=True)
    config = {'model': {}, 'train_dataloader': {'dataset': {}}}
    settings = json.dumps({**config, 'format_version': 1})
    (run / 'settings.json').write_text(settings)
    assert benchmark(lists[0], tmp_path / 'old', '--val-videos', lists[1]) == 1
    assert 'Choose another output folder' in capsys.readouterr().err
    assert (run / 'settings.json').read_text() == settings


def test_a_validation_video_of_a_training_source_is_left_out(lists, videos, tmp_path):
    val = listed(tmp_path / 'val.csv', [*videos.glob('*/*0.mp4'), videos / 'spin/spin_001.mp4'])
    scored = DataSet(Videos(lists[0]), Videos(val)).scored
    assert scored.num_queries == 4 and len(scored.addresses) == 13


def test_a_run_executes_in_its_own_process(lists, tmp_path):
    data_set = DataSet(*map(Videos, lists))
    run = jobs.Job('random', 'vi2clr_tiny', MICRO, 0, data_set, tmp_path / 'a/b', trained=False)
    run.execute(threads=1)
    result = run.result()
    assert result['scores']['video']['R@1'] == 25 * result['hits']['video']['R@1'].count('1')


@pytest.mark.parametrize(
    'options,message',
    [
        (['--groups', 'mp4'], 'in one group'),
        (['--groups', '('], 'unterminated'),
        (['--val-videos', None], 'all 13 videos were trained on'),
    ],
)
def test_bad_lists_are_refused_before_any_training(videos, tmp_path, capsys, options, message):
    assert benchmark(videos, tmp_path, options[0], options[1] or videos) == 1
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


def test_an_interval_counts_whole_sources_and_no_seed_as_another_video():
    pair = ('1' * 100 + '0' * 300, '0' * 400)
    by_video = paired([pair] * 3, np.arange(400))
    by_source = paired([pair], np.arange(400) // 25)
    assert by_video.estimate == by_source.estimate == 25
    for difference, count in ((by_video, 400), (by_source, 16)):
        assert difference.standard_error == pytest.approx(100 * (3 / 16 / count) ** 0.5, rel=0.05)
    both = averaged([by_source, by_source])
    assert both.standard_error == pytest.approx(by_source.standard_error / 2**0.5)


def test_a_difference_is_paired_and_leaves_out_what_one_side_could_not_read():
    assert str(paired([('10-', '101'), ('011', '01-')], np.arange(3))) == '+0.0 (+0.0 to +0.0)'


def test_several_data_sets_and_a_frozen_encoder(
    lists, videos, teacher, tmp_path, monkeypatch, in_process
):
    monkeypatch.setattr('mmvi2clr.models.hub.snapshot_download', lambda *_, **__: str(teacher))
    compared = apis.benchmark(
        ['vi2clr_tiny', 'hf-hub:a/b'],
        *lists,
        more_data_sets=[(videos, None)],
        output=tmp_path / 'out',
        seeds=[0],
        random_weights=False,
        cfg_options=ONE_EPOCH,
    )
    leads = []
    for name in (videos.name, 'lists'):
        ours = compared.results[name]['vi2clr_tiny'][0]
        frozen = compared.results[name]['hf-hub:a/b'][None]
        assert list(ours['scores']) == ['video', 'image', 'joint']
        assert list(frozen['scores']) == ['image']
        leads.append(ours['scores']['video']['R@1'] - frozen['scores']['image']['R@1'])
    assert compared.table == (tmp_path / 'out/table.md').read_text()
    assert f'| hf-hub:a/b | lists | {leads[1]:+.1f} (' in compared.table
    assert f'| hf-hub:a/b | mean | {np.mean(leads):+.1f} (' in compared.table
