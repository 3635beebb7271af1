"""The tab-delimited text or CSV that ELAN 6 exports, with or without a column for each tier.

Begin, end and duration each come in every chosen format. The titles are in the user's language.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from mmvi2clr.lists.cells import Rows
from mmvi2clr.lists.folders import FILE_NAME, address_under, warn_once
from mmvi2clr.lists.formats.elan_project import path_in, video_of
from mmvi2clr.lists.list_file import Annotation, ListFile, number
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import seconds

NAME = 'ELAN'
_TITLE = re.compile(r'(.+) - (\w\w:mm:ss.*|ss\.ms\w*|ms\w*|PAL.*|NTSC.*|SMPTE.*)', re.IGNORECASE)
_MEDIA = re.compile(r'#(.+) -- offset: (\d+).*')
_TIME = re.compile(r'(\d\d:\d\d:)?\d+[.,]\d+')
_ADVICE = 'Give the .eaf file in its place.'


def recognises(file: ListFile) -> bool:
    return _rows(file) is not None


def read(file: ListFile) -> Iterator[Annotation]:
    titles: list[str] = []
    linked: list[re.Match] = []
    eaf = ''
    videos: dict[tuple, tuple[str, float]] = {}
    was_annotation = False
    for line, cells in _rows(file) or ():
        if any('\n' in cell for cell in cells):
            raise InputError(f'the quote in line {line} is not closed. {_ADVICE}')
        eafs = [cell.lstrip('#') for cell in cells if cell.lower().endswith('.eaf')]
        if _is_header(cells):
            titles = cells
        elif not any(cells[1:]):  # These rows tell of the annotations below them.
            if was_annotation:
                linked, eaf, was_annotation = [], '', False
            linked += filter(None, [_MEDIA.fullmatch(cells[0])])
            eaf = eafs[-1] if eafs else eaf
        else:
            was_annotation = True
            key = (eafs[-1] if eafs else eaf, *(media[0] for media in linked))
            if key not in videos:
                videos[key] = _video(file, key[0], linked)
            video, offset = videos[key]
            start, end, labels = _with_titles(cells, titles) if titles else _without_titles(cells)
            for tier, label in labels.items():
                if label and label not in eafs:
                    within = {'tier': tier}
                    yield Annotation(line, video, label, start + offset, end + offset, within)


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 2 and all(map(_TITLE.fullmatch, cells[:2]))


def _rows(file: ListFile) -> Rows | None:
    """Without a header, the first row is a tier, a participant, times and a value, but no video."""
    firsts = [next((row for row in head if any(row[2:])), []) for head in file.heads.values()]

    def is_annotation(cells: list[str]) -> bool:
        times = [at for at, cell in enumerate(cells) if _TIME.fullmatch(cell)]
        follow_participant = len(times) > 1 and times[0] == 2
        if not (follow_participant or (len(times) > 2 and times[0] == 0)):
            return cells[-1].lower().endswith('.eaf') and len(cells) > 3
        words = [cell for cell in cells if not cell.lower().endswith('.eaf')]
        return not any(FILE_NAME.fullmatch(each) or file.finder.is_video(each) for each in words)

    return file.rows_if(lambda row: _is_header(row) or (row in firsts and is_annotation(row)))


def _with_titles(cells: list[str], titles: list[str]) -> tuple[float, float, dict[str, str]]:
    row = dict(zip(titles, cells, strict=False))
    times: dict[str, float] = {}
    for title in reversed(list(filter(None, map(_TITLE.fullmatch, titles)))):
        text, unit = row.pop(title[0]), title[2].lower()
        if unit.startswith(('ms', 'ss')):
            times[title[1]] = number(text) / (1000 if unit.startswith('ms') else 1)
        elif text.count(':') == 2:
            times[title[1]] = seconds(text)
    (_, start), (second, end), *_ = reversed(times.items())
    is_duration = re.match('(?i)dur|dauer|duur', second)
    return start, start + end if is_duration else end, row


def _without_titles(cells: list[str]) -> tuple[float, float, dict[str, str]]:
    """The first time's format comes again in the end's column, and perhaps the duration's."""
    times = [at for at, cell in enumerate(cells) if _TIME.fullmatch(cell)]
    places = [at for at in times if (':' in cells[at]) == (':' in cells[times[0]])]
    if len(places) < 2:
        raise InputError(f'has no begin and end in hh:mm:ss.ms or ss.msec. {_ADVICE}')
    first, step = places[0], places[1] - places[0]
    parse = seconds if ':' in cells[first] else number
    start, end = parse(cells[first]), parse(cells[first + step])
    after = first + 2 * step
    has_duration = after in places and abs(parse(cells[after]) - (end - start)) < 0.002
    return start, end, {cells[0] if first else '': cells[after + step * has_duration]}


def _video(file: ListFile, eaf: str, linked: list[re.Match]) -> tuple[str, float]:
    """By the media lines, or else the .eaf file, or else the name that it shares with the video."""
    name = eaf.removeprefix('file://').replace('\\', '/')
    media = [each for each in linked if FILE_NAME.fullmatch(each[1])]
    if media:
        video, offset = path_in(file, media[0][1]), int(media[0][2]) / 1000
    elif eaf and (found := file.finder.find(name)):
        video, offset = video_of(file, Path(address_under(file.root, found)))
    else:
        video, offset = Path(name or file.path).stem, 0
        if not (eaf or file.finder.find(video)):
            raise InputError(f'names no video, and none is called {video}. {_ADVICE}')
    if offset:
        warn_once(
            f'{file.path}: the offset of {video}, {offset:g} s, is added to its times. If ELAN '
            'has added it already, give the .eaf file in its place.'
        )
    return video, offset
