"""Pretraining must learn: the shipped recipe as it is, and its clusters by themselves."""

import pytest

from mmvi2clr.config.files import load_config
from mmvi2clr.demo import videos as demo
from mmvi2clr.engine.run.video_config import use_videos
from mmvi2clr.report.history import read_history
from tests.drawn import write_collection
from tests.runs import train

# Two stages pick up the generated motions within a few hundred steps. Four do not.
_TWO_STAGES = {'num_stages': 2, 'dilations': (1, 1), 'out_indices': (1,)}
FOR_GENERATED = {
    'model.backbone': {
        **_TWO_STAGES,
        'stage_blocks': (1, 1),
        'spatial_strides': (1, 2),
        'temporal_strides': (1, 2),
        'inflate': (1, 1),
        'non_local': (0, 0),
    },
    'model.image_backbone': {**_TWO_STAGES, 'strides': (1, 2)},
    'train_dataloader.batch_size': 16,
    'train_dataloader.dataset.clip.size': 32,
}
LEARNED = 72  # R@1 on plain clips: about 79 with real clusters, 63 untrained or shuffled


@pytest.fixture(scope='module')
def motions(tmp_path_factory):
    return write_collection(tmp_path_factory.mktemp('motions'), per_class=32, seed=0)


def final_recall(videos, work_dir, shuffle):
    """A warm-up and a video's own entry among its positives would teach something even beside
    meaningless clusters, so neither is used. Nor is the finest level, where a video's own entry is
    much of its cluster's centre."""
    cfg = load_config('vi2clr_tiny')
    cfg.merge_from_dict(FOR_GENERATED)
    cfg.merge_from_dict(
        {
            'work_dir': str(work_dir),
            'randomness.seed': 1,
            'train_cfg': dict(max_epochs=24, val_interval=24),
            'optim_wrapper.optimizer.lr': 6e-3,
            'model.positives': dict(count=4, own=False),
            'model.backbone.base_channels': 8,
            'model.image_backbone': dict(base_channels=8, stem_channels=8),
            'default_hooks.clustering': dict(warmup=0, level=1, shuffle_assignments=shuffle),
        }
    )
    use_videos(cfg, videos, videos)
    return train(cfg).message_hub.get_scalar('val/retrieval/video_R@1').current()


def test_pretraining_learns_from_its_clusters(motions, tmp_path):
    assert final_recall(motions, tmp_path, shuffle=False) > LEARNED


def test_shuffled_assignments_would_fail_that_test(motions, tmp_path):
    assert final_recall(motions, tmp_path, shuffle=True) < LEARNED


def test_the_shipped_recipe_learns_what_random_weights_do_not_see(tmp_path):
    lists = [
        demo.write_collection(tmp_path / str(seed), n, seed) for seed, n in enumerate((24, 10))
    ]
    cfg = load_config('vi2clr_tiny')
    options = {'train_cfg.max_epochs': 16, 'randomness.seed': 0, 'work_dir': str(tmp_path / 'run')}
    cfg.merge_from_dict(options)
    use_videos(cfg, *lists)
    train(cfg)
    history = read_history(tmp_path / 'run')
    assert history['untrained/video_R@1'][0] < 50 and history['retrieval/video_R@1'][16] > 65
    assert history['motion/background'][16] == history['clusters/in_use'][16] == 1
