"""What the pages of earlier releases left in the browser."""

import hashlib
import json

import pytest

from mmvi2clr.report.review import write_suggestions
from mmvi2clr.report.timeline import write_timeline
from tests.report.pages import collection, downloaded_labels, label, sort, table

pytestmark = pytest.mark.usefixtures('without_pictures')

# Copied from the storage of a browser in which release 3's pages of `collection` had been used.
RELEASE_3 = {
    'filed/1798784757967-ggpradrjgm': {'label': 'NA', 'time': 1798784757967, 'keys': '6atw60Y3'},
    'filed/1798784757967-klz67xtnna8': {
        'label': 'run',
        'time': 1798784757967,
        'keys': 'YxCq00jMRNXAZfb2VgOoqD1N',
    },
    'timeline/DXELRcUE': {
        'edition': 0.9314315878678554,
        'digest': '21e41397d56b64f2',
        'isUnsaved': True,
        'stretches': [[0, 3.5, 0, 'rest'], [3.5, 9, 1, 'fall']],
    },
    'typed/1798784757336-anr7692hjnm': {'label': 'run', 'time': 1798784757336, 'keys': 'YxCq00jM'},
    'typed/1798784757544-o441o25huq': {'label': 'NA', 'time': 1798784757544, 'keys': '6atw60Y3'},
    'typed/1798784758075-nohn7diz5pa': {'label': 'walk', 'time': 1798784758075, 'keys': 'RNXAZfb2'},
    'typed/1798784758211-p8f5fnfi93': {'label': '', 'time': 1798784758211, 'keys': 'VgOoqD1N'},
    'typed/1798784758491-j6wtg1r6ow': {'label': 'run', 'time': 1798784758491, 'keys': 'WbC97TFk'},
}


def leave(page, items):
    page.evaluate('(items) => Object.assign(localStorage, items)', items)
    page.reload()


def test_release_3s_labels_and_stretches_are_all_there(opened, tmp_path):
    addresses = collection(tmp_path, 8)
    write_suggestions(tmp_path / 'some.html', addresses[:2], [0])
    write_timeline({addresses[7]: [(0, 5, 0), (5, 9, 1)]}, tmp_path / 'timeline.html', {})
    with opened(tmp_path / 'some.html') as page:
        leave(page, {f'mmvi2clr-2/{name}': json.dumps(item) for name, item in RELEASE_3.items()})
        assert 'also holds labels of 2 videos' in page.inner_text('#partial')
        for file in (sort(tmp_path, count=8), tmp_path / 'some.html'):
            page.goto(file.as_uri())
            assert downloaded_labels(page, tmp_path) == {0: 'run', 1: 'NA', 2: 'walk', 5: 'run'}
            assert page.is_hidden('#partial')
        page.goto((tmp_path / 'timeline.html').as_uri())
        assert table(page, tmp_path) == [(0, 3.5, 'rest'), (3.5, 9, 'fall')]


@pytest.mark.parametrize(
    'folder,prefix', [('/videos/', ''), ('', 'videos/')], ids=['gallery', 'report']
)
def test_release_2s_labels_are_taken_over(opened, tmp_path, folder, prefix):
    identity = '\0'.join([f'{tmp_path}{folder}', *(f'{prefix}{n:03}.mp4' for n in range(32))])
    item = f'mmvi2clr-labels-1-{hashlib.sha256(identity.encode()).hexdigest()[:16]}'
    groups = [('one', [4]), ('run', [0, 4, 8, 12]), ('-', [8])]
    namings = {name: {'name': name, 'places': places} for name, places in groups}
    with opened(sort(tmp_path, '-k', 4)) as page:
        leave(page, {item: json.dumps(namings)})
        page.wait_for_selector('#tally:has-text("3 videos")')
        assert downloaded_labels(page, tmp_path) == {0: 'run', 4: 'one', 12: 'run'}
        label(page, {0: '-'})
        for count in (32, 33):
            sort(tmp_path, '-k', 4, count=count)
            page.reload()
            assert downloaded_labels(page, tmp_path) == {4: 'one', 12: 'run'}
