"""The JSON, JSON_MIN, CSV and TSV that Label Studio 1.23 exports.

Choices label a video, and labels some seconds of its sound. Timeline labels count frames from 1,
with both ends, at the `frameRate` of the project's settings, which no export holds.
"""

import json
import math
import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from mmvi2clr.lists.folders import FILE_NAME, address_under, warn_once
from mmvi2clr.lists.list_file import Annotation, ListFile
from mmvi2clr.lists.times import frame_times
from mmvi2clr.utils.errors import InputError

NAME = 'Label Studio'
_DEFAULT_RATE = 24
_UPLOAD = re.compile(r'/data/upload/\d+/(\w{8}-(.+))')
_BOOKKEEPING = re.compile(
    r'id|annotator|annotation_id|(cre|upd)ated_at|lead_time|agreement|history|_data_.*'
)


def recognises(file: ListFile) -> bool:
    if not isinstance(file.document, list):
        return file.rows_if(_is_header) is not None
    first = file.document[0]
    is_upload = any(_UPLOAD.search(str(value)) for value in first.values())
    return is_upload or 'annotation_id' in first or {'data', 'annotations'} <= first.keys()


def read(file: ListFile) -> Iterator[Annotation]:
    uploads: dict[str, list[str]] = {}
    in_frames = []
    for line, task in enumerate(file.document, 1) if file.document else _csv_records(file):
        is_full = 'annotations' in task
        video = _video(file, task['data'] if is_full else task, uploads)
        yield Annotation(line, video)
        for annotator, control, value in _results(task) if is_full else _flat_results(file, task):
            within = {'annotator': str(annotator), 'tier': control}
            for label in _labels(value):
                note = Annotation(line, video, label, within=within)
                if 'ranges' in value:
                    spans = [(span['start'] - 1, span['end']) for span in value['ranges']]
                    in_frames += [note._replace(start=start, end=end) for start, end in spans]
                elif 'sequence' in value:
                    warn_once(f'{file.path}: boxes label no whole frame, and are left out.')
                else:
                    yield note._replace(start=value.get('start', 0), end=value.get('end', math.inf))
    last_frames = {note.video: note.end for note in sorted(in_frames, key=lambda note: note.end)}
    rates = {video: _frame_rate(file, video, last) for video, last in last_frames.items()}
    for note in in_frames:
        yield note._replace(start=note.start / rates[note.video], end=note.end / rates[note.video])


def _is_header(cells: list[str]) -> bool:
    return 'annotation_id' in cells and 'id' in cells


def _results(task: dict[str, Any]) -> Iterator[tuple[Any, str, dict]]:
    """The annotator, the control and the value of each result that was submitted."""
    for annotation in task['annotations']:
        user = annotation.get('completed_by')
        annotator = user.get('email') if isinstance(user, dict) else user
        for result in [] if annotation.get('was_cancelled') else annotation['result']:
            yield annotator, result.get('from_name', ''), result.get('value', {})


def _labels(value: dict[str, Any]) -> list[str]:
    names = value.get('timelinelabels') or value.get('labels') or value.get('choices')
    return names or [' / '.join(path) for path in value.get('taxonomy', [])]


def _csv_records(file: ListFile) -> Iterator[tuple[int, dict[str, Any]]]:
    titles: list[str] = []
    for line, cells in file.rows_if(_is_header) or ():
        if _is_header(cells):
            titles = cells
        elif titles and any(map(_is_video, cells)):
            values = [json.loads(cell) if re.match(r'\[[{"]|\{"', cell) else cell for cell in cells]
            yield line, dict(zip(titles, values, strict=False))


def _flat_results(file: ListFile, record: dict[str, Any]) -> Iterator[tuple[Any, str, dict]]:
    """Here a choice looks like a note or imported text, so any of them may be the label."""
    may_be_any = 'choice' not in record or {'select', 'label_column'} & file.options.keys()
    for title, value in record.items():
        if _BOOKKEEPING.fullmatch(title) or _is_video(value):
            continue
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict):
                yield record.get('annotator'), title, each
            elif each and isinstance(each, str) and (title == 'choice' or may_be_any):
                yield record.get('annotator'), title, {'choices': [each]}


def _is_video(value: Any) -> bool:
    return isinstance(value, str) and bool(FILE_NAME.fullmatch(re.sub(r'\?(?!d=).*', '', value)))


def _video(file: ListFile, data: dict[str, Any], uploads: dict[str, list[str]]) -> str:
    """An upload's name has a prefix, underscores for its spaces, and no other signs."""
    titles = [title for title in data if _is_video(data[title]) and not title.startswith('_data_')]
    title = file.options.get('path_column', 'video' if 'video' in data else None)
    if title not in data and len({data[each] for each in titles}) != 1:
        raise InputError(f'the video may be any of {list(data)}; choose with --path-column')
    url = data[title if title in data else titles[0]]
    path = unquote(re.sub(r'.*/data/local-files/\?d=/?(.*)', r'/\1', url).partition('?')[0])
    if not (upload := _UPLOAD.search(path)):
        return url if file.finder.find(url) else path
    if not uploads:
        for name in file.finder.videos:
            stored = re.sub(r'[^-\w.]', '', os.path.basename(name).strip().replace(' ', '_'))
            uploads.setdefault(stored, []).append(name)
    names = uploads.get(upload[1]) or uploads.get(upload[2].replace(' ', '_')) or [upload[2]]
    if len(names) > 1:
        raise InputError(f'the upload {upload[2]} may be {" or ".join(names)}; rename one')
    return names[0]


def _frame_rate(file: ListFile, video: str, last_frame: float) -> float:
    """The video's own, unless its labels run past its end, or stop just where 24 would."""
    if 'frame_rate' in file.options:
        return file.options['frame_rate']
    times = frame_times(address_under(file.root, file.finder.find(video) or video))
    if times is None:
        return _DEFAULT_RATE  # It is named when it is read.
    count, default_count = len(times) - 1, _DEFAULT_RATE * times[-1]
    rate = round(count / times[-1], 3)
    remedy = f"Give the project's frameRate with --frame-rate. It is {_DEFAULT_RATE} unless set."
    if last_frame > count + 1 or abs(last_frame - default_count) <= 1 < abs(count - last_frame):
        raise InputError(
            f'the labels of {video} end at frame {last_frame:g}, but it has {count}, at {rate:g} a '
            f'second. {remedy}'
        )
    if last_frame < default_count and abs(rate - _DEFAULT_RATE) > 0.01:
        warn_once(f"{file.path}: frames are counted at each video's own rate. {remedy}")
    return rate
