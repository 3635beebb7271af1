import pytest

from mmvi2clr.lists.folders import warn_once
from tests.video.numbered import encode

SECONDS = {'pen.mp4': 4, 'lake.mp4': 8, 'mon/dock.mp4': 4, 'tue/dock.mp4': 4, "Al's day 2.mp4": 4}


@pytest.fixture(scope='session')
def _films(tmp_path_factory):
    folder = tmp_path_factory.mktemp('films')
    for name, seconds in SECONDS.items():
        (folder / name).parent.mkdir(exist_ok=True)
        encode(folder / name, length=25 * seconds, size=(16, 16))
    return folder


@pytest.fixture
def films(_films, monkeypatch):
    """The current folder, with the videos of `SECONDS` at 25 frames a second."""
    monkeypatch.chdir(_films)
    warn_once.cache_clear()
    return _films
