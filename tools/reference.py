"""MkDocs hooks: the README as the first page, and the reference from the code."""

import importlib
from pathlib import Path

from mkdocs.structure.files import File
from mmengine import registry

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.cli import COMMANDS, build_parser

ROOT = Path(__file__).resolve().parents[1]
REGISTRIES = (
    'MODELS',
    'DATASETS',
    'DATA_SAMPLERS',
    'TRANSFORMS',
    'HOOKS',
    'PARAM_SCHEDULERS',
    'METRICS',
)
OPTION_GROUPS = ('clip_plans.ClipSpec', 'clip_plans.Stills', 'lists.ListOptions')


def commands() -> str:
    parsers = build_parser()._subparsers._group_actions[0].choices
    return ''.join(
        f'## {name}\n\n```text\n{parsers[name].format_help()}```\n\n' for name in COMMANDS
    )


def options() -> str:
    recipe = (ROOT / 'configs/_base_/recipe.py').read_text('utf-8')
    parts = [f'## The recipe\n\n```python\n{recipe}```', '## Clips and lists']
    paths = [f'mmvi2clr.datasets.{name}' for name in OPTION_GROUPS]
    for title in REGISTRIES:
        classes = getattr(registry, title).module_dict.values()
        paths += [
            f'## {title}',
            *(_path(c) for c in classes if c.__module__.startswith('mmvi2clr')),
        ]
    only_options = '::: {}\n    options: {{members: false}}'
    return '\n\n'.join(parts + [p if p[0] == '#' else only_options.format(p) for p in paths])


def api() -> str:
    parts = []
    for name in ('apis', 'clustering', 'datasets', 'losses'):
        module = importlib.import_module(f'mmvi2clr.{name}')
        parts += [f'## mmvi2clr.{name}']
        parts += [f'::: {_path(getattr(module, each))}' for each in module.__all__]
    return '\n\n'.join(parts)


def _path(item: type) -> str:
    return f'{item.__module__}.{item.__name__}'


def on_files(files, config):
    readme = (ROOT / 'README.md').read_text('utf-8').replace('](docs/', '](')
    files.append(File.generated(config, 'index.md', content=readme))


def on_page_markdown(markdown: str, page, **_) -> str:
    generate = {'commands.md': commands, 'configs.md': options, 'api.md': api}.get(
        page.file.src_uri
    )
    return f'{markdown}\n\n{generate()}' if generate else markdown
