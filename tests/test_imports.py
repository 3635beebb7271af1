"""A command imports only what it needs, for torch and OpenMMLab take seconds to load."""

import subprocess
import sys

import pytest

from tests.apis.test_cluster import blobs

OPENMMLAB = {'mmengine', 'mmcv', 'mmaction', 'mmpretrain'}


def imported_by(code, folder):
    code += '\nimport sys; print(*sys.modules)'
    done = subprocess.run([sys.executable, '-c', code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def imported_by_commands(lines, folder):
    calls = [f'assert main({line.split()}) == 0' for line in lines]
    return imported_by('\n'.join(['from mmvi2clr.cli import main', *calls]), folder)


@pytest.fixture
def project(videos, tmp_path):
    paths = sorted(map(str, videos.glob('s*/*.mp4')))
    embeddings, _ = blobs(paths, classes=2)
    embeddings.ends[:] = 1
    embeddings.save(tmp_path / 'stored.npz')
    rows = [f'{path}#t=0,1 {label}' for path, label in zip(paths, 'abab', strict=False)]
    (tmp_path / 'labels.txt').write_text('\n'.join(rows))
    (tmp_path / 'train.csv').write_text(
        'label,youtube_id,time_start,time_end,split\nyoga,aaaaaaaaaaa,1,11,train\n'
    )
    (tmp_path / 'videos').symlink_to(videos)
    return tmp_path


def test_help_and_the_apis_package_import_nothing_slow(tmp_path):
    code = 'import mmvi2clr.apis, mmvi2clr.cli; mmvi2clr.cli.build_parser().format_help()'
    assert not imported_by(code, tmp_path) & {'torch', 'numpy', 'cv2', 'av', *OPENMMLAB}


def test_commands_without_tensors_import_no_torch(project):
    lines = [
        'configs',
        'lists kinetics train.csv lists',
        'scan videos/spin --workers 1',
        'prepare videos/spin small --workers 1',
        'split videos -o split',
        'suggest stored.npz -n 2 --labels labels.txt -o next.csv',
        'predict stored.npz --labels labels.txt -o all.csv',
    ]
    assert not imported_by_commands(lines, project) & {'torch', *OPENMMLAB}


def test_commands_without_a_network_import_no_openmmlab(project):
    lines = ['cluster stored.npz --labels labels.txt -o sorted', 'timeline stored.npz -o timeline']
    assert not imported_by_commands(lines, project) & OPENMMLAB
