"""Building pages, working in them, and reading their data back."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np

from mmvi2clr.cli import main


def report(work_dir, *options):
    assert main(['report', str(work_dir), *map(str, options)]) == 0
    return work_dir / 'report.html'


def data_of(file):
    return json.loads(re.search(r'id="data">(.*?)</script>', file.read_text())[1])


def copy_of(runner, tmp_path):
    return shutil.copytree(runner.work_dir, tmp_path / 'moved')


def sort(project, *options, count=32, classes=4):
    """The gallery of `project/videos`, whose files are no videos. File n is of class n % classes,
    and each class has two parts."""
    paths = [project / 'videos' / f'{number:03}.mp4' for number in range(count)]
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for path in paths:
        path.write_text(path.name)
    numbers = np.arange(count)
    features = np.eye(classes)[numbers % classes], np.eye(2 * classes)[numbers % (2 * classes)]
    noise = np.random.default_rng(0).normal(0, 0.02, (count, 3 * classes))
    np.savez(project / 'own.npz', paths=list(map(str, paths)), features=np.hstack(features) + noise)
    arguments = [project / 'own.npz', '-o', project / 'sorted', *options]
    assert main(['cluster', *map(str, arguments)]) == 0
    return project / 'sorted/gallery.html'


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
    return {int(Path(row['video']).stem): row['label'] for row in rows}
