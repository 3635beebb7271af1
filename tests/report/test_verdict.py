import json

import pytest

from mmvi2clr.report.history import History, read_history
from mmvi2clr.report.verdict import judge
from tests.report.pages import copy_of, report
from tests.runs import micro_config, train

HEALTHY = {'videos': 500, 'count': 120, 'max_size': 12, 'spread': 0.9}


def history(hits=(), queries=997, loss=lambda epoch: 10 - epoch / 20, **last_clustering):
    """60 epochs, 20 of them warm-up, with `hits` correct queries every 20 from the start."""
    epochs = range(1, 61)
    series = {f'clusters/{name}': dict.fromkeys(epochs, value) for name, value in HEALTHY.items()}
    for name, value in last_clustering.items():
        series[f'clusters/{name}'][60] = value
    series['clusters/in_use'] = {epoch: epoch > 20 for epoch in epochs}
    series['loss'] = {epoch: loss(epoch) for epoch in epochs}
    if hits:
        series['retrieval/queries'] = {0: queries}
        series['retrieval/video_R@1'] = {20 * i: 100 * n / queries for i, n in enumerate(hits)}
    return History(series)


VERDICTS = [
    (history(), 60, 'Cannot tell without labels'),
    (history(loss=lambda e: 10 - e / 20 + 5 * (e > 20)), 60, 'Cannot tell without labels'),
    (history(loss=lambda epoch: 10 - 3 * (epoch > 20)), 60, 'Stalled'),
    (history([100, 200, 300, 350]), 60, 'Learning'),
    (history([100, 110, 90, 105]), 60, 'Stalled'),
    (history([100, 110, 90, 105]), 800, 'Too early to tell'),
    (history([100]), 60, 'Too early to tell'),
    (history([100, 400, 300, 250]), 60, 'Stalled'),
    (history([39, 45, 50, 54], queries=211), 60, 'Cannot tell: the gain may be noise'),
    (history([3, 3, 4, 6], queries=13), 60, 'Cannot tell without more labels'),
    (history([995, 996, 995, 996]), 60, 'Cannot tell: the validation videos are too easy'),
    (history([100, 200, 300, 350], spread=0.02), 60, 'Collapsed'),
    (history(max_size=300), 60, 'Collapsed'),
    (history(max_size=300, count=3), 60, 'Cannot tell without labels'),
    (history(max_size=500, count=1), 60, 'Collapsed'),
    (history(loss=lambda epoch: float('nan')), 60, 'Collapsed'),
]


@pytest.mark.parametrize('run,max_epochs,headline', VERDICTS)
def test_the_verdict_claims_what_the_evidence_shows(run, max_epochs, headline):
    assert judge(run, max_epochs).headline == headline


def test_a_dip_while_the_background_fades_in_is_no_stall():
    run = history([100, 400, 300, 290])
    run.series['motion/background'] = {epoch: float(epoch > 30) for epoch in range(1, 61)}
    assert judge(run, 60).headline == 'Learning'
    run.series['retrieval/video_R@1'][60] = 100 * 200 / 997
    assert judge(run, 60).headline == 'Stalled'


def test_a_gain_inside_the_interval_of_the_sources_is_not_called_learning():
    run = history([100, 200, 300, 350])
    run.series['retrieval/video_R@1_margin'] = {0: 15, 60: 22}
    assert judge(run, 60).state == 'unknown'


def test_plain_clips_are_compared_with_the_untrained_network_on_plain_clips():
    run = history([680, 700, 650, 640])
    run.series['motion/background'] = {epoch: float(epoch > 50) for epoch in range(1, 61)}
    assert judge(run, 60).headline == 'Stalled'
    run.series['untrained/video_R@1'] = {0: 52.0}
    verdict = judge(run, 60)
    assert verdict.headline == 'Learning' and 'from 52.0% before' in verdict.reasons[0]


def test_a_gain_from_the_warm_up_alone_is_not_credited_to_the_clusters():
    reasons = ' '.join(judge(history([100, 340, 345, 350]), 60).reasons)
    assert 'after epoch 20, before the clusters were used' in reasons
    assert 'On 997 validation videos' in reasons


def test_a_run_made_to_collapse_is_called_collapsed(videos, finished_run, tmp_path):
    # This weight decay leaves nothing of the weights, and the biases go on learning.
    decay = {'optim_wrapper.optimizer.weight_decay': 0.9 / 0.01, 'optim_wrapper.optimizer.lr': 0.01}
    options = {
        **decay,
        'train_cfg.max_epochs': 8,
        'optim_wrapper.paramwise_cfg': {'bias_decay_mult': 0},
    }
    train(micro_config(videos, tmp_path / 'run', options))
    assert 'class="card collapsed"' in report(tmp_path / 'run').read_text()
    healthy = report(copy_of(finished_run, tmp_path)).read_text()
    assert 'class="card collapsed"' not in healthy and 'No sign of collapse' in healthy


def test_a_later_launch_replaces_only_the_epochs_from_its_first(tmp_path):
    def launch(stamp, epochs, loss):
        file = tmp_path / stamp / 'vis_data/scalars.json'
        file.parent.mkdir(parents=True)
        records = [{'loss': loss + d, 'epoch': e, 'step': 9 * e} for e in epochs for d in (-1, 1)]
        records += [{'retrieval/video_R@1': loss, 'step': epoch} for epoch in epochs]
        file.write_text(''.join(f'{json.dumps(record)}\n' for record in records))

    launch('20200101_000000', range(1, 9), 7)
    launch('20200102_000000', range(1, 6), 5)
    launch('20200103_000000', [3, 4], 3)
    launch('20200104_000000', [], 0)
    read = read_history(tmp_path)
    assert read['loss'] == read['retrieval/video_R@1'] == {1: 5, 2: 5, 3: 3, 4: 3}
    assert read.started == '20200102_000000'
