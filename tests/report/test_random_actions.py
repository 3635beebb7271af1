"""After 200 seeded actions, a download equals what a plain dictionary makes of them."""

import random
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from mmvi2clr.report.timeline import Stretch, write_timeline
from tests.report.pages import (
    collection,
    command,
    data_of,
    download,
    downloaded_labels,
    rename,
    rows_of,
    show,
)

pytestmark = pytest.mark.usefixtures('without_pictures')
NAMES = ['a', 'b', 'NA', '007', 'd e', 'é']


def act_200_times(user, weights):
    """An action that is not possible just now returns False."""
    done = Counter()
    while done.total() < 200:
        (action,) = user.draw.choices(list(weights), list(weights.values()))
        done[action] += getattr(user, action)() is not False
    assert min(done[action] for action in weights) >= 2, done


class Labeller:
    """Works in two tabs, and does the same to `labels`, which has a label for each number."""

    def __init__(self, page):
        self.draw = random.Random(0)
        self.labels = dict.fromkeys(range(16), '')
        self.renames = []
        self.lists = []
        self.pages = {Path('sorted/gallery.html').absolute()}
        self.tabs = [page, page.context.new_page()]
        self.file, self.data, self.undoable, self.last = {}, {}, {}, None
        self.cluster()
        for tab in self.tabs:
            self.page = tab
            self.change_page()

    def change_page(self, file=None):
        file = self.file[self.page] = file or self.draw.choice(sorted(self.pages))
        self.page.goto('about:blank')
        self.page.goto(file.as_uri())
        self.data[self.page] = data_of(file)['gallery']
        self.undoable[self.page] = []

    def change_tab(self):
        self.page = self.tabs[1 - self.tabs.index(self.page)]
        # A person takes longer to change tabs than the browser takes to tell the other one.
        self.page.wait_for_function(
            """(given) => Object.entries(given).every(([name, label]) =>
                (labels[listed.names.indexOf(name)] ?? '') === label)""",
            arg={f'{number:03}.mp4': label for number, label in self.labels.items()},
            polling=20,
        )

    def record(self, videos, label, is_rename=False):
        changes = {n: (self.labels[n], label) for n in videos if self.labels[n] != label}
        self.labels.update(dict.fromkeys(videos, label))
        self.last = (changes, len(self.renames), is_rename)
        if changes or is_rename:
            self.undoable[self.page].append(self.last)

    def find(self):
        number = int(self.draw.choice(self.data[self.page]['listed']['names'])[:3])
        show(self.page, f'#find={number:03}')
        return number

    def type(self, box, videos, endings=('enter', 'tap', 'click', 'leave')):
        label, ending = self.draw.choice([*NAMES, '']), self.draw.choice(endings)
        box.fill(label or '-')
        self.record(videos, label)
        if ending == 'enter':
            self.page.keyboard.press('Enter')
        elif ending == 'leave':
            self.change_page()
        else:
            getattr(self.page, ending)('#close' if self.page.is_visible('#close') else 'h1')
            self.page.wait_for_function('() => !typing', polling=10)

    def name_video(self):
        number = self.find()
        self.type(self.page.locator('#view .name-box'), [number])

    def name_cluster(self):
        gallery = self.data[self.page]
        if not gallery['levels']:
            return self.change_page(Path('sorted/gallery.html').absolute()) or False
        clusters = gallery['listed']['clusters'][-1]
        cluster = self.draw.choice(clusters)
        show(self.page, '#show=clusters')
        box = self.page.get_by_label(f'Name Cluster {cluster} at k = {gallery["k"]}', exact=True)
        self.type(box, [number for number, each in enumerate(clusters) if each == cluster])

    def watch(self):
        number = self.find()
        self.page.tap('#start')
        choices = self.page.locator('#viewer .choice')
        if self.draw.random() < 0.3 or not choices.count():
            return self.type(self.page.locator('#viewer .name-box'), [number], ['tap', 'leave'])
        choice = choices.nth(self.draw.randrange(choices.count()))
        label = choice.evaluate('(button) => button.lastChild.data').split(', ')[0]
        self.page.fill('#viewer .name-box', 'half a na')
        self.page.evaluate('watching.since = -Infinity')  # It is no double tap.
        choice.tap()
        self.record([number], label)
        self.page.tap('#close')

    def rename(self):
        before = self.draw.choice(list(self.labels.values()))
        after = self.draw.choice([*NAMES, f'new {len(self.renames)}'])
        if before in ('', after):
            return False
        rename(self.page, before, after)
        self.renames.append((before, after))
        self.record([n for n, each in self.labels.items() if each == before], after, True)

    def rename_in_the_classifiers_page(self):
        if not Path('c.html').exists():
            return False
        self.change_page(Path('c.html').absolute())
        return self.rename()

    def undo(self):
        stack = self.undoable[self.page]
        if not stack or (stack[-1][2] and stack[-1] is not self.last):
            return False
        changes, renames_before, is_rename = stack.pop()
        self.page.click('#undo')
        if is_rename:
            self.renames.pop()
        for number, (before, after) in changes.items():
            if self.labels[number] == after:
                for old, new in self.renames[renames_before:]:
                    before = new if before == old else before
                self.labels[number] = before
        self.last = None

    def download(self):
        if not any(self.labels.values()):
            return False
        expected = {number: label for number, label in self.labels.items() if label}
        assert downloaded_labels(self.page, Path.cwd()) == expected
        self.lists.append(shutil.copy('labels.csv', f'labels ({len(self.lists)}).csv'))

    def some_list(self):
        """A new copy of the latest download, or of any."""
        chosen = self.draw.choice([self.lists[-1], self.draw.choice(self.lists)])
        return shutil.copy(chosen, 'given.csv')

    def run(self, page, *words):
        command(*words)
        self.pages.add(Path(page).absolute())
        self.change_page(Path(page).absolute())

    def cluster(self):
        self.labels[len(self.labels)] = ''
        collection(Path.cwd(), len(self.labels))
        options = ['--labels', self.some_list()] if self.lists else []
        command('cluster', 'own.npz', '-o', 'sorted', '-k', self.draw.randint(4, 8), *options)

    def suggest(self):
        if not self.lists:
            return False
        self.cluster()  # which adds a video to suggest
        self.run('given.html', 'suggest', 'own.npz', '-n', 1, '-o', self.some_list())

    def fit(self):
        listed = self.lists and self.some_list()
        counts = Counter(row['label'] for row in rows_of(listed) if row['label']) if listed else {}
        if sum(count > 1 for count in counts.values()) < 2:
            return False
        self.run('c.html', 'fit', 'own.npz', '--labels', listed, '-o', 'c.pth')


def test_in_the_pages_of_videos(opened, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path('empty.html').touch()
    weights = dict(name_video=12, name_cluster=6, watch=6, rename=3, undo=8, download=6)
    weights |= dict(rename_in_the_classifiers_page=2, change_page=2, change_tab=6)
    with opened(tmp_path / 'empty.html', 720, 600, has_touch=True) as page:
        user = Labeller(page)
        act_200_times(user, weights | dict(cluster=2, suggest=2, fit=3))
        for file in sorted(user.pages):
            user.change_page(file)
            user.download()


class Annotator:
    """Works in timelines, and does the same to `labels`, which has one for each second."""

    LENGTH = 24

    def __init__(self, page):
        self.page, self.draw = page, random.Random(0)
        self.paths = collection(Path.cwd(), 3)
        self.labels = {(path, second): '' for path in self.paths for second in range(self.LENGTH)}
        self.undoable = []
        self.pages = {}
        self.find_activities()

    def write_windows(self, paths):
        starts = np.tile(np.arange(self.LENGTH, dtype=float), len(paths))
        kinds = np.repeat([self.draw.randrange(4) for _ in range(len(starts) // 4)], 4)
        features = np.eye(4)[kinds] + np.random.default_rng(0).normal(0, 0.01, (len(kinds), 4))
        rows = dict(paths=np.repeat(paths, self.LENGTH), starts=starts, ends=starts + 1)
        np.savez('windows.npz', features=features, **rows)

    def find_activities(self):
        folder, paths = self.draw.choice([('first', self.paths[:2]), ('last', self.paths[1:])])
        self.write_windows(paths)
        command('timeline', 'windows.npz', '-o', folder, '-k', self.draw.randint(2, 3))
        self.open(Path(folder, 'timeline.html'), paths)

    def fit(self):
        """Fits on a download, and opens the classifier's own timeline."""
        if len(set(self.labels.values()) - {''}) < 2:
            return False
        self.download()
        self.write_windows(self.paths)
        options = ['--window', 1, '--hop', 1, '-o', 'classifier.pth']
        command('fit', 'windows.npz', '--labels', 'stretches.csv', *options)
        command('timeline', 'classifier.pth', 'windows.npz', '-o', 'fitted')
        self.open(Path('fitted/timeline.html'), self.paths)

    def find_events(self):
        starts = sorted(self.draw.sample(range(0, self.LENGTH, 3), 4))
        events = [Stretch(at, at + 2, None, self.draw.choice(NAMES), 0.8) for at in starts]
        durations = dict.fromkeys(self.paths, self.LENGTH)
        spans = dict.fromkeys(self.paths, events)
        write_timeline(spans, Path('events.html'), {}, durations=durations)
        self.open(Path('events.html'), self.paths)

    def open(self, file, paths):
        self.pages[file] = self.shown = paths
        self.has_events = file in (Path('events.html'), Path('fitted/timeline.html'))
        self.page.goto(file.absolute().as_uri())
        self.undoable.clear()

    def change_page(self):
        self.open(*self.draw.choice(sorted(self.pages.items())))

    def tap(self):
        """Chooses a stretch. Returns its recording, its start and its end."""
        number = self.draw.randrange(len(self.shown))
        self.page.select_option('#recording', str(number))
        width = self.page.locator('#strip').bounding_box()['width']
        self.page.tap('#strip', position={'x': self.draw.uniform(0.05, 0.95) * width, 'y': 8})
        return self.shown[number], *self.times()

    def times(self):
        return [int(self.page.input_value(side)[-2:]) for side in ('#start', '#end')]

    def record(self, path, start, end, label):
        self.labels |= {(path, second): label for second in range(start, end)}

    def name(self):
        path, start, end = self.tap()
        label, before = self.draw.choice([*NAMES, '']), dict(self.labels)
        if not self.has_events:
            assert self.page.input_value('#stretch .name-box') == self.labels[path, start]
        self.page.fill('#stretch .name-box', label or '-')
        self.record(path, start, end, label)
        # Whether the same name again is an edit to undo is the page's own business.
        self.undoable = [*self.undoable, before] if before != self.labels else []
        self.draw.choice([self.tap, self.tap, self.change_page, self.enter])()

    def enter(self):
        self.page.keyboard.press('Enter')

    def confirm(self):
        self.find_events()
        open_rows = self.page.locator('.row', has_text='Not confirmed')
        if not open_rows.count():
            return False
        open_rows.first.locator('button').first.tap()
        path, (start, end) = self.paths[int(self.page.input_value('#recording'))], self.times()
        self.undoable.append(dict(self.labels))
        self.record(path, start, end, self.page.input_value('#stretch .name-box'))
        self.page.tap('#confirm')

    def move_end(self):
        if self.has_events:
            return False
        path, start, end = self.tap()
        if end == self.LENGTH:
            return False
        self.page.tap('#following')
        _, limit = self.times()
        self.page.tap('#previous')
        wanted = self.draw.randint(max(0, start - 1), limit + 1)
        self.page.fill('#end', str(wanted))
        self.draw.choice([self.tap, self.enter])()
        self.page.keyboard.press('Escape')
        if start < wanted < limit and wanted != end:
            self.undoable.append(dict(self.labels))
            ours, theirs = self.labels[path, start], self.labels[path, end]
            self.record(path, start, wanted, ours)
            self.record(path, wanted, limit, theirs)

    def merge(self):
        if self.has_events:
            return False
        path, start, end = self.tap()
        if end == self.LENGTH:
            return False
        self.undoable.append(dict(self.labels))
        self.page.click('#merge')
        self.record(path, *self.times(), self.labels[path, start] or self.labels[path, end])

    def delete(self):
        path, start, end = self.tap()
        if not self.page.is_enabled('#delete'):
            return False
        self.undoable.append(dict(self.labels))
        self.page.click('#delete')
        self.record(path, start, end, '')

    def rename(self):
        before = self.labels[self.draw.choice(self.shown), self.draw.randrange(self.LENGTH)]
        after = self.draw.choice(NAMES)
        if before in ('', after):
            return False
        self.undoable.append(dict(self.labels))
        self.page.wait_for_timeout(150)  # until the classes have been drawn anew
        self.page.get_by_label(f'Name class {before}', exact=True).fill(after)
        self.enter()
        self.labels = {at: after if each == before else each for at, each in self.labels.items()}

    def undo(self):
        if not self.undoable:
            return False
        self.page.click('#undo')
        self.labels = self.undoable.pop()

    def download(self):
        if not any(self.labels.values()):
            return False
        found = dict.fromkeys(self.labels, '')
        for row in rows_of(download(self.page, Path('stretches.csv'))):
            label = row['label'].removeprefix("'") if row['confirmed'] == 'yes' else ''
            for second in range(int(row['start']), int(row['end'])):
                found[row['video'], second] = label
        assert found == self.labels


def test_in_timelines(opened, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path('empty.html').touch()
    weights = dict(name=12, confirm=2, move_end=8, merge=8, delete=3, rename=4, undo=6, download=8)
    with opened(tmp_path / 'empty.html', 720, 600, has_touch=True) as page:
        user = Annotator(page)
        act_200_times(user, weights | dict(change_page=3, find_activities=5, fit=2))
        user.download()
