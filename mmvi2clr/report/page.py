"""Filling a template, with its styles, scripts and data, into one file."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from mmvi2clr import __version__
from mmvi2clr.utils.files import atomic_write

_ASSETS = Path(__file__).with_name('assets')
_MAX_SKIPPED = 500


def write_page(
    template: str, output: Path, title: str, data: dict, skipped: dict[str, str], **context: Any
) -> None:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS), autoescape=True, undefined=StrictUndefined
    )
    environment.globals['asset'] = lambda name: Markup((_ASSETS / name).read_text('utf-8'))
    environment.policies['json.dumps_kwargs'] = {'separators': (',', ':')}
    environment.filters['thousands'] = '{:,}'.format
    page = environment.get_template(template).render(
        title=title,
        data=data,
        gallery=data.get('gallery'),
        skipped=list(skipped.items())[:_MAX_SKIPPED],
        num_skipped=len(skipped),
        version=__version__,
        **context,
    )
    with atomic_write(output) as file:
        file.write(page.encode(errors='replace'))  # a file name need not be valid UTF-8


def __getattr__(name: str) -> Any:
    """Until their users import them from where they are now."""
    from importlib import import_module

    homes = {
        'write_gallery': 'gallery',
        'write_report': 'run_report',
        'next_commands': 'run_report',
    }
    if name not in homes:
        raise AttributeError(name)
    return getattr(import_module(f'mmvi2clr.report.{homes[name]}'), name)
