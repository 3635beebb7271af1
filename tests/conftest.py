import os
from pathlib import Path

import pytest
import torch


def pytest_runtest_setup(item):
    if item.get_closest_marker('gpu') and not torch.cuda.is_available():
        pytest.skip('needs a CUDA device')


@pytest.fixture(scope='session')
def real_data():
    """The folder of real videos, lists and reference partitions."""
    if not os.environ.get('MMVI2CLR_TEST_DATA'):
        pytest.skip('MMVI2CLR_TEST_DATA does not name the folder of real test data')
    return Path(os.environ['MMVI2CLR_TEST_DATA']).resolve()
