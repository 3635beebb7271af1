"""ELAN's annotation file, EAF 3.0. Times are milliseconds after the video's TIME_ORIGIN."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from mmvi2clr.lists.folders import FILE_NAME
from mmvi2clr.lists.list_file import Annotation, ListFile
from mmvi2clr.utils.errors import InputError

NAME = 'ELAN'


def recognises(file: ListFile) -> bool:
    return file.path.suffix.lower() == '.eaf'


def read(file: ListFile) -> Iterator[Annotation]:
    document = ElementTree.parse(file.path)
    video, origin = video_of(file, file.path)
    slots = {
        slot.get('TIME_SLOT_ID'): float(slot.get('TIME_VALUE', math.nan)) / 1000 + origin
        for slot in document.iter('TIME_SLOT')
    }
    by_id = {note.get('ANNOTATION_ID'): note for note in document.iterfind('TIER/ANNOTATION/*')}
    for tier in document.iter('TIER'):
        within = {'tier': tier.attrib['TIER_ID']}
        notes = tier.findall('ANNOTATION/*')
        children = Counter(note.get('ANNOTATION_REF') for note in notes)
        for note in notes:
            label = (note.findtext('ANNOTATION_VALUE') or '').strip()
            # A symbolic annotation has its parent's times, but one of several has none of its own.
            is_part = note.tag == 'REF_ANNOTATION' and children[note.get('ANNOTATION_REF')] > 1
            for _ in by_id:
                if note.tag != 'REF_ANNOTATION':
                    break
                note = by_id[note.get('ANNOTATION_REF')]
            start, end = slots[note.get('TIME_SLOT_REF1')], slots[note.get('TIME_SLOT_REF2')]
            if label:
                yield Annotation(0, video, label, math.nan if is_part else start, end, within)
    yield Annotation(0, video)


def video_of(file: ListFile, eaf: Path) -> tuple[str, float]:
    """The first video that is linked to `eaf`, and its second at which ELAN's times start."""
    for media in ElementTree.parse(eaf).iter('MEDIA_DESCRIPTOR'):
        url = media.attrib['MEDIA_URL']
        if FILE_NAME.fullmatch(url):
            relative = media.get('RELATIVE_MEDIA_URL', '').removeprefix('file:/')
            beside = os.path.normpath(eaf.absolute().parent / relative)
            path = beside if os.path.isfile(beside) else path_in(file, url)
            return path.removeprefix(f'{file.root}/'), float(media.get('TIME_ORIGIN', 0)) / 1000
    raise InputError('has no video. Link one in ELAN.')


def path_in(file: ListFile, url: str) -> str:
    path = url.removeprefix('file://')
    return path if file.finder.find(path) else unquote(path)
