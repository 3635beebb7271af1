import argparse
import importlib
import inspect
import subprocess
import sys

import pytest

from mmvi2clr import apis
from mmvi2clr.cli import COMMANDS, build_parser, main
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


@pytest.mark.parametrize('command', COMMANDS)
def test_a_flag_that_is_given_twice_adds_or_is_refused(command):
    parser = build_parser()._subparsers._group_actions[0].choices[command]
    for action in parser._actions:
        if not action.option_strings or action.nargs == 0:
            continue
        first, second = map(str, action.choices[:2]) if action.choices else ('1', '2')
        if action.metavar == 'KEY=VALUE':
            first, second = 'a=1', 'b=2'
        parsed = argparse.Namespace(**{action.dest: action.default})
        try:
            for value in (first, second):
                action(parser, parsed, [value] if action.nargs == '+' else value, '--flag')
        except SystemExit:
            continue
        assert len(getattr(parsed, action.dest)) == 2, action.option_strings


@pytest.mark.parametrize(
    'line',
    [
        'embed run videos -o a.npz -o b.npz',
        'embed run videos -o a.npz --workers -1',
        'scan videos --workers 0',
        'suggest a.npz -o a.csv --seed -1',
        'split videos -o lists --seed 4294967296',
        'train vi2clr_tiny --seed -1',
        'benchmark vi2clr_tiny --videos videos --seeds 0 -1',
    ],
)
def test_a_flags_impossible_value_is_refused_at_once(line, capsys):
    with pytest.raises(SystemExit, match='2'):
        main(line.split())
    assert line.split()[-1] in capsys.readouterr().err.splitlines()[-1]


def test_the_stack_imports_beside_transformers():
    pytest.importorskip('transformers')
    done = python('import transformers, mmvi2clr, mmaction.models, mmpretrain.models')
    assert done.returncode == 0, done.stderr
