"""JSON, JSON Lines and Parquet with a flat record for each video, as rows of cells."""

import gzip
import json
import re
from pathlib import Path
from typing import Any

from mmvi2clr.lists.cells import Rows, encoding_of, lines_of
from mmvi2clr.lists.folders import FILE_NAME
from mmvi2clr.utils.errors import InputError

RECORDS = 'records'
UNKNOWN_LAYOUT = (
    'its layout is not one that mmvi2clr knows. Convert it to a table of video, start, end, label'
)


def holds_records(file: Path) -> bool:
    with file.open('rb') as content:
        start = content.read(256).decode(encoding_of(file), 'ignore')
    return file.name.endswith('.boris.gz') or bool(re.match(r'PAR1|\s*\[\s*\{|\s*\{\s*"', start))


def json_document(file: Path) -> Any:
    content = file.read_bytes()
    return json.loads(gzip.decompress(content) if file.suffix == '.gz' else content)


def record_rows(file: Path) -> Rows:
    """The titles, and then the cells with the number of their record."""
    try:
        records = _records(file)
        if any(_is_nested(value) for each in records for value in each.values()):
            raise ValueError(UNKNOWN_LAYOUT)
    except (ValueError, AttributeError) as error:
        raise InputError(f'{file}: is not a table with a record for each video: {error}') from error
    titles = list({title: None for each in records for title in each})
    yield 0, titles
    for number, record in enumerate(records, 1):
        yield number, [_cell(record.get(title)) for title in titles]


def _records(file: Path) -> list[dict[str, Any]]:
    with file.open('rb') as content:
        if content.read(4) == b'PAR1':
            from pyarrow.parquet import ParquetFile

            table = ParquetFile(file)
            titles = [each.name for each in table.schema_arrow if 'binary' not in str(each.type)]
            return table.read(titles).to_pylist()
    try:
        document = json_document(file)
    except json.JSONDecodeError as error:
        if error.msg != 'Extra data':
            raise
        return [json.loads(line) for _, line in lines_of(file)]
    if isinstance(document, list):
        return document
    values = list(document.values())
    if all(isinstance(each, dict) and each.keys() & values[0] for each in values):
        return [{'video_id': key, **each} for key, each in document.items()]
    if all(map(FILE_NAME.fullmatch, document)):
        return [{'video': key, 'label': label} for key, label in document.items()]
    if any(isinstance(each, dict | list) for each in values):
        raise ValueError(UNKNOWN_LAYOUT)
    return [document]


def _is_nested(value: Any) -> bool:
    """Whether it may hold annotations of its own, which would be lost."""
    parts = list(value.values()) if isinstance(value, dict) else value
    return isinstance(parts, list) and any(isinstance(part, dict | list) for part in parts)


def _cell(value: Any) -> str:
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    return '' if value is None or value != value else str(value).strip()
