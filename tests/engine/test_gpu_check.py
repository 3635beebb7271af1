import subprocess
import sys

from tests.runs import ROOT


def test_every_check_runs_at_a_small_size(videos, tmp_path):
    flags = ['--small', '--videos', videos, '--work-dir', tmp_path]
    done = subprocess.run(
        [sys.executable, ROOT / 'benchmarks/gpu_check.py', *flags], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr + (tmp_path / 'checks.log').read_text()[-3000:]
    rows = [line.split('|')[1:5] for line in done.stdout.splitlines() if 'clips/s' in line]
    assert len(rows) == 7
    assert all(float(ours) > 0 and float(peer) > 0 for _, ours, peer, _ in rows)
    assert 'GPU tests' in done.stdout and 'FINCH on 500' in done.stdout
