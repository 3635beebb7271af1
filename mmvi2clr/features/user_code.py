"""The source of a network's components that are the user's own."""

import ast
import hashlib
import inspect
import os
import sys
import sysconfig
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import nn

_LIBRARIES = {
    *('mmvi2clr', 'mmengine', 'mmcv', 'mmaction', 'mmpretrain'),
    *('torch', 'torchvision', 'timm', 'transformers'),
    *sys.stdlib_module_names,
} - {'__main__'}
_INSTALLED = (sysconfig.get_path('purelib'), sysconfig.get_path('platlib'))


def user_code(*networks: 'nn.Module') -> tuple[str, list[str]]:
    """A digest of that source, which is '' if there is none, and the files that hold it.

    It covers the components' classes and forward hooks, and whatever of the user's those name.
    Comments, and the rest of their files, do not count.
    """
    waiting: list[Any] = []
    for layer in (layer for network in networks for layer in network.modules()):
        waiting += [type(layer), *layer._forward_pre_hooks.values(), *layer._forward_hooks.values()]
    waiting = [each for each in dict.fromkeys(waiting) if _package_of(each) not in _LIBRARIES]
    packages = set(map(_package_of, waiting))
    texts = {}
    while waiting:
        code = waiting.pop()
        if code not in texts and _is_users(code, packages):
            parts = list(_parts_of(code))
            texts[code] = [part for part in parts if isinstance(part, str)]
            waiting += [part for part in parts if not isinstance(part, str)]
    if not texts:
        return '', []
    digest = hashlib.sha256(str(sorted(texts.values())).encode()).hexdigest()[:16]
    return digest, sorted(set(map(_file_of, texts)))


def _parts_of(code: Any) -> Iterator[Any]:
    """The texts of a class, function or module, and the others of those that it refers to."""
    if inspect.isclass(code):
        yield from code.__bases__
        named = {name: value for name, value in vars(code).items() if name != '__firstlineno__'}
    else:
        try:
            tree = ast.parse(textwrap.dedent(inspect.getsource(code)))
        except (OSError, TypeError, SyntaxError):  # typed at a prompt, compiled, or a lambda's line
            yield getattr(getattr(code, '__code__', None), 'co_code', b'').hex()
            return
        yield ast.unparse(tree)
        scope = getattr(code, '__globals__', vars(code))
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        named = {name: scope[name] for name in names if name in scope}
    for name, value in sorted(named.items()):
        value = value.fget if isinstance(value, property) else getattr(value, '__func__', value)
        if inspect.isfunction(value):
            yield inspect.unwrap(value)
        elif inspect.isclass(value) or inspect.ismodule(value):
            yield value
        elif isinstance(value, int | float | str | tuple | list) and not name.startswith('__'):
            yield f'{name} = {value}'


def _is_users(code: Any, packages: set[str]) -> bool:
    """Of what is installed, only the components' own packages count."""
    package = _package_of(code)
    if package in _LIBRARIES:
        return False
    return package in packages or not _file_of(code).startswith(_INSTALLED)


def _package_of(code: Any) -> str:
    name = code.__name__ if inspect.ismodule(code) else code.__module__
    return str(name).partition('.')[0]


def _file_of(code: Any) -> str:
    file = getattr(inspect.getmodule(code), '__file__', None)
    return os.path.abspath(file) if file else ''
