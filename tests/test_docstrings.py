"""Every public class and function says what it takes, and every example runs."""

import doctest
import inspect
import re
from importlib import import_module

import pytest

from tests.runs import ROOT
from tools.reference import exported, registered


def own_arguments(item):
    """A constructor that is inherited is described where it is written."""
    if inspect.isclass(item) and not {'__init__', '_fields'} & vars(item).keys():
        return []
    arguments = inspect.signature(item).parameters.values()
    return [each.name for each in arguments if not str(each).startswith('*')]


def test_public_names_document_their_arguments():
    groups = [*registered().values(), *exported().values()]
    faults = []
    for item in (item for group in groups for item in group):
        docstring = item.__doc__ or ''
        missing = [name for name in own_arguments(item) if not re.search(rf'\b{name}\b', docstring)]
        if missing:
            faults.append(f'{item.__module__}.{item.__name__} lacks {", ".join(missing)}')
    assert not faults, '\n'.join(faults)


WITH_EXAMPLES = [
    '.'.join(path.relative_to(ROOT).with_suffix('').parts)
    for path in sorted(ROOT.glob('mmvi2clr/**/*.py'))
    if '>>> ' in path.read_text('utf-8')
]


@pytest.mark.parametrize('module', WITH_EXAMPLES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(module), optionflags=doctest.ELLIPSIS)
    assert attempted and not failed
