import errno
import fcntl
import shutil

import pytest
from mmengine.hooks import Hook

from mmvi2clr.engine.run import claiming
from mmvi2clr.utils.errors import InputError
from tests.runs import micro_config, train


@pytest.fixture(params=[None, errno.ENOLCK, errno.ENOSYS])
def mount(request, monkeypatch):
    """With `flock`, and as the mounts that lack it answer."""

    def flock(*_):
        raise OSError(request.param, 'no locks here')

    monkeypatch.setattr(claiming, '_LEASE_SECONDS', 1.0)
    if request.param:
        monkeypatch.setattr(fcntl, 'flock', flock)


def test_a_live_run_holds_its_folder_and_a_dead_one_does_not(mount, tmp_path):
    live, killed = tmp_path / 'live', tmp_path / 'killed'
    with claiming.lock_folder(live):
        with pytest.raises(InputError, match='another run is using it'), claiming.lock_folder(live):
            pass
        shutil.copytree(live, killed)  # all that a kill leaves
    for folder in (live, killed):
        with claiming.lock_folder(folder):
            (folder / 'entered').touch()
    assert len(list(tmp_path.glob('*/entered'))) == 2


class SecondLaunch(Hook):
    def __init__(self, cfg):
        self.cfg = cfg

    def after_train(self, runner):
        with pytest.raises(InputError, match='another run is using it'):
            train(self.cfg)


@pytest.mark.parametrize('mount', [errno.ENOLCK], indirect=True)
def test_a_second_run_in_a_live_folder_is_refused(mount, videos, tmp_path):
    cfg = micro_config(videos, tmp_path, {'train_cfg.max_epochs': 1})
    train(cfg, [SecondLaunch(cfg)])
    assert (tmp_path / 'epoch_1.pth').exists() and not (tmp_path / 'earlier_1').exists()
