"""What is typed in a gallery is what is kept."""

from collections import Counter

import pytest

from tests.report.pages import download, downloaded_labels, name, rows_of, sort

pytestmark = pytest.mark.usefixtures('without_pictures')


def boxes(page):
    return page.locator('#view .name-box')


def values(page):
    return boxes(page).evaluate_all('all => all.map((box) => box.value)')


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def test_a_new_name_replaces_the_old(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4)) as page:
        name(page, boxes(page).first, 'a', 'b', 'c')
        boxes(page).first.fill('x')
        page.keyboard.press('Enter')
        name(page, page.locator(':focus'), 'y', 'z')
        assert Counter(downloaded_labels(page, tmp_path).values()) == {'x': 8, 'y': 8, 'z': 8}


def test_enter_in_the_last_box_shows_more_cards(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 14, count=56, classes=14)) as page:
        assert boxes(page).count() == 12
        name(page, boxes(page).last, 'twelfth', 'thirteenth')
        assert values(page)[11:] == ['twelfth', 'thirteenth', '']


def test_closing_a_tab_with_the_cursor_in_an_empty_box_deletes_nothing(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4)) as page:
        boxes(page).first.focus()
        tab = second_tab(page)
        name(tab, boxes(tab).first, 'run')
        page.wait_for_selector('#tally:has-text("8 videos")')
        page.goto('about:blank')
        tab.reload()
        assert values(tab)[0] == 'run'


def test_what_is_being_typed_is_kept_when_the_page_reloads(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4)) as page:
        boxes(page).first.press_sequentially('run')
        page.reload()
        assert values(page)[0] == 'run' and 'not downloaded' in page.inner_text('#unsaved')
        download(page, tmp_path / 'labels.csv')
        assert page.inner_text('#unsaved') == ''


def test_labels_outlast_a_new_video(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4)) as page:
        name(page, boxes(page).first, 'a', 'b', 'c', 'd')
        before = downloaded_labels(page, tmp_path)
        sort(tmp_path, '-k', 4, count=33)
        page.reload()
        assert len(before) == 32 and downloaded_labels(page, tmp_path) == before


def test_labels_outlast_a_move_and_the_list_has_the_new_paths(opened, tmp_path):
    with opened(sort(tmp_path / 'old', '-k', 4)) as page:
        name(page, boxes(page).first, 'a')
        (tmp_path / 'old').rename(tmp_path / 'new place')
        for _ in ('as it was', 'sorted again'):
            page.goto((tmp_path / 'new place/sorted/gallery.html').as_uri())
            rows = rows_of(download(page, tmp_path / 'labels.csv'))
            assert len(rows) == 8
            assert all(row['video'].startswith(f'{tmp_path}/new place/videos/') for row in rows)
            sort(tmp_path / 'new place', '-k', 3)


def test_a_page_that_was_sent_alone_lists_the_videos_where_they_are(opened, tmp_path):
    (tmp_path / 'mail').mkdir()
    with opened(sort(tmp_path / 'project', '-k', 4).rename(tmp_path / 'mail/a.html')) as page:
        name(page, boxes(page).first, 'a')
        first = rows_of(download(page, tmp_path / 'labels.csv'))[0]
        assert first['video'].startswith(f'{tmp_path}/project/videos/')


def test_after_another_k_the_names_show_and_can_be_changed(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4)) as page:
        name(page, boxes(page).first, 'a', 'b', 'c', 'd')
        sort(tmp_path, '-k', 8)
        page.reload()
        assert sorted(values(page)) == list('aabbccdd')
        boxes(page).first.fill('')
        page.keyboard.press('Enter')
        sort(tmp_path, '-k', 1)
        page.reload()
        assert '4 ' in page.inner_text('#view .mixture')
        page.click('#view .mixture button')
        assert page.inner_text('#tally').startswith('0 videos')


def test_a_cluster_says_how_many_have_which_label(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 2)) as page:
        page.locator('.cluster').first.click()
        page.wait_for_selector('#trail strong')
        size = int(page.inner_text('#view p').split()[0])
        part = int(page.inner_text('#view .cluster small').split()[0])
        name(page, boxes(page).nth(1), 'part')
        name(page, boxes(page).first, 'whole')
        assert Counter(downloaded_labels(page, tmp_path).values()) == {'whole': size}
        assert f'replacing {part} part' in page.inner_text('#tools .message')
        name(page, boxes(page).nth(1), 'part')
        assert values(page)[0] == ''
        counts = page.inner_text('#view .mixture')
        assert f'{part} part' in counts and f'{size - part} whole' in counts


def test_labels_survive_a_reload_that_finds_the_storage_empty(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4)) as page:
        name(page, boxes(page).first, 'run')
        page.add_init_script('localStorage.clear()')
        page.reload()
        assert values(page)[0] == 'run'


def test_a_list_is_loaded_as_a_spreadsheet_saves_it_and_can_be_undone(opened, tmp_path):
    listed = tmp_path / 'mine.csv'
    text = 'sep=;\r\nLabel;Video\r\n"über; all";C:\\x\\videos\\001.mp4\r\n;002.mp4\r\na;no.mp4\r\n'
    with opened(sort(tmp_path, '-k', 4)) as page:
        for encoding in ('cp1252', 'utf-16'):
            listed.write_bytes(text.encode(encoding))
            page.set_input_files('#list-file', listed)
            page.wait_for_selector('#tally:has-text("1 video labelled")')
            assert 'such as no.mp4' in page.inner_text('#tools .message')
            assert downloaded_labels(page, tmp_path) == {1: 'über; all'}
            page.click('#undo')
        listed.write_text('video,label\n001.mp4,a\n001.mp4,b\n')
        page.set_input_files('#list-file', listed)
        page.wait_for_selector('#tools .message:has-text("has two labels")')
        assert page.inner_text('#tally').startswith('0 videos')


def test_a_table_of_predictions_is_not_loaded_as_labels(opened, tmp_path):
    listed = tmp_path / 'predictions.csv'
    listed.write_text('video,label,confidence\n001.mp4,a,0.9\n')
    with opened(sort(tmp_path, '-k', 4)) as page:
        page.set_input_files('#list-file', listed)
        page.wait_for_selector('#tools .message:has-text("nobody has confirmed")')
        listed.write_text('video,label,confirmed\n001.mp4,a,no\n002.mp4,b,yes\n')
        page.set_input_files('#list-file', listed)
        page.wait_for_selector('#tally:has-text("1 video labelled")')
        assert downloaded_labels(page, tmp_path) == {2: 'b'}


def test_the_counts_follow_the_labels(opened, tmp_path):
    with opened(sort(tmp_path, '-k', 4, count=8)) as page:
        page.click('#tabs >> text=Unlabelled')
        page.wait_for_selector('text=8 videos without a label')
        name(page, boxes(page).first, 'a', 'a', 'b')
        assert '5 videos without a label' in page.inner_text('#view')
        assert values(page)[:4] == ['a', 'a', 'b', '']
        page.click('#undo')
        page.wait_for_function('() => document.querySelectorAll("#view figure").length === 6')
        assert '6 videos without a label' in page.inner_text('#view')
