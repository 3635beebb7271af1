import logging
import os
from pathlib import Path

import pytest
import torch

from tests.browser import browser, opened  # noqa: F401


def pytest_runtest_setup(item):
    if item.get_closest_marker('gpu') and not torch.cuda.is_available():
        pytest.skip('needs a CUDA device')
    if item.get_closest_marker('hub') and not os.environ.get('MMVI2CLR_TEST_HUB'):
        pytest.skip('downloads public weights; set MMVI2CLR_TEST_HUB=1')


@pytest.fixture(scope='session', autouse=True)
def _own_cache(tmp_path_factory):
    os.environ['MMVI2CLR_CACHE'] = str(tmp_path_factory.mktemp('cache'))


@pytest.fixture(autouse=True)
def _logger_as_imported():
    """A command that an earlier test ran has set its level, and a handler on a closed stream."""
    logger = logging.getLogger('mmvi2clr')
    logger.handlers = []
    logger.setLevel(logging.NOTSET)


@pytest.fixture(scope='session')
def teacher(tmp_path_factory):
    """A folder like that of facebook/dinov2-small, with a very small random network."""
    from transformers import Dinov2Config, Dinov2Model

    folder = tmp_path_factory.mktemp('teacher')
    sizes = dict(hidden_size=12, num_hidden_layers=1, num_attention_heads=2, image_size=28)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        Dinov2Model(Dinov2Config(**sizes)).save_pretrained(folder)
    norm = '{"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.2, 0.4]}'
    (folder / 'preprocessor_config.json').write_text(norm)
    return folder


@pytest.fixture(scope='session')
def real_data():
    """The folder of real videos, lists and reference partitions."""
    if not os.environ.get('MMVI2CLR_TEST_DATA'):
        pytest.skip('MMVI2CLR_TEST_DATA does not name the folder of real test data')
    return Path(os.environ['MMVI2CLR_TEST_DATA']).resolve()


@pytest.fixture(scope='session')
def videos(tmp_path_factory):
    """A folder of 13 generated videos in four class folders: no count of ranks divides it."""
    from tests.drawn import write_collection

    folder = write_collection(tmp_path_factory.mktemp('videos'), per_class=4, seed=0)
    for name in ('sway/sway_003.mp4', 'spin/spin_003.mp4', 'pulse/pulse_003.mp4'):
        (folder / name).unlink()
    return folder


@pytest.fixture(scope='session')
def finished_run(videos, tmp_path_factory):
    """The runner of a three-epoch pretraining on `videos`."""
    from tests.runs import micro_config, train

    return train(micro_config(videos, tmp_path_factory.mktemp('run'), val_videos=videos))
