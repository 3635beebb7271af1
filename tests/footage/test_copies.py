import random
import shutil

import cv2
import numpy as np

from mmvi2clr.footage import neighbours
from mmvi2clr.footage.copies import _align, compare_with, find_copies, moments_with
from mmvi2clr.footage.fingerprints import fingerprints
from mmvi2clr.video.segments import Segment
from tests.footage.scenes import take, write


def changed_somehow(frames, draw):
    if draw.random() < 0.6:
        frames = frames[draw.randrange(12) : -draw.randrange(1, 12)]
    if draw.random() < 0.5:
        size = draw.choice([(48, 36), (160, 120)])
        frames = [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames]
    bars = draw.choice([(0, 0), (10, 0), (0, 14)])
    return [np.pad(frame, [(bars[0],) * 2, (bars[1],) * 2, (0, 0)]) for frame in frames]


def test_changed_copies_are_found_and_other_takes_of_their_scene_are_not(tmp_path, monkeypatch):
    draw = random.Random(0)
    takes = [take(number // 4, number) for number in range(12)]
    paths = [write(tmp_path / f'{number}.mp4', frames) for number, frames in enumerate(takes)]
    for number, frames in enumerate(takes[:8]):
        copy = changed_somehow(frames, draw)
        paths.append(write(tmp_path / f'copy{number}.mp4', copy, crf=draw.choice([18, 26])))
    expected = [(12 + number, number) for number in range(8)]
    assert [pair[:2] for pair in find_copies(paths)] == expected
    thumbnails = [each.thumbnails for each in fingerprints(list(map(Segment, paths)))]
    found, same_view = compare_with(dict(enumerate(thumbnails[:10])), thumbnails[10:])
    assert found == set(range(8)) and same_view >= found
    assert compare_with(dict(enumerate(thumbnails[10:])), thumbnails[:10])[0] == set(range(2, 10))
    monkeypatch.setattr(neighbours, '_LEAF_SIZE', 16)  # as in a large collection
    assert [pair[:2] for pair in find_copies(paths)] == expected


def test_the_original_is_the_longest_and_never_itself_a_copy(tmp_path):
    frames = take(1, 0, 75)
    parts = {'short': frames[20:45], 'middle': frames[10:60], 'long': frames}
    paths = [write(tmp_path / f'{name}.mp4', part) for name, part in parts.items()]
    (tmp_path / 'broken.mp4').touch()
    found = find_copies([f'{tmp_path}/broken.mp4', f'{tmp_path}/gone.mp4', *paths])
    assert [pair[:2] for pair in found] == [(2, 4), (3, 4)]


def test_two_equal_files_alone_are_copies_even_if_nothing_moves(tmp_path):
    for name, frames in {'moving': take(2, 0), 'still': take(3, 0)[:1] * 30}.items():
        path = write(tmp_path / f'{name}.mp4', frames)
        (found,) = find_copies([path, shutil.copy(path, f'{tmp_path}/{name}_again.mp4')])
        assert found[:2] == (1, 0) and found.similarity > 0.999


def test_overlapping_segments_of_one_file_are_no_copies(tmp_path):
    path = write(tmp_path / 'a.mp4', take(4, 0, 75))
    assert find_copies([path, f'{path}#t=0,2', f'{path}#t=0.5,2']) == []


def test_search_finds_the_second_at_which_a_clip_was_cut(tmp_path):
    frames = take(5, 0, 150)
    recording = write(tmp_path / 'long.mp4', frames)
    other = write(tmp_path / 'other.mp4', take(5, 1, 150))
    clip = Segment(write(tmp_path / 'clip.mp4', frames[67:117], crf=26))
    places = [Segment(other, 2, 4), Segment(recording, 2, 4)]
    assert moments_with(clip, places) == [Segment(recording, 2.68, 4.68)]


def test_a_quick_motion_is_found_wherever_it_was_cut_at_another_frame_rate(tmp_path):
    frames = take(6, 0, 240)[::2]
    paths = [write(tmp_path / 'whole.mp4', frames, fps=30)]
    paths += [write(tmp_path / f'{at}.mp4', frames[at : at + 45], fps=30) for at in (3, 34, 69)]
    assert [pair[:2] for pair in find_copies(paths)] == [(1, 0), (2, 0), (3, 0)]


def test_a_clip_is_found_at_its_second_in_a_long_recording(tmp_path):
    frames = take(7, 0, 1500)
    recording = write(tmp_path / 'long.mp4', frames)
    clip = write(tmp_path / 'clip.mp4', frames[1001:1051], crf=26)
    assert [pair[:2] for pair in find_copies([recording, clip])] == [(1, 0)]
    thumbnails = [each.thumbnails for each in fingerprints([Segment(clip), Segment(recording)])]
    assert _align(*thumbnails)[0] == 40.04
