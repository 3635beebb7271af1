"""Ranks share the reading, and each gets the answer that one process gets."""

import torch

from mmvi2clr.footage import seen as seen_module
from mmvi2clr.footage.recordings import recordings_of
from mmvi2clr.footage.seen import SeenVideos
from mmvi2clr.lists.videos import Videos
from tests.footage.scenes import take, write
from tests.runs import on_ranks


def answers(trained, scored, distributed):
    if distributed:
        torch.distributed.init_process_group('gloo')
        seen_module._STRETCHES_AT_ONCE = 2  # so that a rank has nothing in the last round
    seen = SeenVideos.of(Videos(trained).read(), distributed=distributed)
    return (
        seen.rows_to_score(Videos(scored).read(), '', distributed=distributed),
        recordings_of(Videos([*trained, *scored]).read(), distributed=distributed).known.tolist(),
        seen.as_plain_data(with_frames=True, distributed=distributed),
    )


def test_two_ranks_find_the_same_copies(tmp_path):
    trained = [write(tmp_path / f'old{at}.mp4', take(at, 0, 30)) for at in range(5)]
    scored = [write(tmp_path / f'new{at}.mp4', take(at, 0, 30)[4:], crf=26) for at in (1, 4, 7)]
    alone = answers(trained, scored, False)
    assert alone[:2] == ([2], [0, 1, 2, 3, 4, 1, 4, 5])
    assert on_ranks(2, tmp_path, answers, trained, scored, True) == [alone, alone]
