"""Editing a timeline's stretches."""

import pytest

from mmvi2clr.report.review import write_suggestions
from mmvi2clr.report.timeline import Stretch, write_timeline
from tests.report.pages import PHONE, collection, download, label, name, rename, rows_of, table

pytestmark = pytest.mark.usefixtures('without_pictures')
THREE = [(0, 10, 0), (10, 20, 1), (20, 30, 0)]
NAMED = [(0, 10, 'a'), (10, 20, 'b'), (20, 30, 'c')]


@pytest.fixture
def written(tmp_path):
    """Writes a page with a recording for each list of stretches."""

    def write(*found, page='timeline.html', first=0):
        recordings = collection(tmp_path, 4)[first:]
        write_timeline(dict(zip(recordings, found, strict=False)), tmp_path / page, {})
        return tmp_path / page

    return write


def box(page):
    return page.locator('#stretch .name-box')


def name_all(page):
    name(page, page.locator('.row .name-box').first, 'a', 'b', 'c')
    page.locator('.row > button').first.click()


def test_a_name_without_enter_stays_with_its_stretch_when_another_is_tapped(
    written, opened, tmp_path
):
    with opened(written(THREE), **PHONE) as page:
        name(page, page.locator('.row .name-box').last, 'its own')
        box(page).tap()
        page.keyboard.type('first')
        width = page.locator('#strip').bounding_box()['width']
        page.tap('#strip', position={'x': 0.85 * width, 'y': 10})
        assert box(page).input_value() == 'its own'
        page.fill('#start', '22')
        page.tap('#strip', position={'x': 0.5 * width, 'y': 10})
        assert table(page, tmp_path) == [(0, 10, 'first'), (22, 30, 'its own')]


@pytest.mark.parametrize('text,cause', [('25', 'between 0:00:00 and 0:00:20'), ('x', 'not a time')])
def test_an_impossible_end_is_refused_in_view(written, opened, tmp_path, text, cause):
    with opened(written(THREE), **PHONE) as page:
        name_all(page)
        page.fill('#end', text)
        page.keyboard.press('Enter')
        assert table(page, tmp_path) == NAMED
        assert cause in page.inner_text('#stretch [role=alert]')
        assert 0 <= page.locator('.message span').bounding_box()['y'] < 640


def test_ctrl_z_in_a_time_undoes_the_typing_and_no_name(written, opened, tmp_path):
    with opened(written(THREE)) as page:
        name_all(page)
        page.locator('#end').press_sequentially('17')
        page.keyboard.press('Control+z')
        assert page.input_value('#end') == '0:00:10' and table(page, tmp_path) == NAMED


def test_enter_on_a_recordings_last_stretch_goes_to_the_next_recording(written, opened, tmp_path):
    with opened(written(THREE[:2], THREE[:1])) as page:
        name(page, box(page), 'a', 'b', 'c', 'corrected')
        assert table(page, tmp_path) == [(0, 10, 'a'), (10, 20, 'b'), (0, 10, 'corrected')]


def test_the_counts_follow_a_border(written, opened):
    with opened(written(THREE)) as page:
        page.fill('#end', '16')
        page.keyboard.press('Enter')
        counts = page.locator('#clusters header button').all_inner_texts()
        assert counts == ['2 stretches, 26 s', '1 stretch, 4 s']


def test_stretches_are_merged_and_deleted(written, opened, tmp_path):
    with opened(written(THREE)) as page:
        name_all(page)
        page.dblclick('#merge')
        assert table(page, tmp_path) == [(0, 20, 'a'), (20, 30, 'c')]
        page.click('#following')
        page.click('#delete')
        name(page, page.locator('#clusters .name-box').first, 'cluster')
        page.reload()
        assert table(page, tmp_path) == [(0, 20, 'cluster')]


def marked(page, folder):
    rows = rows_of(download(page, folder / 'stretches.csv'))
    return [(row['label'], row['confirmed']) for row in rows]


def test_the_download_says_which_events_a_person_has_confirmed(written, opened, tmp_path):
    events = [Stretch(n, n + 1, None, each, 0.9) for n, each in enumerate('aabc')]
    events.append(Stretch(4, 5, None, 'a', 0.9, True))
    with opened(written(events)) as page:
        page.click('#confirm')
        name(page, page.get_by_label('Name class b'), 'renamed')
        assert marked(page, tmp_path) == [('a', 'yes'), ('a', 'no'), ('renamed', 'no'), ('c', 'no')]
        page.select_option('#filter', '“c”')
        page.click('#confirm-listed')
        page.select_option('#filter', 'Unlike the labelled videos')
        name(page, page.locator('.row .name-box'), 'new')
        assert marked(page, tmp_path)[2:] == [('renamed', 'no'), ('c', 'yes'), ('new', 'yes')]
        assert '2 not confirmed' in page.inner_text('#tally')


def test_a_timeline_has_the_names_and_renames_of_the_projects_other_pages(
    written, opened, tmp_path
):
    write_suggestions(tmp_path / 'next.html', collection(tmp_path, 4), [3])
    with opened(written(THREE)) as page:
        name_all(page)
        page.goto((tmp_path / 'next.html').as_uri())
        label(page, {3: 'a'})
        rename(page, 'a', 'z')
        page.goto(written(THREE, page='tuesday.html', first=1).as_uri())
        name(page, box(page), 'd')
        assert table(page, tmp_path) == [(0, 10, 'd'), (0, 10, 'z'), *NAMED[1:]]


def test_a_page_of_the_first_part_of_a_recording_keeps_the_later_names(written, opened, tmp_path):
    with opened(written(THREE)) as page:
        name_all(page)
        for found in ([(0, 15, 0)], [(0, 15, 0)], THREE):
            page.goto(written(found).as_uri())
            page.locator('.row .name-box').first.fill('z')
            assert table(page, tmp_path) == [(0, 10, 'z'), *NAMED[1:]]
