"""What users stored with each release opens, and their runs resume."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mmvi2clr import apis
from mmvi2clr.config.check import check_config
from mmvi2clr.config.files import SHIPPED, load_config
from mmvi2clr.engine.run.video_config import use_videos
from mmvi2clr.utils.checkpoint import read_checkpoint
from mmvi2clr.utils.errors import InputError
from tests.runs import assert_same_training, load, log_of, train

# Release 1's my_config.py, after the upgrade steps of CHANGELOG.md.
UPGRADED = """
_base_ = ['configs/vi2clr_tiny.py']
model = dict(
    backbone=dict(base_channels=8),
    image_backbone=dict(stem_channels=8, base_channels=8),
    losses=dict(center=dict(weight=0.3), cross=dict(weight=0.5)),
    positives=dict(count=2),
    data_preprocessor=dict(swap_prob=0.25),
)
train_dataloader = dict(batch_size=8, dataset=dict(clip=dict(frame_interval=2)))
train_cfg = dict(max_epochs=6)
default_hooks = dict(
    checkpoint=dict(interval=1, max_keep_ckpts=6),
    motion=dict(hold=0.3, fade=0.2),
    clustering=dict(warmup=0.3),
)
"""


@pytest.fixture
def enter(real_data, tmp_path, monkeypatch):
    """Goes into a scratch copy of what a user stored with that release."""

    def enter(name):
        folder = real_data.parent / name
        if not folder.is_dir():
            pytest.skip(f'{folder} does not hold the files of that release')
        copy = shutil.copytree(folder, tmp_path / name, copy_function=shutil.copyfile)
        for path in (copy, *copy.rglob('*/')):
            path.chmod(0o755)
        monkeypatch.chdir(copy)

    return enter


@pytest.fixture
def release_1(enter):
    enter('release-1')
    shutil.copytree(SHIPPED, 'configs')
    Path('upgraded.py').write_text(UPGRADED)


def train_upgraded(options):
    cfg = load_config('upgraded.py')
    cfg.merge_from_dict(options)
    use_videos(cfg, 'videos')
    return train(cfg)


@pytest.mark.parametrize(
    'release,script',
    [('release-2', 'stored.py'), ('release-2', 'program.py'), ('release-3', 'stored.py')],
)
def test_the_scripts_of_a_release_pass(enter, release, script):
    enter(release)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == 'ok'


def test_a_classifier_of_release_3_takes_the_rows_that_its_model_gives_today(enter):
    enter('release-3')
    stored, fresh = apis.Embeddings.load('guided.npz'), apis.embed('guided.pth', 'videos')
    labels = [
        [row.label for row in apis.predict('classifier.pth', x).rows] for x in (stored, fresh)
    ]
    assert labels[0] == labels[1]
    assert len(apis.Embeddings.joined([stored, fresh]).paths) == 48
    with pytest.raises(InputError, match='different networks'):
        apis.Embeddings.joined([stored, apis.Embeddings.load('r2plus1d.npz')])


@pytest.mark.parametrize('saved', ['scratch/vi2clr_tiny.py', 'guided/vi2clr_tiny_guided.py'])
def test_a_run_of_release_2_resumes_with_the_settings_that_it_had(enter, saved):
    enter('release-2')
    cfg = load_config(saved)
    cfg.merge_from_dict({'resume': True, 'train_cfg.max_epochs': 6})
    use_videos(cfg, 'videos')
    train(cfg)
    changes = [line for line in log_of(cfg.work_dir).splitlines() if 'Resuming with' in line]
    assert changes and all('ann_file' in line for line in changes)


def test_the_files_of_release_1_give_what_they_gave(release_1):
    stored, fresh = apis.Embeddings.load('embeddings.npz'), apis.embed('run', 'videos')
    for stream in ('video', 'image', 'joint'):
        np.testing.assert_allclose(getattr(fresh, stream), getattr(stored, stream), atol=0.02)
    assert stored.video_share == 0.5 and np.isinf(stored.ends).all()
    np.testing.assert_allclose(apis.embed('video.pth', 'videos').video, stored.video, atol=0.02)
    assert apis.load_pretrained('image.pth').widths['image'] == stored.image.shape[1]
    rows = apis.predict('finetuned', 'videos').rows
    right = [row.label == Path(row.video).parent.name for row in rows]
    scores = apis.test('finetuned/finetune_tiny.py', 'finetuned', 'videos')
    assert len(rows) == 24 and scores['acc/top1'] == pytest.approx(np.mean(right))
    assert apis.report('run', videos='videos').page.exists()


def test_a_config_with_the_old_keys_is_sent_to_the_changelog(release_1):
    with pytest.raises(InputError, match='model.center_loss.*CHANGELOG.md'):
        check_config(load_config('my_config.py'))


def test_a_run_begun_with_held_clusters_resumes_with_them(release_1):
    """Its config does not say to hold them, and what it inherits from has changed."""
    train_upgraded({'work_dir': 'run', 'resume': True, 'load_from': 'run/epoch_4.pth'})
    before, after = (np.load(f'run/clusters/epoch_{n}.npz')['partitions'] for n in (4, 6))
    assert np.array_equal(before, after)
    assert 'afresh' not in log_of('run')

    # The checkpoints that this release added to the run go on in the same way.
    train_upgraded({'work_dir': 'again', 'resume': True, 'load_from': 'run/epoch_5.pth'})
    assert_same_training('run/epoch_6.pth', 'again/epoch_6.pth')


def test_a_checkpoint_of_release_1_starts_a_new_run(release_1):
    options = {'train_cfg.max_epochs': 1, 'optim_wrapper.optimizer.lr': 0}
    runner = train_upgraded({'work_dir': 'new', 'load_from': 'run/epoch_4.pth', **options})
    stored = load('run/epoch_4.pth')['state_dict']['backbone.conv1.conv.weight']
    assert runner.model.backbone.conv1.conv.weight.equal(stored)


def test_the_short_keys_of_release_1_become_named_losses(release_1):
    model = read_checkpoint('run')['mmvi2clr']['config']['model']
    weights = {name: term['weight'] for name, term in model['losses'].items()}
    assert weights == {'center': 0.3, 'video': 1.0, 'image': 1.0, 'cross': 0.5}
    assert model['losses']['cross']['target'] == 'video'
    assert model['positives'] == {'type': 'ClusterMates', 'count': 2, 'own': True}
    assert model['fusion'] == {'type': 'JointHead'}
