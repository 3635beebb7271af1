import pytest

from tests.downstream.classifiers import SHORT, command


@pytest.fixture(scope='session')
def checkpoint(finished_run):
    return f'{finished_run.work_dir}/epoch_3.pth'


@pytest.fixture(scope='session')
def classifier(checkpoint, videos, tmp_path_factory):
    """The work directory of one epoch of fine-tuning on the four classes of `videos`."""
    folder = tmp_path_factory.mktemp('classifier')
    arguments = ['--videos', videos, '--val-videos', videos, '--work-dir', folder]
    assert command('train', 'finetune_videos', *arguments, load_from=checkpoint, **SHORT) == 0
    return folder
