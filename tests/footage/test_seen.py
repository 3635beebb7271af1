"""No score is taken on what a model was trained on."""

import shutil

import pytest

from mmvi2clr.datasets import read_frames
from mmvi2clr.footage import seen as seen_module
from mmvi2clr.footage.seen import SeenVideos, record_for_export
from mmvi2clr.lists.videos import Videos
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.identity import content_hash, mark_as_copy
from tests.footage.scenes import take, write


def listed(folder, rows, **options):
    """From 'NAME,SOURCE' for each video. A file's content is the part of its name before a +."""
    folder.mkdir(exist_ok=True)
    for row in rows:
        name = row.split(',')[0].split('#')[0]
        (folder / name).write_text(name.removesuffix('.mp4').split('+')[0] * 9)
    (folder / 'list.csv').write_text('\n'.join(['video,source', *rows]))
    return Videos(folder / 'list.csv', **options).read()


@pytest.mark.parametrize(
    'trained, groups, scored, kept',
    [
        (['a.mp4,', 'b.mp4,'], None, ['a+renamed.mp4,', 'c.mp4,'], [1]),
        (['a.mp4,x', 'b.mp4,y'], None, ['c.mp4,x', 'd.mp4,z'], [1]),
        (['a.mp4,web', 'b.mp4,web'], None, ['c.mp4,web', 'd.mp4,web'], [0, 1]),
        (['a.mp4,', 'b.mp4,'], None, ['a.mp4,x', 'c.mp4,x', 'd.mp4,y'], [2]),
        (['a_1.mp4,', 'a_2.mp4,', 'b_1.mp4,'], '^[a-z]', ['a_3.mp4,', 'c_1.mp4,'], [1]),
        (['a_1.mp4,', 'b_1.mp4,'], '([a-z])_[0-9]', ['a_3.mp4,', 'c_1.mp4,'], [1]),
        (['a.mp4#t=0,'], None, ['a.mp4#t=5,', 'b.mp4,'], [1]),
    ],
    ids=['copy', 'source', 'one name', 'source known later', 'groups', 'brackets', 'segment'],
)
def test_training_videos_and_their_sources_are_left_out(
    trained, groups, scored, kept, tmp_path, caplog
):
    stored = SeenVideos.of(listed(tmp_path / 'old', trained, groups=groups)).as_plain_data()
    shutil.rmtree(tmp_path / 'old')
    seen = SeenVideos.from_plain_data(stored)
    assert seen.rows_to_score(listed(tmp_path / 'new', scored), '') == kept
    assert ('leaving out' in caplog.text) == (len(kept) < len(scored))


def test_other_content_under_the_same_name_is_another_video(tmp_path):
    seen = SeenVideos.of(listed(tmp_path, ['a.mp4,']))
    (tmp_path / 'a.mp4').write_text('b' * 9)
    assert seen.rows_to_score(Videos(tmp_path / 'list.csv').read(), '') == [0]


def test_only_the_very_list_of_training_may_be_scored_whole(tmp_path, caplog):
    videos = listed(tmp_path, ['a.mp4,', 'b.mp4,'])
    seen = SeenVideos.of(videos)
    assert seen.rows_to_score(videos, '', may_be_same_list=True) == [0, 1]
    assert 'these are the training videos' in caplog.text
    for scored, may_be_same_list in ((videos, False), (listed(tmp_path, ['a.mp4,']), True)):
        with pytest.raises(InputError, match='were trained on.*anyway, ask'):
            seen.rows_to_score(scored, 'ask', may_be_same_list)


@pytest.mark.parametrize('folder, times', [('new', ''), ('old', '#t=5')])
def test_copies_and_other_parts_of_the_files_are_not_the_very_list(folder, times, tmp_path):
    seen = SeenVideos.of(listed(tmp_path / 'old', ['a.mp4,', 'b.mp4,']))
    with pytest.raises(InputError, match='were trained on'):
        seen.rows_to_score(listed(tmp_path / folder, [f'a.mp4{times},', 'b.mp4,']), '', True)


def test_the_hashes_that_checkpoints_hold_stay_the_same(tmp_path):
    (tmp_path / 'a_1.mp4').write_bytes(bytes(range(256)) * 100)
    assert content_hash(f'{tmp_path}/a_1.mp4') == '3da7a2dbea0c04fd'
    # The source is the whole match, 'a_'.
    stored = {'files': '0' * 16, 'sources': 'f82ea7dc1245547b', 'groups': ['([a-z])_']}
    scored = listed(tmp_path, ['a_2.mp4,', 'b_1.mp4,'])
    assert SeenVideos.from_plain_data(stored).rows_to_score(scored, '') == [1]


def test_a_marked_copy_is_its_original_and_still_plays(tmp_path):
    original = write(tmp_path / 'a.mp4', take(0, 0, 1) * 20)
    copy = write(tmp_path / 'b.mp4', take(0, 0, 1) * 20, crf=30)
    assert content_hash(copy) != content_hash(original)
    mark_as_copy(copy, original)
    assert content_hash(copy) == content_hash(original)
    assert read_frames(copy, [19]).shape == (1, 60, 80, 3)


@pytest.mark.parametrize('is_stored', [False, True])
def test_changed_copies_are_left_out_and_other_takes_are_not(is_stored, tmp_path, monkeypatch):
    monkeypatch.setattr(seen_module, '_STRETCHES_AT_ONCE', 2)
    still = take(1, 0, 1) * 30
    takes = [still, take(1, 1), take(1, 2), take(2, 0, 400)]
    trained = [write(tmp_path / f'old/{at}.mp4', frames) for at, frames in enumerate(takes)]
    seen = SeenVideos.of(Videos(trained).read())
    if is_stored:
        seen = SeenVideos.from_plain_data(seen.as_plain_data(with_frames=True))
        shutil.rmtree(tmp_path / 'old')
    takes = [takes[1], takes[2][10:45], takes[3], take(1, 3), still]
    scored = [write(tmp_path / f'{at}.mp4', frames, crf=26) for at, frames in enumerate(takes)]
    assert seen.rows_to_score(Videos(scored).read(), '') == [3, 4]


@pytest.mark.parametrize('scene, is_told', [(1, True), (2, False)])
def test_takes_of_a_training_scene_are_scored_with_a_warning(scene, is_told, tmp_path, caplog):
    frames = take(scene, 1, 400)
    seen = SeenVideos.of(Videos(write(tmp_path / 'old.mp4', take(1, 0, 400))).read())
    assert seen.rows_to_score(Videos(write(tmp_path / 'new.mp4', frames)).read(), '') == [0]
    assert ('1 of 1 videos show the very scene' in caplog.text) == is_told


def test_only_fine_tuning_counts_as_having_seen_labels():
    record = {'files': 'a b', 'sources': '', 'groups': []}
    for ours, expected in (
        ({'config': {'model': {'image_backbone': {}}}, 'trained_on': record}, set()),
        ({'config': {'model': {'cls_head': {}}}, 'trained_on': record}, {'a', 'b'}),
        ({'encoder': {}, 'trained_on': record}, set()),
        ({'encoder': {}, 'trained_on': record | {'fine_tuned': True}}, {'a', 'b'}),
    ):
        assert SeenVideos.labelled_in(ours).files == expected
        assert SeenVideos.labelled_in({'trained_on': record_for_export(ours)}).files == expected
