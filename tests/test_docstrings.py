"""Every public class and function says what it takes, and shows an example."""

import inspect
import re

from tools.reference import exported, registered


def own_arguments(item):
    """A constructor that is inherited is described where it is written."""
    if inspect.isclass(item) and not {'__init__', '_fields'} & vars(item).keys():
        return []
    arguments = inspect.signature(item).parameters.values()
    return [each.name for each in arguments if not str(each).startswith('*')]


def test_public_names_document_their_arguments_and_have_an_example():
    groups = [*registered().values(), *exported().values()]
    faults = []
    for item in (item for group in groups for item in group):
        docstring = item.__doc__ or ''
        missing = [name for name in own_arguments(item) if not re.search(rf'\b{name}\b', docstring)]
        if 'Example:' not in docstring:
            missing.append('an example')
        if missing:
            faults.append(f'{item.__module__}.{item.__name__} lacks {", ".join(missing)}')
    assert not faults, '\n'.join(faults)
