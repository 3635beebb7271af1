import os
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.hooks import Hook

from mmvi2clr.clustering import finch
from mmvi2clr.engine.run.fit_to_machine import use_mixed_precision
from tests.engine import dtypes  # noqa: F401
from tests.launches import dist_train
from tests.runs import load, micro_config, train

pytestmark = pytest.mark.gpu

AS_ON_A_CLUSTER = {
    'sync_bn': 'torch',
    'custom_imports.imports': ['mmvi2clr.plugin', 'tests.engine.dtypes'],
    'custom_hooks': [dict(type='DtypeWitness')],
    'train_dataloader.num_workers': 2,
    'default_hooks.clustering': dict(source='bank', interval=1, warmup=0),
    'env_cfg.cudnn_benchmark': False,
}


@pytest.fixture(scope='module')
def videos(tmp_path_factory):
    """13 videos and an empty file, made without PyAV: real H.264 if at hand, else frames."""
    import cv2

    from tests.drawn import draw_video

    folder = tmp_path_factory.mktemp('videos')
    data = os.environ.get('MMVI2CLR_TEST_DATA')
    real = sorted(Path(data, 'ucf10').rglob('*.mp4')) if data else []
    for number in range(13):
        motion = ('sway', 'spin')[number % 2]
        (folder / motion).mkdir(exist_ok=True)
        if real:
            shutil.copy(real[number * len(real) // 13], folder / motion / f'{number}.mp4')
            continue
        (frames := folder / motion / str(number)).mkdir()
        for time, frame in enumerate(draw_video(motion, np.random.default_rng(number))):
            cv2.imwrite(str(frames / f'{time}.png'), frame)
    (folder / 'spin/empty.mp4').touch()
    return folder


def assert_trained_in_bf16(work_dir):
    checkpoints = [load(work_dir / f'epoch_{epoch}.pth') for epoch in (1, 2, 3)]
    assert distance(checkpoints[0], checkpoints[2]) > 0
    ours = checkpoints[1]['mmvi2clr']
    assert ours['bank']['usable'].sum() == 13
    on_cpu = finch(ours['bank'][ours['clustered_stream']][ours['bank']['usable']])
    assert np.array_equal(np.load(work_dir / 'clusters/epoch_3.npz')['partitions'], on_cpu)
    assert ours['dtypes'] == {'backbone': ['torch.bfloat16'], 'loss': ['torch.float32']}


def distance(first, second):
    names = [name for name in first['state_dict'] if name.endswith('weight')]
    return sum((first['state_dict'][n] - second['state_dict'][n]).square().sum() for n in names)


def test_training_reclustering_and_resume_under_nccl_and_amp(videos, tmp_path):
    config = tmp_path / 'micro.py'
    micro_config(videos, 'run', AS_ON_A_CLUSTER, val_videos=videos).dump(config)
    whole, resumed = tmp_path / 'whole/run', tmp_path / 'resumed/run'
    (output,) = dist_train([whole.parent], config, '--amp', environments=[{'NCCL_DEBUG': 'INFO'}])
    (again,) = dist_train([resumed.parent], config, '--amp', '--resume', whole / 'epoch_2.pth')

    assert 'resumed epoch: 2' in again and 'video_R@1' in again
    labels = [np.load(run / 'clusters/epoch_3.npz')['labels'] for run in (whole, resumed)]
    assert np.array_equal(*labels)
    # Some CUDA kernels add in a changing order, so the weights are close rather than equal.
    before, after = load(whole / 'epoch_2.pth'), load(whole / 'epoch_3.pth')
    assert distance(load(resumed / 'epoch_3.pth'), after) < 0.1 * distance(before, after)
    assert_trained_in_bf16(whole)
    assert 'NCCL INFO' in output


@pytest.mark.parametrize('backend', ['nccl', 'gloo'])
def test_two_ranks_train_together_on_one_gpu(videos, tmp_path, backend):
    options = {'env_cfg.dist_cfg.backend': backend, 'train_dataloader.batch_size': 3}
    config = tmp_path / 'micro.py'
    micro_config(videos, 'run', AS_ON_A_CLUSTER | options, val_videos=videos).dump(config)
    # NCCL lets ranks share a GPU only if it takes them for different machines.
    network = {'NCCL_SOCKET_IFNAME': 'lo', 'NCCL_IB_DISABLE': '1', 'GLOO_SOCKET_IFNAME': 'lo'}
    environments = [{'NCCL_HOSTID': name, **network} for name in 'ab']
    dist_train([tmp_path / 'a', tmp_path / 'b'], config, '--amp', environments=environments)
    assert_trained_in_bf16(tmp_path / 'a/run')


class Synchronisations(Hook):
    """Collects the places where the host waits for the GPU inside `train_step`."""

    def __init__(self):
        self.places, self.steps = set(), 0

    def watched(self, function, *args, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter('always')
            torch.cuda.set_sync_debug_mode('warn')
            try:
                result = function(*args, **options)
            finally:
                torch.cuda.set_sync_debug_mode('default')
        waits = (each for each in caught if 'called a synchronizing' in str(each.message))
        self.places.update(f'{each.filename}:{each.lineno}' for each in waits)
        return result

    def before_train(self, runner):
        step = runner.model.train_step

        def watched_step(*args, **options):
            self.steps += 1
            # The first step creates the optimiser's state.
            return self.watched(step, *args, **options) if runner.iter else step(*args, **options)

        runner.model.train_step = watched_step


@pytest.mark.parametrize(
    'options',
    [
        {},
        {
            'model.losses.center.max_centers': 2,
            'model.negatives.count': 4,
            'model.data_preprocessor.blur_prob': 0.5,
            'optim_wrapper.accumulative_counts': 2,
        },
    ],
)
def test_the_step_never_makes_the_host_wait(videos, tmp_path, options):
    cfg = micro_config(videos, tmp_path, options)
    use_mixed_precision(cfg)
    runner = train(cfg, [watch := Synchronisations()])
    assert watch.steps == 9 and not watch.places
    watch.watched(lambda: next(runner.model.parameters()).sum().item())
    assert watch.places, 'the watch sees nothing'
