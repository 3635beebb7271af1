"""Nothing that a user made is overwritten, and no finished epoch is lost."""

import os
import re
import shutil
import signal
import time
import zipfile
from pathlib import Path

import pytest
from mmengine.hooks import Hook

from mmvi2clr.apis import embed, export
from mmvi2clr.cli import main
from mmvi2clr.config.files import SHIPPED, load_config
from mmvi2clr.engine.ranks import start_ranks
from mmvi2clr.engine.run.video_config import use_videos
from mmvi2clr.utils import work_dir as run_folder
from mmvi2clr.utils.errors import InputError
from tests.runs import MICRO, assert_same_training, load, log_of, micro_config, on_ranks, train

RESUME = {'resume': 'auto'}


@pytest.fixture
def used(finished_run, tmp_path):
    """A copy of a finished run, whose pointer still leads to the original."""
    return Path(shutil.copytree(finished_run.work_dir, tmp_path / 'run'))


def contents(folder):
    files = (path for path in folder.rglob('*') if path.is_file() and path.name != '.lock')
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def flip_a_tensors_byte(path):
    with zipfile.ZipFile(path) as archive:
        entry = max(
            (e for e in archive.infolist() if '/data/' in e.filename), key=lambda e: e.file_size
        )
    content = bytearray(path.read_bytes())
    content[entry.header_offset + entry.file_size] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize('start', [None, 'epoch_2.pth', '.'])
def test_a_second_run_moves_the_first_aside_whole(videos, used, start):
    (used / 'notes.txt').write_text('mine')
    before = contents(used)
    options = {'train_cfg.max_epochs': 1, 'load_from': start and str(used / start)}
    train(micro_config(videos, used, options))
    moved = contents(used / 'earlier_1')
    assert moved.pop('last_checkpoint') == str(used / 'earlier_1/epoch_3.pth').encode()
    assert moved == {k: v for k, v in before.items() if k not in ('notes.txt', 'last_checkpoint')}
    assert [path.name for path in used.glob('*.pth')] == ['epoch_1.pth']
    assert (used / 'notes.txt').exists() and f'moved to {used}/earlier_1' in log_of(used)
    assert not start or f'earlier_1/{"epoch_3.pth" if start == "." else start}' in log_of(used)


@pytest.mark.parametrize(
    'options,message',
    [
        ({'train_dataloader.dataset.ann_file': 'vidoes'}, 'vidoes'),
        ({'train_dataloader.batch_size': 14}, 'too few'),
        ({'model.video_weights': 'absent.pth', 'optim_wrapper.optimizer.lr': 1e-4}, 'absent.pth'),
        ({**RESUME, 'model.head.hidden_channels': 5}, 'in this config'),
    ],
)
def test_a_refused_launch_leaves_the_earlier_run_as_it_was(videos, used, options, message):
    before = contents(used)
    cfg = micro_config(videos, used)
    cfg.merge_from_dict(options)
    with pytest.raises(InputError, match=message):
        train(cfg)
    assert contents(used) == before
    assert not [*used.glob('earlier_*'), *used.glob('failed_*')]


class Crash(Hook):
    def after_train_iter(self, runner, **_):
        raise MemoryError


def test_a_launch_that_saves_nothing_gives_way_to_the_earlier_run(videos, used):
    before = contents(used)
    (used / '.partial-0.pth').write_text('of a killed run')
    with pytest.raises(MemoryError):
        train(micro_config(videos, used), [Crash()])
    assert 'the earlier run is back' in log_of(used / 'failed_1')
    shutil.rmtree(used / 'failed_1')
    assert contents(used) == before


def test_checkpoints_in_an_out_dir_are_resumed_and_kept_too(videos, tmp_path):
    options = {'default_hooks.checkpoint.out_dir': str(tmp_path / 'out'), 'train_cfg.max_epochs': 1}
    for changes in ({}, {**RESUME, 'train_cfg.max_epochs': 2}, {}):
        train(micro_config(videos, tmp_path / 'run', options | changes))
    kept = sorted(str(path.relative_to(tmp_path / 'out/run')) for path in tmp_path.rglob('*.pth'))
    assert kept == ['earlier_1/epoch_1.pth', 'earlier_1/epoch_2.pth', 'epoch_1.pth']


def test_a_fine_tune_keeps_the_run_that_it_loads_from(videos, used):
    before = (used / 'epoch_1.pth').read_bytes()
    options = [f'load_from={used}', 'train_cfg.max_epochs=1', 'experiment_name=tuned']
    flags = ['--videos', str(videos), '--work-dir', str(used), '--cfg-options', *options]
    assert main(['train', 'finetune_tiny', *flags]) == 0
    assert (used / 'earlier_1/epoch_1.pth').read_bytes() == before
    assert f'from {used}/earlier_1/epoch_3.pth' in log_of(used)


@pytest.mark.parametrize('fault', ['no pointer', 'stale pointer', 'damaged'])
def test_a_resume_takes_the_newest_whole_checkpoint_here(videos, finished_run, used, fault):
    if fault == 'damaged':
        flip_a_tensors_byte(used / 'epoch_3.pth')
    else:
        (used / 'epoch_3.pth').unlink()
    if fault == 'no pointer':
        (used / 'last_checkpoint').unlink()
    train(micro_config(videos, used, RESUME))
    assert 'resumed epoch: 2' in log_of(used)
    assert ('epoch_3.pth: damaged' in log_of(used)) == (fault == 'damaged')
    assert (used / 'last_checkpoint').read_text() == str(used / 'epoch_3.pth')
    assert_same_training(used / 'epoch_3.pth', f'{finished_run.work_dir}/epoch_3.pth')


def test_going_back_to_an_earlier_epoch_keeps_the_later_ones(videos, used):
    before = (used / 'epoch_3.pth').read_bytes()
    train(micro_config(videos, used, {'resume': True, 'load_from': str(used / 'epoch_2.pth')}))
    assert (used / 'earlier_1/epoch_3.pth').read_bytes() == before


def test_a_resume_that_finds_only_a_run_moved_aside_says_how_to_continue_it(videos, used):
    run_folder.set_aside(used, run_folder.files_of_run(used))
    train(micro_config(videos, used, {**RESUME, 'train_cfg.max_epochs': 1}))
    assert f'give --resume {used}/earlier_1' in log_of(used)


def test_a_run_with_only_damaged_checkpoints_does_not_start_over(videos, used):
    for path in used.glob('epoch_*.pth'):
        flip_a_tensors_byte(path)
    with pytest.raises(InputError, match='epoch_3.pth: damaged.*no whole checkpoint'):
        train(micro_config(videos, used, RESUME))
    with pytest.raises(InputError, match='epoch_2.pth: damaged'):
        embed(used / 'epoch_2.pth', videos)


def test_a_work_directory_stands_for_its_newest_checkpoint(videos, used, tmp_path):
    assert (embed(used, videos).video == embed(used / 'epoch_3.pth', videos).video).all()
    with pytest.raises(InputError, match='is an input of this command'):
        export(used, video=used / 'epoch_3.pth')
    with pytest.raises(InputError, match='holds no checkpoint'):
        embed(videos, videos)


def test_a_config_in_the_work_directory_stays(videos, tmp_path):
    text = f"_base_ = ['{SHIPPED}/vi2clr_tiny.py']  # mine\n"
    (tmp_path / 'mine.py').write_text(text)
    for _ in range(2):
        train(
            micro_config(videos, tmp_path, {'train_cfg.max_epochs': 1}, name=tmp_path / 'mine.py')
        )
    assert (tmp_path / 'mine.py').read_text() == text
    assert load_config(tmp_path / 'mine.resolved.py').train_cfg.max_epochs == 1


def test_no_command_writes_over_its_input(videos, used, tmp_path, capsys):
    folder = shutil.copytree(videos, tmp_path / 'videos')
    listed, video = tmp_path / 'clusters.csv', folder / 'spin/spin_000.mp4'
    listed.write_text(f'{video}\n')
    (tmp_path / 'link.npz').symlink_to(used / 'epoch_3.pth')
    before = contents(tmp_path)
    for *command, output in (
        ('embed', used, folder, used / 'epoch_3.pth'),
        ('embed', used / 'epoch_3.pth', folder, tmp_path / 'link.npz'),
        ('embed', used, listed, listed),
        ('embed', used, listed, video),
        ('report', used, used / 'epoch_1.pth'),
        ('report', used, used / 'clusters/epoch_2.npz'),
        ('report', used, '--videos', folder, video),
        ('cluster', used, listed, tmp_path),
    ):
        assert main([*map(str, command), '-o', str(output)]) == 1
        assert re.search('is an input of this command|in the way', capsys.readouterr().err)
    assert contents(tmp_path) == before


def test_a_cluster_that_fails_leaves_the_old_files(videos, used, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError('No space left on device')

    output = tmp_path / 'sorted'
    assert main(['cluster', str(used), str(videos / 'spin'), '-o', str(output)]) == 0
    before = contents(output)
    monkeypatch.setattr('mmvi2clr.report.gallery.write_page', full_disk)
    assert main(['cluster', str(used), str(videos), '-o', str(output)]) == 1
    assert contents(output) == before and len(list(output.glob('[!.]*'))) == 5


class Signal(Hook):
    """Strikes in the middle of the third epoch."""

    def __init__(self, number):
        self.number = number

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        if (runner.epoch, batch_idx) == (2, 1):
            os.kill(os.getpid(), self.number)
            time.sleep(30)


@pytest.mark.parametrize(
    'number,ending', [(signal.SIGTERM, SystemExit), (signal.SIGINT, KeyboardInterrupt)]
)
def test_a_signal_keeps_every_finished_epoch(videos, finished_run, tmp_path, number, ending):
    options = {'default_hooks.checkpoint.interval': 20, **RESUME}
    before = signal.getsignal(signal.SIGTERM)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with pytest.raises(ending):
        train(micro_config(videos, tmp_path, options), [Signal(number)])
    assert [path.name for path in tmp_path.glob('*.pth')] == ['epoch_2.pth']
    assert signal.getsignal(signal.SIGTERM) == before
    train(micro_config(videos, tmp_path, options))
    assert_same_training(tmp_path / 'epoch_3.pth', f'{finished_run.work_dir}/epoch_3.pth')


def preempted_rank(videos, folder, victim):
    options = {'launcher': 'pytorch', 'default_hooks.checkpoint.interval': 20}
    hooks = [Signal(signal.SIGTERM)] * (start_ranks('pytorch') == victim)
    try:
        train(micro_config(videos, folder, {**options, 'train_dataloader.batch_size': 2}), hooks)
    except SystemExit as ending:
        raise RuntimeError(f'exit {ending.code}') from None


@pytest.mark.parametrize('victim', [0, 1])
def test_a_signal_to_any_rank_ends_all_and_keeps_the_epoch(videos, tmp_path, victim):
    errors = on_ranks(
        2, tmp_path, preempted_rank, videos, tmp_path / 'run', victim, must_succeed=False
    )
    assert 'exit 143' in errors[victim]
    assert load(tmp_path / 'run/epoch_2.pth')['meta']['epoch'] == 2


def test_early_stopping_saves_the_last_epoch(videos, finished_run, tmp_path):
    cfg = load_config('finetune_tiny')
    stop = dict(type='EarlyStoppingHook', monitor='acc/top1', stopping_threshold=-1)
    cfg.merge_from_dict(
        {
            'work_dir': str(tmp_path),
            'load_from': finished_run.work_dir,
            'train_cfg.val_interval': 2,
            'default_hooks.checkpoint.interval': 50,
            'custom_hooks': [stop],
        }
    )
    use_videos(cfg, videos, videos)
    train(cfg)
    assert sorted(path.name for path in tmp_path.glob('*.pth')) == ['best.pth', 'epoch_2.pth']


def test_the_launcher_comes_from_the_environment(videos, tmp_path):
    options = [f'{key}={value}' for key, value in {**MICRO, 'train_cfg.max_epochs': 1}.items()]
    flags = [
        '--videos',
        str(videos),
        '--work-dir',
        str(tmp_path / 'run'),
        '--cfg-options',
        *options,
    ]
    assert on_ranks(2, tmp_path, main, ['train', 'vi2clr_tiny', *flags]) == [0, 0]
    saved = load(tmp_path / 'run/epoch_1.pth')
    assert saved['meta']['iter'] == 13 // 8
    # What CPU ranks recorded must also run on GPUs.
    for config in (saved['mmvi2clr']['config'], load_config(tmp_path / 'run/vi2clr_tiny.py')):
        assert config['model_wrapper_cfg'] == {'type': 'PortableDataParallel'}
