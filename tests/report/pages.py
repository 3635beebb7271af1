"""Building a report, and reading its data back."""

import json
import re
import shutil

from mmvi2clr.cli import main


def report(work_dir, *options):
    assert main(['report', str(work_dir), *map(str, options)]) == 0
    return work_dir / 'report.html'


def data_of(file):
    return json.loads(re.search(r'id="data">(.*?)</script>', file.read_text())[1])


def copy_of(runner, tmp_path):
    return shutil.copytree(runner.work_dir, tmp_path / 'moved')
