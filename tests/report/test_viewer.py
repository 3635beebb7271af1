"""Watching videos large, labelling them with one key, and tidying the classes."""

import shutil

import av
import numpy as np
import pytest

from mmvi2clr.lists.videos import Videos
from mmvi2clr.report.review import write_predictions, write_suggestions
from tests.report.pages import download, downloaded_labels, name, rows_of, sort

IS_PLAYING = '() => { const v = viewerPlayer.video; return !v.paused && v.currentTime > 0 }'


@pytest.fixture
def addresses(videos, tmp_path):
    (tmp_path / 'videos').mkdir()
    sources = sorted(videos.glob('*/*.mp4'))[:6]
    return [shutil.copy(each, f'{tmp_path}/videos/{n:03}.mp4') for n, each in enumerate(sources)]


def test_suggested_videos_are_watched_and_labelled_by_keys(addresses, opened, tmp_path):
    write_suggestions(tmp_path / 'next.html', addresses, [4, 1, 3, 2], ['given', *[''] * 5])
    with opened(tmp_path / 'next.html') as page:
        page.click('#start')
        page.wait_for_function(IS_PLAYING)
        assert page.evaluate('viewerPlayer.video.duration') == pytest.approx(48 / 25)
        assert page.locator('#screen video').bounding_box()['height'] >= 500
        page.keyboard.press('Space')
        assert not page.evaluate(IS_PLAYING)
        page.keyboard.type('new name')
        for key in ('Enter', '2', '1', 'Control+z', 'ArrowRight', '1', 'ArrowLeft', 'ArrowLeft'):
            page.keyboard.press(key)
        assert page.inner_text('#watched') == '003.mp4'
        page.keyboard.press('Escape')
        labels = downloaded_labels(page, tmp_path)
    assert labels == {0: 'given', 4: 'new name', 1: 'new name', 2: 'given'}


def test_predictions_come_least_sure_first_and_take_one_key(addresses, opened, tmp_path):
    confidences = [0.9, 0.6, 0.99, 0.5, 0.7, 0.8]
    given = ['b', '', 'a', '', '', '']
    write_predictions(
        tmp_path / 'p.html', addresses, list('aabbbb'), confidences, given, suspected=[0]
    )
    with opened(tmp_path / 'p.html') as page:
        order = page.locator('#view figcaption').all_inner_texts()
        assert [int(each[:3]) for each in order] == [0, 3, 1, 4, 5]
        page.click('#start')
        assert 'may be wrong' in page.inner_text('#prediction')
        key_of_b = page.locator('#choices button:text-matches("^.?b$") kbd').inner_text()
        for key in ('Enter', 'Enter', key_of_b, 'Escape'):
            page.keyboard.press(key)
        assert downloaded_labels(page, tmp_path) == {0: 'b', 2: 'a', 3: 'b', 1: 'b'}


def test_a_video_unlike_the_labelled_ones_is_offered_with_nothing_to_confirm(
    addresses, opened, tmp_path
):
    write_predictions(tmp_path / 'p.html', addresses[:3], list('aab'), [0.6, 0.7, 0.99], unlike=[2])
    with opened(tmp_path / 'p.html') as page:
        assert '1 video to label, unlike the labelled videos. 2 pred' in page.inner_text('#view')
        page.click('#start')
        assert page.inner_text('#prediction') == 'Unlike the labelled videos.'
        for key in ('Enter', 'Enter', 'Escape'):
            page.keyboard.press(key)
        rows = rows_of(download(page, tmp_path / 'labels.csv'))
    assert rows == [{'video': addresses[0], 'label': 'a', 'confirmed': 'yes'}]


def test_a_window_plays_alone_and_a_file_that_browsers_refuse_plays_too(
    addresses, opened, tmp_path
):
    old = f'{tmp_path}/videos/old.avi'
    with av.open(old, 'w') as container:
        stream = container.add_stream('mpeg4', 25, width=64, height=48)
        for shade in range(50):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), shade, np.uint8), 'rgb24')
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    write_suggestions(tmp_path / 'next.html', [f'{addresses[0]}#t=1,1.5', old], [0, 1])
    assert (tmp_path / 'next.html').read_text().count('data:video/mp4') == 1
    with opened(tmp_path / 'next.html') as page:
        page.click('#start')
        page.wait_for_function(IS_PLAYING)
        assert page.evaluate('viewerPlayer.video.currentTime') >= 1
        page.wait_for_function('() => viewerPlayer.video.currentTime > 1.2')
        page.wait_for_function('() => viewerPlayer.video.currentTime < 1.2')
        page.keyboard.press('ArrowRight')
        page.wait_for_function('() => viewerPlayer.video.duration === 2')
        page.wait_for_function(IS_PLAYING)


def test_classes_are_counted_listed_renamed_and_merged(opened, tmp_path, without_pictures):
    names = ['=1+1', 'a, "b" <i>', 'über']
    with opened(sort(tmp_path, '-k', 4)) as page:
        name(page, page.locator('#view .name-box').first, *names)
        page.reload()
        listed = download(page, tmp_path / 'labels.csv')
        assert Videos(listed).read().classes == names
        assert not any(row['label'][0] == '=' for row in rows_of(listed))
        page.click('#tabs >> text=Unlabelled')
        page.wait_for_selector('text=8 videos without a label')
        page.click('#tabs >> text=Classes')
        name(page, page.get_by_label('Name class über'), '=1+1')
        page.wait_for_selector('.cluster:has-text("16 videos")')
        assert page.locator('.cluster').count() == 2
        page.locator('.cluster').first.click()
        page.wait_for_selector('text=16 videos labelled “=1+1”')
        page.click('#undo')
        assert page.inner_text('#tally') == '24 videos labelled, with 3 names.'
