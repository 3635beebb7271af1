"""The timeline's page, and its chapters."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from mmvi2clr.lists.videos import Videos
from mmvi2clr.report import timeline
from mmvi2clr.report.timeline import Stretch, chapter_files, write_chapter_file, write_timeline
from mmvi2clr.video.writing import write_video
from tests.report.pages import name, table

HOUR = [(0, 1800, 0), (1800, 1802, 1), (1802, 3000, 0), (3000, 3600, 2)]


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Writes the page of a recording of an hour, which has a frame every ten seconds."""
    monkeypatch.setattr(timeline, '_MOST_PREVIEWS', 4)
    recording = tmp_path / 'project/day #1.mp4'
    write_video(recording, np.zeros((360, 32, 32, 3), np.uint8), fps=0.1)

    def write(stretches, **options):
        page = tmp_path / 'project/out/timeline.html'
        write_timeline({str(recording): stretches}, page, {}, **options)
        return page

    return write


def test_two_seconds_in_an_hour_are_hit_with_a_finger_or_found_in_the_list(written, opened):
    with opened(written(HOUR), 390, has_touch=True) as page:
        assert page.evaluate('document.documentElement.scrollWidth') <= 390
        assert page.locator('#axis span').all_inner_texts() == ['0:00:00', '0:30:00']
        width = page.locator('#strip').bounding_box()['width']
        page.tap('#strip', position={'x': width / 2 + 6, 'y': 10})
        assert page.inner_text('#stretch-title') == '0:30:00 to 0:30:02 (2 s)'
        assert page.locator('#chosen').bounding_box()['width'] > 44
        page.wait_for_function('() => player.video.currentTime === 1800')
        page.tap('#zoom-all')
        page.tap('#following')
        page.select_option('#order', 'Shortest first')
        page.locator('.row > button').first.tap()
        assert page.inner_text('#stretch-title').startswith('0:30:00 to 0:30:02')


def test_clusters_are_named_borders_moved_and_the_table_is_a_list(written, opened, tmp_path):
    with opened(written(HOUR)) as page:
        name(page, page.locator('#clusters .name-box').first, 'rest', '=fall')
        page.locator('.row > button').nth(1).click()
        page.keyboard.press('Space')
        page.fill('#start', '0:29:59,5')
        page.keyboard.press('Enter')
        handle = page.locator('#end-handle').bounding_box()
        second = 1 / page.evaluate('secondsPerPixel()')
        page.mouse.move(handle['x'] + 12, handle['y'] + 20)
        page.mouse.down()
        page.mouse.move(handle['x'] + 12 + 2 * second, handle['y'] + 20)
        page.mouse.up()
        page.fill('#start', '5')
        page.keyboard.press('Enter')
        page.click('#undo')
        assert 'not downloaded' in page.inner_text('#unsaved')
        page.reload()
        border = pytest.approx(1804, abs=0.05)
        expected = [(0, 1799.5, 'rest'), (1799.5, border, "'=fall"), (border, 3000, 'rest')]
        assert table(page, tmp_path) == expected
        assert page.inner_text('#unsaved') == ''

        written([(0, 900, 0), (900, 3600, 1)])
        page.reload()
        assert table(page, tmp_path) == expected
        assert '2 rest' in page.inner_text('#clusters')
    listed = Videos(tmp_path / 'stretches.csv').read()
    assert listed.label_names() == ['rest', '=fall', 'rest']
    assert listed.address(0) == f'{tmp_path}/project/day #1.mp4#t=0,1799.5'


def test_named_events_are_listed_corrected_and_added(written, opened, tmp_path):
    events = [Stretch(100, 102, None, 'fall', 0.9), Stretch(900, 905, None, '<b>-->\n\nx', 0.6)]
    recording = str(tmp_path / 'project/day #1.mp4')
    with opened(written(events, durations={recording: 3600})) as page:
        page.select_option('#order', 'Least sure first')
        assert page.locator('.row').count() == 2 and page.locator('b').count() == 0
        assert '60% sure' in page.locator('.row').first.inner_text()
        name(page, page.locator('.row .name-box').first, '-')
        page.evaluate('choose(recordings[0], 3590)')
        page.click('#split')
        name(page, page.locator('#stretch .name-box'), 'missed')
        assert table(page, tmp_path) == [(100, 102, 'fall'), (3590, 3600, 'missed')]
    write_chapter_file(events, tmp_path / chapter_files([recording])[recording])
    assert (tmp_path / 'day #1.vtt').read_text().endswith('00:15:05.000\n&lt;b&gt;--&gt; x\n')


def test_the_player_works_when_the_folder_is_moved_or_served_or_says_that_it_cannot_seek(
    written, opened, tmp_path
):
    assert 'file://' not in written(HOUR).read_text()
    moved = (tmp_path / 'project').rename(tmp_path / 'moved')
    handler = partial(SimpleHTTPRequestHandler, directory=moved)
    with ThreadingHTTPServer(('127.0.0.1', 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        served = f'http://127.0.0.1:{server.server_port}/out/timeline.html'
        for address in (moved / 'out/timeline.html', served):
            with opened(address) as page:
                page.wait_for_selector('#screen video')
                assert page.evaluate('player.video.duration') == 3600
                page.click('#following')
                if address == served:
                    page.wait_for_selector('#screen :text("cannot seek")')
                    assert page.is_hidden('#screen video')
                else:
                    page.wait_for_function('() => player.video.currentTime === 1800')
        server.shutdown()
