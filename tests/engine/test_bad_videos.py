import shutil

import numpy as np
import pytest
from mmengine.hooks import Hook

from mmvi2clr.apis import embed
from mmvi2clr.utils.errors import TrainingError
from tests.runs import log_of, micro_config, train


class Outage(Hook):
    """Makes one file vanish for the second epoch."""

    def __init__(self, path):
        self.path, self.content = path, path.read_bytes()

    def before_train_epoch(self, runner):
        self.path.write_bytes(b'' if runner.epoch == 1 else self.content)


def test_a_video_is_left_out_only_while_it_is_unreadable(videos, tmp_path):
    folder = shutil.copytree(videos, tmp_path / 'videos')
    (folder / 'sway/sway_000.mp4').unlink()
    flaky = folder / 'spin/spin_000.mp4'
    train(micro_config(folder, tmp_path, {'train_cfg.max_epochs': 4}), [Outage(flaky)])
    clustered = [np.load(tmp_path / f'clusters/epoch_{n}.npz')['paths'] for n in (1, 2, 3, 4)]
    assert [str(flaky) in paths for paths in clustered] == [True, True, False, True]
    assert log_of(tmp_path).count(f'Skipping {flaky}') == 1


def test_too_many_bad_videos_stop_the_run(videos, tmp_path):
    folder = shutil.copytree(videos, tmp_path / 'videos')
    for path in folder.glob('spin/*'):
        path.write_bytes(b'')
    with pytest.raises(TrainingError, match='3 of 13 videos cannot be read.*spin_000.mp4'):
        train(micro_config(folder, tmp_path))
    assert len((tmp_path / 'skipped_videos.tsv').read_text().splitlines()) == 3


def test_every_odd_video_trains_and_embeds_but_the_audio(real_data, tmp_path):
    files = {str(path) for path in (real_data / 'odd').iterdir()}
    audio = str(real_data / 'odd/sample_audio_only.mp4')
    train(micro_config(real_data / 'odd', tmp_path, {'train_cfg.max_epochs': 2}))
    assert set(np.load(tmp_path / 'clusters/epoch_2.npz')['paths']) == files - {audio}
    assert (tmp_path / 'skipped_videos.tsv').read_text().split('\t')[::2] == [audio]
    embeddings = embed(tmp_path / 'epoch_2.pth', real_data / 'odd', num_clips=1)
    assert set(embeddings.paths) == files - {audio} and list(embeddings.skipped) == [audio]
