"""Building pages, working in them, and reading their data back."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np

from mmvi2clr.cli import main

PHONE = dict(width=360, height=640, has_touch=True, is_mobile=True)


def command(*words):
    assert main(list(map(str, words))) == 0


def report(work_dir, *options):
    command('report', work_dir, *options)
    return work_dir / 'report.html'


def data_of(file):
    return json.loads(re.search(r'id="data">(.*?)</script>', file.read_text())[1])


def copy_of(runner, tmp_path):
    return shutil.copytree(runner.work_dir, tmp_path / 'moved')


def collection(project, count=32, classes=4):
    """The paths of `project/videos`, whose files are no videos, with features in `own.npz`.
    File n is of class n % classes, and each class has two parts."""
    paths = [project / 'videos' / f'{number:03}.mp4' for number in range(count)]
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for path in paths:
        if not path.exists():
            path.write_text(path.name)
    numbers = np.arange(count)
    features = np.eye(classes)[numbers % classes], np.eye(2 * classes)[numbers % (2 * classes)]
    noise = np.random.default_rng(0).normal(0, 0.02, (count, 3 * classes))
    np.savez(project / 'own.npz', paths=list(map(str, paths)), features=np.hstack(features) + noise)
    return list(map(str, paths))


def sort(project, *options, **sizes):
    """The gallery of that collection."""
    collection(project, **sizes)
    command('cluster', project / 'own.npz', '-o', project / 'sorted', *options)
    return project / 'sorted/gallery.html'


def show(page, address):
    """Goes to a view, and waits until it is drawn."""
    page.evaluate(
        """(address) => new Promise((done) => {
            if (location.hash === address) return setTimeout(done);
            addEventListener('hashchange', () => done(), { once: true });
            location.hash = address;
        })""",
        address,
    )


def label(page, labels):
    """Finds each video by its number, and types its label."""
    for number, each in labels.items():
        page.fill('#find', f'{number:03}')
        name(page, page.locator('#view .name-box').first, each)


def rename(page, before, after):
    show(page, '#show=classes')
    name(page, page.get_by_label(f'Name class {before}', exact=True), after)


def name(page, box, *names):
    """Types each name and Enter, starting in `box`."""
    box.focus()
    for each in names:
        page.keyboard.type(each)
        page.keyboard.press('Enter')


def download(page, target):
    with page.expect_download() as pending:
        page.click('#download')
    pending.value.save_as(target)
    return target


def rows_of(file):
    with open(file, encoding='utf-8-sig', newline='') as table:
        return list(csv.DictReader(table))


def downloaded_labels(page, folder):
    """By the number in each file's name."""
    if page.is_disabled('#download'):
        return {}
    rows = rows_of(download(page, folder / 'labels.csv'))
    labels = {int(Path(row['video']).stem): row['label'].removeprefix("'") for row in rows}
    return {number: each for number, each in labels.items() if each}


def table(page, folder):
    """The start, end and label of each row that a timeline downloads."""
    rows = rows_of(download(page, folder / 'stretches.csv'))
    return [(float(row['start']), float(row['end']), row['label']) for row in rows]
