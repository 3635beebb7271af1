"""The pages of one project share their labels, and only the user takes one away."""

import shutil
from pathlib import Path

import pytest

from mmvi2clr.lists.videos import Videos
from mmvi2clr.report.review import write_predictions, write_suggestions
from tests.report.pages import (
    collection,
    command,
    download,
    downloaded_labels,
    label,
    name,
    rename,
    rows_of,
    show,
    sort,
)

pytestmark = pytest.mark.usefixtures('without_pictures')
EIGHT = dict(enumerate('abcdabcd'))


@pytest.fixture
def page(opened, tmp_path, monkeypatch):
    """A gallery in which eight videos have been labelled, and downloaded as labels.csv."""
    monkeypatch.chdir(tmp_path)
    with opened(sort(tmp_path, '-k', 4)) as page:
        label(page, EIGHT)
        download(page, 'labels.csv')
        yield page


def visit(page, file):
    page.goto(Path(file).absolute().as_uri())


def labels_in(page, *files):
    """What the last of the pages downloads, once each has been opened."""
    for file in files:
        visit(page, file)
    Path('downloads').mkdir(exist_ok=True)
    return downloaded_labels(page, Path('downloads'))


def name_of_download(page):
    with page.expect_download() as pending:
        page.click('#download')
    return pending.value.suggested_filename


def test_running_suggest_twice_clears_nothing(page):
    command('suggest', 'own.npz', '-n', 3, '-o', 'labels.csv')
    visit(page, 'labels.html')
    name(page, page.locator('#view .name-box').first, 'x', 'y', 'z')
    expected = labels_in(page)
    for _ in range(2):
        command('suggest', 'own.npz', '-n', 3, '-o', 'labels.csv')
    assert len(expected) == 11 and labels_in(page, 'labels.html') == expected
    command('cluster', 'own.npz', '-o', 'sorted', '--labels', 'labels.csv')
    assert labels_in(page, 'sorted/gallery.html') == expected


def test_a_copy_of_an_older_list_clears_nothing_and_takes_nothing_back(page):
    label(page, {0: 'changed', 8: 'a', 9: 'b'})
    expected = labels_in(page)
    command('fit', 'own.npz', '--labels', shutil.copy('labels.csv', 'old.csv'), '-o', 'c.pth')
    assert labels_in(page, 'c.html') == expected == {**EIGHT, 0: 'changed', 8: 'a', 9: 'b'}
    assert 'differ on 1 video' in page.inner_text('#differ')
    assert labels_in(page, 'sorted/gallery.html') == expected


def test_a_download_that_was_corrected_wins_and_only_an_emptied_label_clears(page):
    label(page, {3: 'typed since', 4: 'typed since'})
    lines = Path('labels.csv').read_text('utf-8-sig').splitlines()
    lines[1] = lines[1].replace('"a"', 'corrected')
    lines[2] = lines[2].replace('"b"', '')
    lines[5] = lines[5].replace('"a"', 'corrected too')
    del lines[3]
    Path('labels.csv').write_text('\n'.join(lines))
    gallery = sort(Path.cwd(), '-k', 4, '--labels', 'labels.csv')
    expected = {**EIGHT, 0: 'corrected', 3: 'typed since', 4: 'typed since'}
    del expected[1]
    assert labels_in(page, gallery) == labels_in(page, gallery) == expected
    assert 'differ on 4 videos' in page.inner_text('#differ')
    page.click('#differ a')
    page.click('text=Browser: b')
    assert 'differ on 3 videos' in page.inner_text('#differ')
    assert labels_in(page, gallery) == {**expected, 1: 'b'}


def test_a_list_of_ones_own_fills_gaps_and_can_empty_only_what_it_gave(page):
    for text, added in (('x', {10: 'x'}), ('y', {10: 'y'}), ('', {})):
        rows = ['video,label', 'videos/000.mp4,other', 'videos/001.mp4,', f'videos/010.mp4,{text}']
        Path('mine.csv').write_text('\n'.join(rows))
        command('cluster', 'own.npz', '-o', 'mine', '--labels', 'mine.csv')
        assert labels_in(page, 'mine/gallery.html', 'sorted/gallery.html') == EIGHT | added


def test_a_cleared_label_stays_cleared_when_the_download_follows_an_older_list(page):
    label(page, {0: '-'})
    listed = Videos(['labels.csv', download(page, 'newer.csv')]).read()
    assert listed.label_names() == ['', *'bcdabcd']


def test_names_read_back_exactly(page):
    names = ['NA', '007', '01', '1', 'null', "'quoted", '1.50', 'walk, sit', '-1', '=A1', '?', 'É']
    label(page, dict(enumerate(names)))
    assert Videos(download(page, 'labels.csv')).read().label_names() == names
    label(page, dict.fromkeys(range(len(names)), 'other'))
    page.set_input_files('#list-file', 'labels.csv')
    page.wait_for_selector('#tools .message:has-text("Loaded 12")')
    assert Videos(download(page, 'again.csv')).read().label_names() == names


def test_a_page_of_some_videos_downloads_the_labels_of_all(page):
    write_suggestions(Path('some.html'), collection(Path.cwd())[6:12], [2])
    visit(page, 'some.html')
    label(page, {11: 'new'})
    assert labels_in(page) == {**EIGHT, 11: 'new'} and name_of_download(page) == 'labels.csv'


def test_in_a_new_browser_a_download_has_the_whole_list_that_the_page_was_given(page, opened):
    collection(Path.cwd(), count=4)
    command('cluster', 'own.npz', '-o', 'few', '--labels', 'labels.csv')
    with opened(Path('few/gallery.html').absolute()) as fresh:
        assert labels_in(fresh) == EIGHT


def test_a_download_that_may_lack_labels_is_not_called_labels_csv(page, opened):
    write_predictions(Path('new.html'), collection(Path.cwd())[20:22], ['a', 'b'], [0.5, 0.6])
    with opened(Path('new.html').absolute()) as fresh:
        fresh.locator('.guess').first.click()
        assert name_of_download(fresh) == 'labels_of_new.csv'
        assert '--labels' in fresh.inner_text('#partial')


def test_another_projects_labels_and_renames_stay_out(page):
    other = Path('other/videos/100.mp4').absolute()
    other.parent.mkdir(parents=True)
    other.write_text('other')
    write_suggestions(Path('other.html'), [str(other)], [0])
    visit(page, 'other.html')
    label(page, {100: 'a'})
    rename(page, 'a', 'z')
    assert labels_in(page) == {100: 'z'} and name_of_download(page) == 'labels.csv'
    assert labels_in(page, 'sorted/gallery.html') == EIGHT


def test_a_replaced_file_does_not_inherit_the_label(page):
    Path('videos/000.mp4').write_text('another video')
    assert 0 not in labels_in(page, sort(Path.cwd(), '-k', 4))


@pytest.mark.parametrize(
    'transfer,folder', [(shutil.move, 'elsewhere'), (shutil.copytree, 'videos')]
)
def test_the_videos_of_other_pages_follow_a_move_but_not_a_copy(page, transfer, folder):
    transfer('videos', 'elsewhere')
    write_suggestions(Path('some.html'), [str(Path('elsewhere/001.mp4').absolute())], [0])
    visit(page, 'some.html')
    paths = [Path(row['video']) for row in rows_of(download(page, 'labels.csv'))]
    assert len(paths) == 8 and {path.parent for path in paths[1:]} == {Path(folder).absolute()}


def test_a_rename_holds_for_predictions_and_in_every_page(page):
    command('fit', 'own.npz', '--labels', 'labels.csv', '-o', 'c.pth')
    visit(page, 'c.html')
    rename(page, 'a', 'apple')
    show(page, '#find=008')
    page.click('#start')
    page.keyboard.press('Enter')
    page.keyboard.press('Escape')
    expected = {**EIGHT, 0: 'apple', 4: 'apple', 8: 'apple'}
    assert labels_in(page) == expected

    # Also in a page that is written later, from the list with the old name.
    command('fit', 'own.npz', '--labels', 'labels.csv', '-o', 'c.pth')
    assert labels_in(page, 'sorted/gallery.html', 'c.html') == expected
    assert page.inner_text('[data-at="12"] .guess').startswith('apple?')


def test_two_classes_can_swap_names_and_a_rename_can_be_undone(page):
    for before, after in (('a', 'spare'), ('b', 'a'), ('spare', 'b'), ('c', 'd')):
        rename(page, before, after)
    page.click('#undo')
    swapped = dict(enumerate('bacdbacd'))
    assert labels_in(page) == swapped
    command('fit', 'own.npz', '--labels', 'downloads/labels.csv', '-o', 'c.pth')
    assert labels_in(page, 'c.html') == swapped
    guesses = [page.inner_text(f'[data-at="{at}"] .guess')[0] for at in range(8, 12)]
    assert guesses == list('bacd')
