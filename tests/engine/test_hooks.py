"""The loop can be read from its config, and leaves MMEngine as it is."""

import re
from pathlib import Path

import mmengine.runner.runner
from mmengine.model import MMDistributedDataParallel, convert_sync_batchnorm
from mmengine.optim import AmpOptimWrapper
from mmengine.registry import MODEL_WRAPPERS, OPTIM_WRAPPERS
from mmengine.runner import EpochBasedTrainLoop, Runner, ValLoop, get_priority

from mmvi2clr.config.files import load_config
from mmvi2clr.engine.run.training import build_runner
from tests.runs import ROOT, load, micro_config


def order_of(runner):
    return [(type(hook).__name__, get_priority(hook.priority)) for hook in runner.hooks]


def test_the_manual_shows_the_configs_hooks_in_the_order_in_which_they_run(finished_run, tmp_path):
    page = (ROOT / 'docs/hooks.md').read_text()
    rows = re.findall(r'^\| `(\w+)` \| `(\w+Hook)` \| (\w+) \|', page, re.MULTILINE)
    assert order_of(finished_run) == [(name, get_priority(level)) for _, name, level in rows]
    named = {key: hook.type for key, hook in load_config('vi2clr_tiny').default_hooks.items()}
    assert named == {key: name for key, name, _ in rows}

    saved = load_config(Path(finished_run.work_dir, 'vi2clr_tiny.py'))  # its keys are sorted
    saved.update(work_dir=str(tmp_path), experiment_name='saved')
    assert order_of(build_runner(saved)) == order_of(finished_run)


def test_none_turns_a_hook_off(videos, tmp_path):
    options = {'default_hooks': dict(health=None, logger=None), 'experiment_name': 'fewer'}
    names = {name for name, _ in order_of(build_runner(micro_config(videos, tmp_path, options)))}
    assert 'ClusteringHook' in names and not names & {'HealthHook', 'LoggerHook'}


def test_the_runner_and_its_loops_are_mmengines_own(finished_run):
    parts = finished_run, finished_run.train_loop, finished_run.val_loop
    assert [type(part) for part in parts] == [Runner, EpochBasedTrainLoop, ValLoop]
    module = mmengine.runner.runner
    assert module.init_dist is mmengine.dist.init_dist
    assert module.convert_sync_batchnorm is convert_sync_batchnorm
    assert module.MMDistributedDataParallel is MMDistributedDataParallel
    assert MODEL_WRAPPERS.get('MMDistributedDataParallel') is MMDistributedDataParallel
    assert OPTIM_WRAPPERS.get('AmpOptimWrapper') is AmpOptimWrapper


def test_the_package_uses_no_mock():
    sources = (ROOT / 'mmvi2clr').rglob('*.py')
    assert not [path for path in sources if 'unittest' in path.read_text()]


def test_our_checkpoint_has_the_layout_of_mmengines(finished_run, tmp_path):
    finished_run.save_checkpoint(str(tmp_path), 'stock.pth')
    stock = load(tmp_path / 'stock.pth')
    ours = load(f'{finished_run.work_dir}/epoch_3.pth')
    assert ours.keys() == stock.keys()
    for part in ('meta', 'state_dict', 'message_hub', 'optimizer', 'mmvi2clr'):
        assert ours[part].keys() == stock[part].keys()
    assert ours['param_schedulers'] == stock['param_schedulers']
