"""The commands of the README and of the pretraining tutorial, with the networks shrunk.

`test_tutorial` and `test_recordings` run those of the other two tutorials.
"""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mmvi2clr.config.encoder_spec import EncoderSpec
from mmvi2clr.config.files import load_config
from mmvi2clr.models.completion import complete_pretraining
from tests.apis.test_cluster import table
from tests.drawn import write_collection
from tests.launches import run_script
from tests.manual import commands_of, run_small, shrunk
from tests.report.pages import data_of
from tests.runs import ROOT, load, log_of


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_pretraining_tutorial_ends_in_a_scored_classifier(videos, teacher):
    shutil.copytree(videos, 'videos/train')
    write_collection(Path('videos/val'), per_class=2, seed=1)
    for line in commands_of('docs/pretraining.md'):
        run_small(shlex.split(line), teacher)
    assert data_of(Path('run/report.html'))['gallery']['total'] == 13
    assert 'Loaded all' in log_of('classifier')
    assert len(table('classifier/test/by_class.csv')) == 4


def test_the_readmes_pretraining_commands_run(videos, teacher):
    shutil.copytree(videos, 'videos')
    write_collection(Path('labelled'), per_class=2, seed=1)
    prepare, on_gpus, *others = map(shlex.split, commands_of('README.md', 1))
    run_small(prepare, teacher)

    script, config, ranks, *flags = on_gpus
    assert ranks == '8'
    small = {**shrunk(config, teacher), 'train_cfg.max_epochs': 1}
    options = [f'{key}={value}' for key, value in small.items()]
    run_script(ROOT / script, ROOT / config, '2', *flags, '--cfg-options', *options)
    assert load('run/epoch_1.pth')['mmvi2clr']['bank']['usable'].sum() == 13

    for words in others:
        run_small(words, teacher)
    assert Path('run/report.html').exists() and 'Loaded all' in log_of('classifier')
    assert 'backbone.conv1.conv.conv_s.weight' in load('video.pth')['state_dict']


def test_the_readmes_child_config_swaps_the_backbone():
    shutil.copytree(ROOT / 'configs', 'configs')
    (text,) = re.findall(r'```python\n(.*?)```', (ROOT / 'README.md').read_text(), re.DOTALL)
    Path('mine.py').write_text(text)
    cfg = load_config('mine.py')
    complete_pretraining(cfg)
    assert EncoderSpec.from_config(cfg, 'video').clip['clip_len'] == 32
    assert 'SwinTransformer3D' in str(cfg.model.backbone)


def test_the_readmes_make_commands_call_what_the_tests_run(tmp_path):
    """`test_demo` runs the demo itself, and this is `make test`."""
    for stand_in in (tmp_path / 'mmvi2clr', tmp_path / 'pytest'):
        stand_in.write_text(f'#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv))')
        stand_in.chmod(0o755)
    called = []
    for line in commands_of('README.md'):
        words = [*shlex.split(line), '--silent', '--assume-old=install', f'BIN={tmp_path}']
        program, *flags = json.loads(subprocess.check_output(words, cwd=ROOT))
        called.append([Path(program).name, *flags])
    assert called[:2] == [['mmvi2clr', 'demo'], ['mmvi2clr', 'demo', '--videos', 'folder']]
    assert [each[0] for each in called[2:]] == ['pytest']
