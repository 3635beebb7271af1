"""Runs of tools/dist_train.sh, as one machine or as several on loopback."""

import os
import subprocess
import sys

from tests.runs import ROOT, free_port

TIMEOUT = 180


def _environment():
    paths = os.pathsep.join([str(ROOT), os.environ.get('PYTHONPATH', '')])
    own = {'PORT': str(free_port()), 'MASTER_ADDR': '127.0.0.1', 'PYTHONPATH': paths}
    return os.environ | own | {'PYTHON': sys.executable, 'OMP_NUM_THREADS': '1'}


def run_script(*command):
    """On the CPU, since its ranks may outnumber the GPUs."""
    environment = _environment() | {'CUDA_VISIBLE_DEVICES': ''}
    subprocess.run(command, env=environment, check=True, timeout=TIMEOUT)


def dist_train(folders, config, *flags, environments=None):
    """Starts a node of one rank in each folder, working in its `run`. Returns what each printed."""
    shared = _environment() | {'NNODES': str(len(folders))}
    command = [ROOT / 'tools/dist_train.sh', config, '1', '--work-dir', 'run', *flags]
    nodes = []
    try:
        for rank, folder in enumerate(folders):
            folder.mkdir(exist_ok=True)
            own = {'NODE_RANK': str(rank), **(environments[rank] if environments else {})}
            with (folder / 'output').open('w') as output:
                streams = {'stdout': output, 'stderr': subprocess.STDOUT}
                nodes.append(subprocess.Popen(command, cwd=folder, env=shared | own, **streams))
        for node in nodes:
            node.wait(TIMEOUT)
    finally:
        for node in nodes:
            node.terminate()  # The launcher passes it on to its rank.
        outputs = [(folder / 'output').read_text() for folder in folders]
        print(*outputs, sep='\n')
    assert [node.returncode for node in nodes] == [0] * len(nodes)
    return outputs
