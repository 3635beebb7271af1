import importlib
import inspect
import subprocess
import sys

import pytest

from mmvi2clr import apis
from mmvi2clr.cli import COMMANDS, main
from tests.runs import ROOT


def python(code):
    return subprocess.run([sys.executable, '-c', code], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize('command', COMMANDS)
def test_every_command_has_a_twin_that_its_module_does_not_hide(command):
    assert command in apis.__all__
    twin = getattr(apis, command)
    importlib.import_module(twin.__module__)
    assert inspect.isfunction(twin) and getattr(apis, command) is twin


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
