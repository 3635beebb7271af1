import shutil

import pytest

from mmvi2clr.apis import evaluate
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.engine.run.video_config import set_video_options
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError
from tests.runs import micro_config, train

CLIP = dict(clip_len=1, frame_interval=1, size=8)


@pytest.fixture
def copies(videos, tmp_path):
    """Each of four classes is one recording, cut into identical clips."""
    for folder in videos.iterdir():
        (tmp_path / 'cut' / folder.name).mkdir(parents=True)
        for number in range(3):
            target = tmp_path / 'cut' / folder.name / f'{folder.name}-{number}.mp4'
            shutil.copy(folder / f'{folder.name}_000.mp4', target)
    return tmp_path / 'cut'


def test_sources_come_from_a_column_or_a_pattern_and_keep_only_equality(videos, tmp_path):
    names = ['sway/sway_000', 'spin/spin_001', 'sway/sway_000', 'spin/spin_000', 'sway/sway_001']
    rows = zip(names, ['zoo', 'art', 'zoo', 'zoo', ''], strict=True)
    listed = tmp_path / 'list.csv'
    listed.write_text('Source,path\n' + ''.join(f'{s},{videos}/{n}.mp4\n' for n, s in rows))
    assert VideoClips(listed, CLIP).sources.tolist() == [0, 1, 0, 2]
    assert VideoClips(listed, CLIP, groups='^[a-z]+').sources.tolist() == [0, 1, 1, 0]
    assert VideoClips(videos, CLIP).sources is None
    listed.write_text('source,path\n' + ''.join(f'youtube,{videos}/{n}.mp4\n' for n in names))
    assert VideoClips(listed, CLIP).sources is None


@pytest.mark.parametrize(
    'groups,cause', [('mp4', 'in one group'), ('(', 'unterminated'), ('cam', 'no two videos')]
)
def test_a_pattern_that_groups_nothing_is_refused(videos, groups, cause):
    with pytest.raises(InputError, match=cause):
        VideoClips(videos, CLIP, groups=groups)


def test_training_gets_the_sources_and_scores_leave_a_videos_own_out(copies, tmp_path):
    cfg = micro_config(copies, tmp_path, {'train_cfg.max_epochs': 1}, val_videos=copies)
    for part in ('train', 'val'):
        set_video_options(cfg, part, {'groups': '^[a-z]+'})
    runner = train(cfg)
    assert runner.model.clustering.sources.tolist() == [n // 3 for n in range(12)]
    assert runner.message_hub.get_scalar('val/retrieval/video_R@1').current() == 0
    for groups in (None, '^[a-z]+'):  # Copies are one recording, named or not.
        grouped = Videos(copies, groups=groups)
        result = evaluate(tmp_path / 'epoch_1.pth', grouped, grouped, num_workers=0)
        assert result['video']['pretrained']['R@1'] == 0
