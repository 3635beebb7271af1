"""Both promises: a program, a config and files from release 1 go on working."""

import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def release(real_data, tmp_path):
    """A scratch copy of what a user stored with commit 4c36fd8."""
    folder = real_data.parent / 'release-1'
    if not folder.is_dir():
        pytest.skip(f'{folder} does not hold the files of release 1')
    copy = shutil.copytree(folder, tmp_path / 'release', copy_function=shutil.copyfile)
    for path in (copy, *copy.rglob('*/')):
        path.chmod(0o755)
    return copy


def test_the_program_of_release_1_runs(release):
    done = subprocess.run(
        [sys.executable, 'program.py'], cwd=release, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == 'ok'
