"""Writing a list, and what is read from it."""

import csv
import io
import json
from pathlib import Path

from mmvi2clr.datasets import Videos


def save(name, content):
    """`content` is bytes, text, or else a value for JSON."""
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def labelled(paths, **options):
    videos = Videos(paths, **options).read()
    return dict(zip(videos.names(), videos.label_names(), strict=True))


def as_saved(rows, style):
    """The rows as a tool writes them, or as a spreadsheet saves them again."""
    separator, encoding = {
        'csv': (',', 'utf-8'),
        'tsv': ('\t', 'utf-8'),
        'unicode text': ('\t', 'utf-16'),
        'german': (';', 'utf-8-sig'),
    }[style]
    if style == 'german':
        rows = [[_with_comma(cell) for cell in row] for row in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def _with_comma(cell):
    try:
        return f'{float(cell):g}'.replace('.', ',')
    except ValueError:
        return cell


STYLES = ('csv', 'tsv', 'unicode text', 'german')
