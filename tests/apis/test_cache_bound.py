import os

import numpy as np
import pytest

from mmvi2clr.utils import cache
from mmvi2clr.utils.cache import RowCache
from mmvi2clr.utils.errors import InputError


def test_the_cache_drops_what_was_used_longest_ago_and_nothing_of_the_users(tmp_path, monkeypatch):
    monkeypatch.setenv('MMVI2CLR_CACHE', str(tmp_path))
    monkeypatch.setenv('MMVI2CLR_CACHE_GB', '0.00035')
    monkeypatch.setattr(cache, '_bytes_until_pruning', 0)
    theirs = tmp_path / 'previews/holiday.npz'
    theirs.parent.mkdir()
    theirs.write_bytes(bytes(10**6))
    os.utime(theirs, (0, 0))
    kinds = {'a': RowCache('previews'), 'b': RowCache('features', {'model': 'x'})}
    for second, key in enumerate(['a1', 'b1', 'a2', 'b2'], 1):
        if key == 'b2':
            assert kinds['a'].read(['a1'])
        rows = kinds[key[0]]
        before = set(rows.folder.glob('*'))
        rows.add(key, np.zeros(100_000, np.uint8))
        rows.flush()
        (file,) = set(rows.folder.glob('*')) - before
        os.utime(file, (second, second))
    kept = [key for key in ('a1', 'b1', 'a2', 'b2') if kinds[key[0]].read([key])]
    assert kept == ['a1', 'a2', 'b2'] and theirs.exists()

    monkeypatch.setenv('MMVI2CLR_CACHE_GB', 'lots')
    rows.add('b3', np.zeros(1))
    with pytest.raises(InputError, match='MMVI2CLR_CACHE_GB'):
        rows.flush()
