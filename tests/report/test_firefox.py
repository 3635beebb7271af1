"""The main jobs in Firefox, where each page that is opened as a file has a storage of its own."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from mmvi2clr.report.timeline import write_timeline
from mmvi2clr.video.writing import write_video
from tests.report.pages import command, rows_of, sort

pytestmark = pytest.mark.usefixtures('without_pictures')

OFFLINE = {
    'app.update.disabledForTesting': True,
    'datareporting.policy.dataSubmissionEnabled': False,
    'datareporting.healthreport.uploadEnabled': False,
    'toolkit.telemetry.enabled': False,
    'network.dns.disabled': True,
    'network.captive-portal-service.enabled': False,
    'network.connectivity-service.enabled': False,
    'media.gmp-manager.updateEnabled': False,
}
ENTER, ESCAPE = '\ue007', '\ue00c'


class Firefox:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def open(self, file):
        self.driver.navigate(Path(file).absolute().as_uri())

    def find(self, selector):
        return self.until(lambda: self.driver.find_elements('css selector', selector))[0]

    def until(self, condition):
        from marionette_driver import Wait

        return Wait(self.driver, timeout=30).until(lambda _: condition())

    def value(self, expression):
        return self.driver.execute_script(f'return {expression}', sandbox=None)

    def press(self, keys):
        self.driver.actions.sequence('key', 'keyboard').send_keys(keys).perform()

    def download(self):
        """The file, which lands in the working directory under the name that the page gave it."""
        self.find('#download').click()
        files = self.until(lambda: [f for f in self.downloads.glob('*.csv') if f.stat().st_size])
        return Path(shutil.move(files[0], files[0].name))


@pytest.fixture(scope='module')
def firefox(tmp_path_factory):
    program = shutil.which('firefox-esr') or shutil.which('firefox')
    if not program:
        pytest.skip('needs Firefox on the PATH')
    from marionette_driver.marionette import Marionette

    folder = tmp_path_factory.mktemp('firefox')
    prefs = {
        **OFFLINE,
        'browser.download.folderList': 2,
        'browser.download.dir': str(folder),
        'browser.download.alwaysOpenPanel': False,
        'security.fileuri.strict_origin_policy': True,  # as users have it, and Marionette has not
    }
    driver = Marionette(
        '127.0.0.1',
        0,
        app='fxdesktop',
        bin=program,
        prefs=prefs,
        headless=True,
        gecko_log=str(folder),
    )
    try:
        driver.start_session()
        yield Firefox(driver, folder)
    finally:
        driver.cleanup()


def labels_in(file):
    return {int(Path(row['video']).stem): row['label'] for row in rows_of(file)}


def test_following_the_pages_advice_brings_every_label_to_the_classifier(
    firefox, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    firefox.open(sort(tmp_path, '-k', 4, count=16))
    assert 'keeps each page’s labels apart' in firefox.find('#partial').text
    firefox.find('#view .name-box').click()
    firefox.press(f'a{ENTER}007{ENTER}')
    firefox.driver.refresh()
    first = firefox.download()
    assert first.name == 'labels_of_gallery.csv' and len(labels_in(first)) == 8

    command('suggest', 'own.npz', '-n', 3, '-o', 'next.csv')
    firefox.open('next.html')
    assert firefox.find('#tally').text.startswith('0 videos')
    firefox.find('#start').click()
    firefox.press(f'Push{ENTER}Pu')
    firefox.find('#choices button').click()
    firefox.press('11')
    firefox.driver.go_back()
    firefox.until(lambda: not firefox.find('#viewer').is_displayed())
    second = firefox.download()
    assert list(labels_in(second).values()) == ['Push'] * 3

    command('fit', 'own.npz', '--labels', first, '--labels', second, '-o', 'c.pth')
    firefox.open('c.html')
    assert labels_in(firefox.download()) == labels_in(first) | labels_in(second)
    firefox.find('[href="#show=classes"]').click()
    firefox.find('[aria-label="Name class Push"]').send_keys(f'Ups{ENTER}')
    third = firefox.download()
    assert sum('Ups' in each for each in labels_in(third).values()) == 3

    # A later download brings a page's own earlier labels up to date.
    command('suggest', 'own.npz', '-n', 1, '-o', 'next.csv', '--labels', third)
    firefox.open('next.html')
    assert labels_in(firefox.download()) == labels_in(third)


def test_a_timeline_is_played_named_and_corrected_after_a_move(firefox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video('old/0.mp4', np.zeros((30, 32, 32, 3), np.uint8), fps=1)
    write_timeline({'old/0.mp4': [(0, 10, 0), (10, 30, 1)]}, Path('old/timeline.html'), {})
    Path('old').rename('new')
    firefox.open('new/timeline.html')
    firefox.find('#stretch .name-box').click()
    firefox.press(f'rest{ENTER}fall')
    firefox.find('#previous').click()
    firefox.find('#end').click()
    firefox.find('#end').clear()
    firefox.find('#end').send_keys(f'12{ENTER}')
    rows = [tuple(row.values())[:4] for row in rows_of(firefox.download())]
    video = str(tmp_path / 'new/0.mp4')
    assert rows == [(video, '0', '12', 'rest'), (video, '12', '30', 'fall')]
    firefox.find('#following').click()
    firefox.until(lambda: firefox.value('document.querySelector("video").currentTime') == 12)


def test_a_file_that_it_cannot_play_is_not_just_called_missing(firefox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path('0.avi').write_bytes(b'RIFF\0\0\0\0AVI ')
    write_timeline({'0.avi': [(0, 10, 0), (10, 30, 1)]}, Path('timeline.html'), {})
    firefox.open('timeline.html')
    assert 'cannot play the file' in firefox.find('.fallback > small').text


def test_a_page_that_was_sent_alone_lists_the_videos_where_they_are(firefox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    firefox.open(sort(tmp_path / 'project', '-k', 4).rename('mailed.html'))
    firefox.find('#view .name-box').send_keys(f'a{ENTER}')
    assert rows_of(firefox.download())[0]['video'].startswith(f'{tmp_path}/project/videos/')
