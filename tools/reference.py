"""Writes the manual's three reference pages from the code. With --check, fails if one is stale."""

import argparse
import ast
import inspect
import os
import re
import sys
import textwrap
from importlib import import_module
from pathlib import Path

from mmengine import registry

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.cli import build_parser
from mmvi2clr.datasets.clip_plans import ClipSpec, Stills

ROOT = Path(__file__).resolve().parents[1]
REGISTRIES = {
    'The model and its parts': ['MODELS'],
    'Data': ['DATASETS', 'DATA_SAMPLERS', 'TRANSFORMS'],
    'Hooks': ['HOOKS'],
    'Running': ['RUNNERS', 'MODEL_WRAPPERS', 'OPTIM_WRAPPER_CONSTRUCTORS', 'PARAM_SCHEDULERS'],
    'Metrics': ['METRICS'],
}
PACKAGES = ('apis', 'clustering', 'datasets', 'evaluation', 'models', 'models.losses')
NOTICE = '<!-- `make reference` writes this page from the code. -->'
_SECTION = re.compile(r'^(Args|Attributes|Returns|Yields|Raises|Example):\n', re.MULTILINE)


def registered() -> dict[str, list]:
    """Our components that a config can name, by topic."""
    topics = {}
    for title, names in REGISTRIES.items():
        classes = {each for name in names for each in getattr(registry, name).module_dict.values()}
        ours = [each for each in classes if each.__module__.startswith('mmvi2clr.')]
        topics[title] = sorted(ours, key=lambda each: each.__name__)
    topics['Data'] += [ClipSpec, Stills]
    return topics


def exported() -> dict[str, list]:
    """The classes and functions in each package's `__all__`, except those that configs name."""
    seen = [each for classes in registered().values() for each in classes]
    packages = {}
    for name in PACKAGES:
        module = import_module(f'mmvi2clr.{name}')
        items = [getattr(module, each) for each in sorted(module.__all__, key=str.casefold)]
        items = [each for each in items if inspect.isclass(each) or inspect.isfunction(each)]
        packages[module.__name__] = [each for each in items if each not in seen]
        seen += items
    return packages


def commands_page() -> list[str]:
    os.environ['COLUMNS'] = '100'
    (commands,) = build_parser()._subparsers._group_actions
    parts = ['# Commands', 'Each has a [Python function](api.md#mmvi2clrapis) of the same name.']
    for name, parser in commands.choices.items():
        parts += [f'## {name}', f'```text\n{parser.format_help()}```']
    return parts


def configs_page() -> list[str]:
    parts = [
        '# Config options',
        '`mmvi2clr configs` lists the shipped configs, and each runs by name. Change a value by '
        '[inheritance](backbones.md#swapping-one), or with `--cfg-options train_cfg.max_epochs=9`.',
        '## The recipes',
    ]
    for path in sorted((ROOT / 'configs/_base_').glob('recipe_*.py')):
        parts += [f'### {path.name}', f'```python\n{path.read_text("utf-8")}```']
    return parts + _entries(registered())


def api_page() -> list[str]:
    parts = [
        '# Python API',
        'The components that a config names are among [its options](configs.md).',
    ]
    return parts + _entries(exported())


def _entries(groups: dict[str, list]) -> list[str]:
    parts = []
    for title, items in groups.items():
        parts.append(f'## {title}')
        for item in items:
            parts += [f'### {item.__name__}', f'```python\n{_signature(item)}\n```']
            parts += _as_markdown(inspect.getdoc(item) or '')
            if inspect.isclass(item) and item in sum(exported().values(), []):
                parts += _methods(item)
    return parts


def _signature(item: object) -> str:
    """As it stands in the source, since annotations print long and differ between Pythons."""
    node = ast.parse(textwrap.dedent(inspect.getsource(item))).body[0]
    if isinstance(node, ast.FunctionDef):
        arguments = ast.unparse(node.args)
    elif constructors := [each for each in node.body if getattr(each, 'name', '') == '__init__']:
        arguments = ast.unparse(constructors[0].args)
    else:
        fields = [each for each in node.body if isinstance(each, ast.AnnAssign)]
        is_record = issubclass(item, tuple) or hasattr(item, '__dataclass_fields__')
        arguments = ', '.join(map(ast.unparse, fields)) if is_record else ''
    arguments = re.sub(r'^(self|cls)(, )?', '', arguments)
    return textwrap.fill(f'{node.name}({arguments})', 100, subsequent_indent='    ')


def _methods(owner: type) -> list[str]:
    lines = []
    for name in vars(owner):
        member = getattr(owner, name, None)
        if not name.startswith('_') and inspect.isroutine(member) and member.__doc__:
            if not getattr(member, '__module__', '').startswith('mmvi2clr'):
                continue
            signature = ' '.join(_signature(member).split())
            summary = ' '.join(inspect.getdoc(member).split('\n\n')[0].split())
            lines.append(f'- `.{signature}`: {summary}')
    return ['Methods:', '\n'.join(lines)] if lines else []


def _as_markdown(docstring: str) -> list[str]:
    introduction, *sections = _SECTION.split(docstring)
    parts = [introduction.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        body = textwrap.dedent(body).strip()
        if title == 'Example':
            parts.append(f'```python\n{body}\n```')
        elif title in ('Args', 'Attributes'):
            entries = re.split(r'\n(?=\S)', body)
            named = (' '.join(entry.split()).partition(': ') for entry in entries)
            parts.append('\n'.join(f'- `{name}`: {text}' for name, _, text in named))
        else:
            parts.append(f'{title}: {" ".join(body.split())}')
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--check', action='store_true')
    check = parser.parse_args().check
    pages = {'commands': commands_page(), 'configs': configs_page(), 'api': api_page()}
    for name, parts in pages.items():
        path = ROOT / 'docs' / f'{name}.md'
        text = '\n\n'.join([NOTICE, *parts]) + '\n'
        if not check:
            path.write_text(text, 'utf-8')
        elif path.read_text('utf-8') != text:
            sys.exit(f'docs/{name}.md is stale. Run `make reference`, and commit it.')


if __name__ == '__main__':
    main()
