"""The plugin under MMEngine's and MMAction2's own tools, without our command."""

import copy
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine import Config
from mmengine.optim import build_optim_wrapper
from mmengine.registry import MODELS, DefaultScope
from mmengine.runner import Runner, load_checkpoint
from PIL import Image

from mmvi2clr.apis import embed
from mmvi2clr.cli import main
from mmvi2clr.config.files import is_pretraining
from mmvi2clr.datasets import read_frames
from mmvi2clr.report.run_report import next_commands
from mmvi2clr.report.work_dir import read_run
from mmvi2clr.utils.errors import InputError
from tests.downstream.classifiers import assert_same_encoder
from tests.manual import run_small
from tests.report.pages import data_of
from tests.runs import MICRO, ROOT, complete_configs, free_port, load, small_guided, train

SHRUNK = {key: value for key, value in MICRO.items() if '.dataset.' not in key}
PRETRAINING = [
    name for name, path in complete_configs().items() if path.parent.name != 'downstream'
]
needs_decord = pytest.mark.skipif(not find_spec('decord'), reason='the stock pipeline needs decord')


def shipped_with(package, path):
    return Path(find_spec(package).origin).parent / '.mim' / path


def stock_train(config, folder, options, ranks=1):
    script, flags = [shipped_with('mmaction', 'tools/train.py'), config], ['--work-dir', folder]
    if ranks > 1:
        script[:0] = ['-m', 'torch.distributed.run', f'--nproc-per-node={ranks}']
        script[2:2] = ['--master-addr=127.0.0.1', f'--master-port={free_port()}']
        flags += ['--launcher', 'pytorch', '--amp']
    flags += ['--cfg-options', *(f'{key}={value}' for key, value in options.items())]
    done = subprocess.run([sys.executable, *script, *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def documented_config(videos, folder, base='vi2clr_tiny'):
    """The manual's example, for these videos."""
    text = (ROOT / 'docs/extending.md').read_text().split('```python\n')
    text = next(code for block in text if "'PipelineClips'" in (code := block.split('```')[0]))
    names = sorted(path.relative_to(videos) for path in videos.glob('*/*.mp4'))
    (folder / 'train.txt').write_text(''.join(f'{name} 0\n' for name in names))
    text = text.replace('configs/vi2clr_tiny.py', str(complete_configs()[base]))
    text = text.replace("'train.txt'", repr(str(folder / 'train.txt')))
    (folder / 'stock.py').write_text(text.replace("'videos'", repr(str(videos))))
    cfg = Config.fromfile(folder / 'stock.py')
    cfg.work_dir = str(folder / 'run')
    return cfg


def assert_each_video_once(videos, work_dir):
    for file in (work_dir / 'clusters' / f'epoch_{epoch}.npz' for epoch in (1, 2, 3)):
        assert sorted(np.load(file)['paths']) == sorted(map(str, videos.glob('*/*.mp4')))
    first, last = (load(work_dir / f'epoch_{epoch}.pth')['state_dict'] for epoch in (1, 3))
    assert not first['backbone.conv1.conv.weight'].equal(last['backbone.conv1.conv.weight'])


def test_mmaction2s_script_trains_our_config(videos, tmp_path):
    options = {**MICRO, 'train_dataloader.dataset.ann_file': videos}
    del options['randomness.seed']
    stock_train(ROOT / 'configs/vi2clr_tiny.py', tmp_path, options)
    assert_each_video_once(videos, tmp_path)


@needs_decord
def test_mmaction2s_script_trains_on_two_ranks_from_a_stock_pipeline(videos, tmp_path):
    documented_config(videos, tmp_path)
    options = {**SHRUNK, 'train_dataloader.batch_size': 3, 'sync_bn': 'torch'}
    stock_train(tmp_path / 'stock.py', tmp_path / 'run', options, ranks=2)
    assert_each_video_once(videos, tmp_path / 'run')
    assert load(tmp_path / 'run/epoch_3.pth')['meta']['iter'] == 3 * 2  # 7 each, with the padding
    assert len(embed(tmp_path / 'run', videos, num_workers=0).paths) == 13
    assert main(['report', str(tmp_path / 'run')]) == 0
    shown = data_of(tmp_path / 'run/report.html')['gallery']['videos']
    assert sum('picture' in video for video in shown) == 13


def test_raw_frames_feed_a_guided_run_and_a_lost_one_costs_itself(videos, teacher, tmp_path):
    folders = []
    for video in sorted(videos.glob('*/*.mp4')):
        folders.append(tmp_path / video.stem)
        folders[-1].mkdir()
        for number, frame in enumerate(read_frames(video, range(32)), 1):
            Image.fromarray(frame).save(folders[-1] / f'img_{number:05}.jpg')
    cfg = documented_config(videos, tmp_path, 'vi2clr_tiny_guided')
    (tmp_path / 'train.txt').write_text(''.join(f'{folder} 32 0\n' for folder in folders))
    shutil.rmtree(folders.pop(4))
    stock = cfg.train_dataloader.dataset.dataset
    stock.update(type='RawframeDataset', data_prefix=dict(img=''))
    stock.pipeline = [stock.pipeline[1], dict(type='RawFrameDecode'), *stock.pipeline[3:]]
    cfg.merge_from_dict({k: v for k, v in small_guided(teacher).items() if '.dataset.' not in k})
    del cfg.train_dataloader.collate_fn
    cfg.experiment_name = 'raw_frames'
    Runner.from_cfg(cfg).train()
    assert np.load(tmp_path / 'run/clusters/epoch_3.npz')['paths'].tolist() == [*map(str, folders)]


@needs_decord
def test_a_pipeline_that_would_mislead_is_refused(videos, tmp_path):
    cfg = documented_config(videos, tmp_path)
    cfg.merge_from_dict({**SHRUNK, 'train_dataloader.dataset.clip.size': 32})
    with pytest.raises(InputError, match=r'gives torch.uint8 of \(1, 3, 8, 48, 48\)'):
        train(cfg)
    cfg.train_dataloader.dataset = cfg.train_dataloader.dataset.dataset
    with pytest.raises(InputError, match="VideoDataset.*Wrap it.*'PipelineClips'"):
        train(cfg)


@pytest.mark.filterwarnings('ignore:This DataLoader will create')
def test_every_pretraining_config_builds_as_it_stands(videos):
    for name in PRETRAINING:
        cfg = Config.fromfile(complete_configs()[name])
        assert is_pretraining(cfg)
        cfg.train_dataloader.dataset.update(ann_file=str(videos), cache_gb=0)
        assert len(Runner.build_dataloader(cfg.train_dataloader).dataset) == 13
        assert build_optim_wrapper(torch.nn.Linear(2, 2), cfg.optim_wrapper).param_groups


@pytest.mark.parametrize(
    'stream, package, base',
    [
        ('video', 'mmaction', '_base_/models/slowonly_r50.py'),
        ('image', 'mmpretrain', '_base_/models/resnet50.py'),
    ],
)
def test_what_export_prints_can_be_pasted_into_a_stock_config(
    stream, package, base, finished_run, tmp_path, capsys
):
    assert main(['export', finished_run.work_dir, f'--{stream}', str(tmp_path / 'a.pth')]) == 0
    base = str(shipped_with(package, f'configs/{base}'))
    (tmp_path / 'mine.py').write_text(f'_base_ = {base!r}\n{capsys.readouterr().out}')
    cfg = Config.fromfile(tmp_path / 'mine.py')
    assert cfg.custom_imports == {'imports': ['mmvi2clr']}
    with DefaultScope.overwrite_default_scope(package):
        model = MODELS.build(cfg.model)
    load_checkpoint(model, cfg.load_from)
    ours = getattr(finished_run.model, 'backbone' if stream == 'video' else 'image_backbone')
    inputs = torch.randn(2, 3, *[4] * (stream == 'video'), 24, 24)
    assert_same_encoder(copy.deepcopy(ours), model.backbone, inputs)
    head = model.cls_head if stream == 'video' else model.head
    assert head.in_channels == finished_run.model.widths[stream]


def test_the_commands_that_a_report_prints_run(finished_run, videos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cluster, fine_tune = next_commands(read_run(Path(finished_run.work_dir)))
    run_small(shlex.split(cluster), None)
    words = shlex.split(fine_tune.replace('LABELLED', str(videos)))
    run_small([*words, 'train_dataloader.num_workers=0'], None)
    assert Path('sorted/gallery.html').exists() and list(Path('work_dirs').glob('*/epoch_1.pth'))
