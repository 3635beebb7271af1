"""JSON, JSON Lines and Parquet as rows of cells, with one row for each annotation."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mmvi2clr.lists.cells import Rows, encoding_of, lines_of
from mmvi2clr.utils.errors import InputError

RECORDS = 'records'
# Where ActivityNet and Label Studio keep a video's annotations, and their parts.
_NESTED = ('data', 'annotations', 'result', 'value', 'videoLabels', 'ranges')


def holds_records(file: Path) -> bool:
    with file.open('rb') as content:
        start = content.read(256)
    return bool(re.match(r'PAR1|\s*\[\s*\{|\s*\{\s*"', start.decode(encoding_of(file), 'ignore')))


def record_rows(file: Path) -> Rows:
    """The titles, and then the cells with the number of their record."""
    try:
        rows = [(n, row) for n, each in enumerate(_records(file), 1) for row in _flattened(each)]
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise InputError(f'{file}: is not a table with a record for each video: {error}') from error
    titles = list({title: None for _, row in rows for title in row})
    yield 0, titles
    for number, row in rows:
        yield number, [_cell(row.get(title)) for title in titles]


def _records(file: Path) -> Iterable[dict[str, Any]]:
    with file.open('rb') as content:
        if content.read(4) == b'PAR1':
            from pyarrow.parquet import ParquetFile

            table = ParquetFile(file)
            titles = [each.name for each in table.schema_arrow if 'binary' not in str(each.type)]
            return table.read(titles).to_pylist()
    try:
        document = json.loads(file.read_bytes())
    except json.JSONDecodeError as error:
        if error.msg != 'Extra data':
            raise
        return [json.loads(line) for _, line in lines_of(file)]
    if isinstance(document, list):
        return document
    keyed = document.get('database', document)
    if all(isinstance(each, dict) for each in keyed.values()):
        return [{'video_id': key, **each} for key, each in keyed.items()]
    return [document]


def _flattened(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for key in _NESTED:
        parts = [record[key]] if isinstance(record.get(key), dict) else record.get(key)
        if isinstance(parts, list) and all(isinstance(part, dict) for part in parts):
            outer = {title: value for title, value in record.items() if title != key}
            for part in parts or [{}]:
                if key == 'ranges' and part:  # Label Studio counts frames from 1, and both ends.
                    part = {'start_frame': part['start'] - 1, 'end_frame': part['end']}
                yield from _flattened(outer | part)
            return
    if isinstance(record.get('segment'), list):
        record = record | dict(zip(('start', 'end'), record['segment'], strict=True))
    yield record


def _cell(value: Any) -> str:
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    return '' if value is None or value != value else str(value).strip()
