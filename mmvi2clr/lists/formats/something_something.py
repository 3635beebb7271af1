"""Something-Something V2's JSON, as MMAction2 1.2 reads it. Its `label` is a caption."""

import re
from collections.abc import Iterator

from mmvi2clr.lists.list_file import Annotation, ListFile

NAME = 'Something-Something'


def recognises(file: ListFile) -> bool:
    first = file.document[0] if isinstance(file.document, list) else ()
    return 'template' in first and 'placeholders' in first


def read(file: ListFile) -> Iterator[Annotation]:
    for line, record in enumerate(file.document, 1):
        yield Annotation(line, str(record['id']), re.sub(r'[\[\]]', '', record['template']))
