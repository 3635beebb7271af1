"""The road from a folder to a deployed classifier, on real videos with DINOv2-S."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from mmvi2clr.cli import main
from tests.apis.test_cluster import table
from tests.downstream.test_onnx import run_on
from tests.manual import commands_of


@pytest.mark.hub
def test_the_tutorial_ends_in_a_classifier_that_is_right(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path('videos').mkdir()
    for folder in sorted((real_data / 'sports9/videos').iterdir())[:3]:
        for video in sorted(folder.glob('*_c01.mp4'))[:6]:
            shutil.copy(video, 'videos')

    def truth(row):
        return Path(row['video']).name.split('_')[1]

    for line in commands_of('docs/tutorial.md'):
        words = shlex.split(line.replace('-n 40', '-n 8'))[1:]
        assert main(words + ['experiment_name=tutorial'] * (words[0] == 'train')) == 0
        if words[0] == 'suggest':
            rows = [f'{row["video"]},{truth(row)}' for row in table('labels.csv')]
            Path('labels.csv').write_text('\n'.join(['video,label', *rows]))
    for name in ('first.csv', 'predictions.csv'):
        rows = table(name)
        assert len(rows) == 18 and sum(row['label'] == truth(row) for row in rows) >= 16
    scores, facts = run_on('classifier.onnx', [row['video'] for row in rows[::4]])
    assert [facts['classes'][n] for n in scores.argmax(1)] == [row['label'] for row in rows[::4]]
    np.testing.assert_allclose(
        scores.max(1), [float(r['confidence']) for r in rows[::4]], atol=1e-3
    )


def test_the_readme_shows_the_tutorials_commands():
    shown = [line.split() for line in commands_of('README.md', 1)]
    assert len(shown) == 5
    assert all(line in map(str.split, commands_of('docs/tutorial.md')) for line in shown)
