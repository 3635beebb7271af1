"""Files laid out as ELAN 6's Transcription2TabDelimitedText writes them, and as EAF 3.0 has it."""

import pytest

from mmvi2clr.datasets import Videos
from mmvi2clr.utils.errors import InputError
from tests.lists.saved import STYLES, as_saved, labelled, save

pytestmark = pytest.mark.usefixtures('films')

NOTES = [(500, 1750, 'wave'), (2000, 3000, '7')]
EXPECTED = {'lake.mp4#t=0.5,1.75': 'wave', 'lake.mp4#t=2,3': '7'}
FORMATS = {
    'hh:mm:ss.ms': lambda ms: f'00:00:{ms / 1000:06.3f}',
    'ss.msec': lambda ms: str(ms / 1000),
    'msec': str,
    'PAL': lambda ms: f'00:00:{ms // 1000:02}:{ms % 1000 // 40:02}',
}
ENGLISH = ('Begin Time', 'End Time', 'Duration')
MEDIA = (
    '#file:///C:/study/{} -- offset: {}, duration: 00:00:08.000 / 8.000 / 8000, ms per sample: 40.0'
)
EAF = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="2023-02-01T10:11:12+01:00" FORMAT="3.0" VERSION="3.0">
  <HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">
    <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/study/sound.wav" MIME_TYPE="audio/x-wav"/>
    <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/study/dock.mp4" MIME_TYPE="video/mp4"
        RELATIVE_MEDIA_URL="./tue/dock.mp4" TIME_ORIGIN="250"/>
  </HEADER>
  <TIME_ORDER>
    <TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="500"/><TIME_SLOT TIME_SLOT_ID="ts2"/>
    <TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="1500"/>
    <TIME_SLOT TIME_SLOT_ID="ts4" TIME_VALUE="3000"/>
  </TIME_ORDER>
  <TIER LINGUISTIC_TYPE_REF="default-lt" TIER_ID="default"/>
  <TIER LINGUISTIC_TYPE_REF="default-lt" TIER_ID="hands">{hands}</TIER>
  <TIER LINGUISTIC_TYPE_REF="same" PARENT_REF="hands" TIER_ID="meaning">
    <ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a9" ANNOTATION_REF="a1">
      <ANNOTATION_VALUE>hello &amp; bye</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>
  </TIER>
</ANNOTATION_DOCUMENT>"""
ALIGNED = """<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{}" TIME_SLOT_REF1="ts{}"
TIME_SLOT_REF2="ts{}"><ANNOTATION_VALUE>{}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"""


def times(start, end, formats, count=3):
    return [FORMATS[each](ms) for ms in (start, end, end - start)[:count] for each in formats]


def titles(formats, words=ENGLISH):
    return [f'{word} - {each}' for word in words for each in formats]


def eaf():
    notes = [(1, 1, 3, 'wave'), (2, 3, 4, 'point'), (3, 1, 2, 'unaligned')]
    return EAF.format(hands=''.join(ALIGNED.format(*note) for note in notes))


@pytest.mark.parametrize('style', STYLES)
@pytest.mark.parametrize(
    'formats, words',
    [
        (list(FORMATS), ENGLISH),
        (['msec'], ('Anfangszeit', 'Endzeit')),
        (['ss.msec'], ENGLISH[:2]),
        (['hh:mm:ss.ms'], ENGLISH),
    ],
)
def test_a_column_for_each_tier_of_several_files(formats, words, style):
    rows = [[*titles(formats, words), 'default', 'hands', 'File', 'File Path']]
    for start, end, label in NOTES:
        files = ['lake.eaf', 'C:\\study\\lake.eaf']
        rows.append([*times(start, end, formats, len(words)), '', label, *files])
    assert labelled(save('all.txt', as_saved(rows, style))) == EXPECTED


def test_a_begin_and_a_duration():
    rows = [[*titles(['msec'], ('Begin Time', 'Duration')), 'hands'], [2500, 3000, 'wave']]
    assert labelled(save('lake.txt', as_saved(rows, 'tsv'))) == {'lake.mp4#t=2.5,5.5': 'wave'}


@pytest.mark.parametrize('style', ['csv', 'tsv', 'unicode text'])
@pytest.mark.parametrize('count', [2, 3])
@pytest.mark.parametrize('formats', [['hh:mm:ss.ms', 'ss.msec'], ['ss.msec', 'msec', 'PAL']])
def test_a_row_for_each_annotation(formats, count, style):
    rows = [['hands', 'P1', *times(start, end, formats, count), x] for start, end, x in NOTES]
    assert labelled(save('lake.txt', as_saved(rows, style))) == EXPECTED
    with pytest.raises(InputError, match=r'none is called notes\. Give the \.eaf'):
        labelled(save('notes.txt', as_saved(rows, style)))
    media = [[MEDIA.format('sound.wav', 0)], [MEDIA.format('lake.mp4', 0)], []]
    assert labelled(save('notes.txt', as_saved(media + rows, style))) == EXPECTED


def test_each_file_has_its_own_media_lines_and_offset(caplog):
    rows = [[*titles(['ss.msec']), 'hands', 'File', 'File Path']]
    for name, offset in (('pen.mp4', 0), ("Al's%20day%202.mp4", 750)):
        rows += [[], ['a.eaf'], [MEDIA.format(name, offset)], [1.0, 2.0, 1.0, 'wave']]
    expected = {'pen.mp4#t=1,2': 'wave', "Al's day 2.mp4#t=1.75,2.75": 'wave'}
    assert labelled(save('all.txt', as_saved(rows, 'tsv'))) == expected
    assert '0.75 s, is added' in caplog.text


def test_an_export_takes_its_video_from_the_eaf_file_that_it_names():
    save('take.eaf', eaf())
    rows = [['hands', '', *times(500, 1500, ['ss.msec']), 'wave', 'take.eaf']]
    assert labelled(save('all.txt', as_saved(rows, 'tsv'))) == {'tue/dock.mp4#t=0.75,1.75': 'wave'}


def test_the_eaf_file_and_its_tiers(caplog):
    file = save('take.eaf', eaf())
    assert len(Videos(file).read()) == 2
    with pytest.raises(InputError, match="tiers 'hands', 'meaning'; choose with --select"):
        labelled(file)
    hands = {'tue/dock.mp4#t=0.75,1.75': 'wave', 'tue/dock.mp4#t=1.75,3.25': 'point'}
    assert labelled(file, select='hands') == labelled(file, label_column='hands') == hands
    assert '1 annotations have no time' in caplog.text
    assert labelled(file, select='meaning') == {'tue/dock.mp4#t=0.75,1.75': 'hello & bye'}
    with pytest.raises(InputError, match='cut.eaf: is not laid out as ELAN writes it'):
        labelled(save('cut.eaf', eaf()[:900]))
