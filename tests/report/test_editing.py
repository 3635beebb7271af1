"""In the viewer, an edit goes to the video that the user was looking at, and to no other."""

import pytest

from mmvi2clr.report.review import write_suggestions
from tests.report.pages import PHONE, collection, downloaded_labels, rename

pytestmark = pytest.mark.usefixtures('without_pictures')
GIVEN = dict(enumerate(['PushUps', 'PushUps', 'Squats', 'Lunges', 'Dips', 'Plank'], 4))


@pytest.fixture
def file(tmp_path):
    """Asks for the labels of videos 0 to 3."""
    labels = [GIVEN.get(number, '') for number in range(10)]
    write_suggestions(tmp_path / 'next.html', collection(tmp_path, 10), range(4), labels)
    return tmp_path / 'next.html'


def choice(page, text):
    return page.locator('#choices button', has_text=text)


def keys_of(page):
    return page.locator('#choices button').all_text_contents()


def given_in(page, folder):
    page.click('#close')
    return {n: each for n, each in downloaded_labels(page, folder).items() if n < 4}


@pytest.mark.parametrize('press,options', [('click', {}), ('tap', PHONE)])
def test_a_button_replaces_a_name_that_was_begun(file, opened, tmp_path, press, options):
    with opened(file, **options) as page:
        page.click('#start')
        page.keyboard.type('Pus')
        page.evaluate('performance.now = () => 1e9')  # The video has been watched for a while.
        getattr(choice(page, 'PushUps'), press)()
        assert page.inner_text('#watched') == '001.mp4' and len(keys_of(page)) == 5
        page.keyboard.press('2')
        page.keyboard.type('left open')
        getattr(page, press)('#following')
        assert given_in(page, tmp_path) == {0: 'PushUps', 1: 'Squats', 2: 'left open'}


def test_a_class_keeps_its_key_whatever_the_counts_and_its_name(file, opened, tmp_path):
    with opened(file) as page:
        page.click('#start')
        keys = keys_of(page)
        for key in ('5', '5', '5', 'Escape'):
            page.keyboard.press(key)
        for reopen in (lambda: None, page.reload):
            reopen()
            page.click('#start')
            assert keys_of(page) == keys and keys[4] == '5Plank'
            page.keyboard.press('Escape')
        rename(page, 'Squats', 'Air squats')
        write_suggestions(tmp_path / 'other.html', collection(tmp_path, 10), [3])
        page.goto((tmp_path / 'other.html').as_uri())
        page.click('#start')
        assert [each for each in keys_of(page) if 'Plank' in each] == ['5Plank']
        page.goto(file.as_uri())
        page.click('#start')
        assert keys_of(page) == [each.replace('Squats', 'Air squats') for each in keys]


def double_click(page):
    choice(page, 'Squats').dblclick()


def double_tap(page):
    box = choice(page, 'Squats').bounding_box()
    page.evaluate('performance.now = () => 1e9')  # however slow the machine, no time passes
    for _ in range(2):
        page.touchscreen.tap(box['x'] + 20, box['y'] + 10)


def held_key(page):
    for _ in range(3):
        page.keyboard.down('2')
    page.keyboard.up('2')


@pytest.mark.parametrize('gesture', [double_click, double_tap, held_key])
def test_one_gesture_labels_one_video(file, opened, tmp_path, gesture):
    with opened(file, has_touch=True) as page:
        page.click('#start')
        page.evaluate('performance.now = () => 1e8')
        gesture(page)
        assert given_in(page, tmp_path) == {0: 'Squats'}


def test_a_key_after_the_last_video_changes_nothing(file, opened, tmp_path):
    with opened(file) as page:
        page.click('#start')
        for key in [*'11123', 'Delete', 'x', 'Enter']:
            page.keyboard.press(key)
        assert given_in(page, tmp_path) == {0: 'PushUps', 1: 'PushUps', 2: 'PushUps', 3: 'Squats'}


def test_on_a_phone_the_viewer_is_all_in_view_and_back_closes_it(opened, tmp_path):
    addresses = collection(tmp_path, 12)
    labels = [*(f'a long name of class {number}' for number in range(9)), '', '', '']
    write_suggestions(tmp_path / 'next.html', addresses, [9, 10, 11], labels)
    with opened(tmp_path / 'next.html', **PHONE) as page:
        page.tap('#tabs >> text=Unlabelled')
        page.wait_for_selector('text=3 videos without a label')
        page.tap('#start')
        for part in ('#close', '#screen', '#choices', '#viewer-name', '#following'):
            box = page.locator(part).bounding_box()
            assert 0 <= box['y'] <= 640 - box['height'], part
        assert page.locator('#screen').bounding_box()['height'] >= 200
        page.keyboard.type('begun')
        page.go_back()
        page.wait_for_selector('#viewer', state='hidden')
        assert page.url.endswith('#show=unlabelled')
        assert downloaded_labels(page, tmp_path)[9] == 'begun'

        # A viewer that was closed by its button leaves no step for Back to stumble on.
        page.tap('#start')
        page.tap('#close')
        page.evaluate('history.back()')
        page.wait_for_selector('#tabs [aria-current=true]:text("To label")')
