"""Pretraining must learn from its clusters. A warm-up and a video's own entry among its positives
would teach something even beside meaningless clusters, so neither is used here. Nor is the finest
level, where a video's own entry is much of its cluster's centre."""

import pytest

from mmvi2clr.config_files import load_config
from mmvi2clr.demo.run import FOR_GENERATED
from mmvi2clr.demo.videos import write_collection
from mmvi2clr.engine.options import use_videos
from tests.runs import train

LEARNED = 72  # R@1 on plain clips: about 79 with real clusters, 63 untrained or shuffled


@pytest.fixture(scope='module')
def motions(tmp_path_factory):
    return write_collection(tmp_path_factory.mktemp('motions'), per_class=32, seed=0)


def final_recall(videos, work_dir, shuffle):
    cfg = load_config('vi2clr_tiny')
    cfg.merge_from_dict(FOR_GENERATED)
    cfg.merge_from_dict(
        {
            'work_dir': str(work_dir),
            'randomness.seed': 1,
            'train_cfg': dict(max_epochs=24, val_interval=24),
            'optim_wrapper.optimizer.lr': 6e-3,
            'model.own_positive': False,
            'model.num_positives': 4,
            'model.backbone.base_channels': 8,
            'model.image_backbone': dict(base_channels=8, stem_channels=8),
            'default_hooks.clustering': dict(warmup=0, level=1, shuffle_assignments=shuffle),
        }
    )
    use_videos(cfg, str(videos), str(videos), None)
    return train(cfg).message_hub.get_scalar('val/retrieval/video_R@1').current()


def test_pretraining_learns_from_its_clusters(motions, tmp_path):
    assert final_recall(motions, tmp_path, shuffle=False) > LEARNED


def test_shuffled_assignments_would_fail_that_test(motions, tmp_path):
    assert final_recall(motions, tmp_path, shuffle=True) < LEARNED
