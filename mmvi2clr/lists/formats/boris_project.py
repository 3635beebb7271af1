"""BORIS's project file, in format 7.0, as BORIS 10.0 saves it."""

from collections.abc import Iterator
from itertools import accumulate

from mmvi2clr.lists.folders import warn_once
from mmvi2clr.lists.formats.boris import in_files, paired
from mmvi2clr.lists.list_file import Annotation, ListFile

NAME = 'BORIS'


def recognises(file: ListFile) -> bool:
    return isinstance(file.document, dict) and 'behaviors_conf' in file.document


def read(file: ListFile) -> Iterator[Annotation]:
    ethogram = file.document['behaviors_conf'].values()
    states = {each['code'] for each in ethogram if 'state' in each['type'].casefold()}
    for name, observation in file.document['observations'].items():
        if observation['type'] != 'MEDIA':
            warn_once(f'{file.path}: observations without a video are left out.')
            continue
        files = observation['file']['1']
        media = observation.get('media_info', {})
        if observation.get('media_creation_date_as_offset'):
            files = sorted(files, key=media['media_creation_time'].get)
            starts = [media['media_creation_time'][each] for each in files]
        else:
            starts = list(accumulate((media['length'][each] for each in files[:-1]), initial=0))
        offset = float(observation.get('time offset') or 0)
        marks = []
        for time, subject, code, modifiers, *_ in sorted(observation['events'], key=lambda e: e[0]):
            within = {'observation': name, 'subject': subject or 'No focal subject'}
            key = (subject, code, modifiers) if code in states else None
            marks.append((key, Annotation(0, '', code, float(time), within=within)))
        yield from in_files(paired(marks), files, [start + offset for start in starts])
