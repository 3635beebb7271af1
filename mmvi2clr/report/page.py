"""Filling a template, with its styles, scripts and data, into one file."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from mmvi2clr import __version__
from mmvi2clr.utils.files import atomic_write

_ASSETS = Path(__file__).with_name('assets')
_MAX_SKIPPED = 500


def write_page(
    template: str, output: Path, data: dict, skipped: Mapping[str, str], **context: Any
) -> None:
    """The scripts get `data`, and the template gets `context` too, perhaps with a `title`."""
    environment = Environment(
        loader=FileSystemLoader(_ASSETS), autoescape=True, undefined=StrictUndefined
    )
    environment.globals['assets'] = _assets
    environment.policies['json.dumps_kwargs'] = {'separators': (',', ':')}
    environment.filters['thousands'] = '{:,}'.format
    context['title'] = context.get('title') or Path(data['root']['absolute']).name or 'Videos'
    page = environment.get_template(template).render(
        data={**data, 'written_at': int(1000 * time.time())},
        skipped=list(skipped.items())[:_MAX_SKIPPED],
        num_skipped=len(skipped),
        version=__version__,
        **context,
    )
    with atomic_write(output) as file:
        file.write(page.encode(errors='replace'))  # a file name need not be valid UTF-8


def _assets(*names: str) -> Markup:
    return Markup('\n'.join((_ASSETS / name).read_text('utf-8') for name in names))
