"""`apis.train` and `apis.test`, and what their commands print."""

from mmvi2clr import apis
from mmvi2clr.cli import main
from mmvi2clr.datasets import Videos
from tests.runs import MICRO, load, log_of

ONE_EPOCH = {'train_cfg.max_epochs': 1}


def test_python_values_pretrain_fine_tune_and_test(videos, tmp_path, monkeypatch):
    monkeypatch.chdir(videos)
    paths = sorted(path.relative_to(videos) for path in videos.glob('s*/*.mp4'))
    options = {**MICRO, **ONE_EPOCH, 'experiment_name': 'twin'}
    run = apis.train(
        'vi2clr_tiny', Videos(paths, window=1), work_dir=tmp_path / 'run', cfg_options=options
    )
    names = load(run / 'epoch_1.pth')['mmvi2clr']['videos'].split('\0')
    assert len(names) == 2 * len(paths) and all('#t=' in name for name in names)

    labels = {path: path.parent.name for path in paths}
    options = {**ONE_EPOCH, 'load_from': run, 'experiment_name': 'twin_tuned'}
    tuned = apis.train(
        'finetune_tiny', labels, val_videos=labels, work_dir=tmp_path / 'tuned', cfg_options=options
    )
    best = load(tuned / 'best.pth')['mmvi2clr']
    assert best['config']['classes'] == ['spin', 'sway']

    monkeypatch.chdir(tmp_path)
    options = {'experiment_name': 'tested'}
    scores = apis.test(tuned / 'finetune_tiny.py', tuned, keep_seen=True, cfg_options=options)
    assert scores['acc/top1'] == best['best']['score']


def test_the_console_leaves_the_details_to_the_log_file(videos, tmp_path, capsys):
    options = [f'{key}={value}' for key, value in {**MICRO, **ONE_EPOCH}.items()]
    flags = ['--videos', str(videos / 'spin'), '--videos', str(videos / 'sway')]
    flags += ['--work-dir', str(tmp_path), '--cfg-options', *options, 'experiment_name=console']
    assert main(['train', 'vi2clr_tiny', *flags]) == 0
    console = capsys.readouterr().out
    for detail in ('System environment', 'train_dataloader', 'Hooks will be', 'FileClient'):
        assert detail in log_of(tmp_path) and detail not in console
    for news in ('clusters of 6 videos', 'loss: ', 'epoch_1.pth', '.log'):
        assert news in console
