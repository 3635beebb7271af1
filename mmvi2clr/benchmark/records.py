"""The two JSON files in a run's folder: what it was asked to do, and what it scored."""

import json
from pathlib import Path
from typing import Any

from mmvi2clr.utils.errors import InputError, require_known_format
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.utils.migrate import lift_benchmark_record

FORMAT_VERSION = 2
SETTINGS = 'settings.json'
RESULT = 'result.json'


def write_record(path: Path, content: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps({'format_version': FORMAT_VERSION, **content}, indent=1).encode())


def read_record(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    if not path.exists():
        return {}
    try:
        content = json.loads(path.read_bytes())
        version = content.pop('format_version')
    except (ValueError, KeyError, AttributeError, TypeError) as error:
        raise InputError(f'{path}: not a file of `benchmark`. Choose another folder.') from error
    require_known_format(path, version, FORMAT_VERSION)
    return lift_benchmark_record(content, version)
