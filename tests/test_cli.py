import subprocess
import sys

import pytest

from mmvi2clr.cli import COMMANDS, main
from tests.runs import ROOT


def python(code):
    return subprocess.run([sys.executable, '-c', code], cwd=ROOT, capture_output=True, text=True)


def test_help_imports_nothing_slow():
    done = python(
        'import sys; from mmvi2clr.cli import build_parser; build_parser().format_help();'
        'print(*{"torch", "numpy", "mmengine", "cv2", "av"} & set(sys.modules))'
    )
    assert (done.returncode, done.stdout.strip()) == (0, '')


@pytest.mark.parametrize('command', COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match='0'):
        main([command, '--help'])
    assert f'usage: mmvi2clr {command}' in capsys.readouterr().out


@pytest.mark.parametrize(
    'line',
    [
        'train absent',
        'train vi2clr_tiny --videos absent',
        'embed absent . -o out.npz',
        'evaluate absent --videos . --val-videos .',
        'benchmark vi2clr_tiny --videos absent',
        'export absent --video out.pth',
        'cluster absent . -o out',
        'search absent . .',
        'report absent',
        'demo --videos absent',
        'scan absent',
        'prepare absent out',
    ],
)
def test_a_missing_input_is_named_in_one_line(line, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(line.split()) == 1
    last = capsys.readouterr().err.splitlines()[-1]
    assert last.startswith(f'mmvi2clr {line.split()[0]}: error: ') and 'absent' in last


def test_the_stack_imports_beside_transformers():
    pytest.importorskip('transformers')
    done = python('import transformers, mmvi2clr, mmaction.models, mmpretrain.models')
    assert done.returncode == 0, done.stderr
