"""The README's road from a folder to a deployed classifier, on real videos with DINOv2-S."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from mmvi2clr.apis import predict
from mmvi2clr.cli import main
from tests.apis.test_cluster import table
from tests.downstream.test_onnx import client_answers
from tests.manual import commands_of

PUBLIC = 'hf-hub:facebook/dinov2-small'


@pytest.mark.hub
@pytest.mark.parametrize('model', [PUBLIC, 'run'])
def test_the_probe_the_file_and_the_client_agree_on_fights(model, real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv('MMVI2CLR_FP32', '1')  # as the client computes
    Path('videos').mkdir()
    truth = {}
    for row in table(real_data / 'fights/train.csv')[::6]:
        truth[Path(shutil.copy(real_data / 'fights' / row['video'], 'videos')).name] = row['label']
    if model == 'run':
        (line,) = commands_of('docs/tutorial.md', 1)
        short = ['--cfg-options', 'train_cfg.max_epochs=2', 'experiment_name=tutorial']
        assert main([*shlex.split(line)[1:], *short]) == 0

    *commands, client = commands_of('docs/tutorial.md')
    for line in commands:
        words = shlex.split(line.replace('-n 40', '-n 20').replace(PUBLIC, model))[1:]
        assert main(words) == 0
        if words[0] == 'suggest':
            names = [Path(row['video']).name for row in table('labels.csv')]
            rows = [f'videos/{name},{truth[name]}' for name in names]
            Path('labels.csv').write_text('\n'.join(['video,label', *rows]))
    assert client.startswith('python classifier_client.py classifier.onnx ')
    saved = {Path(row['video']).name: row for row in table('predictions.csv')}
    assert len(saved) == len(truth) and {row['label'] for row in saved.values()} == {
        'calm',
        'fight',
    }
    assert sum(saved[name]['label'] == truth[name] for name in names) >= 18

    unlabelled = sorted(set(truth) - set(names))
    paths = [f'videos/{name}' for name in unlabelled]
    by_probe = predict(model, paths, labels='labels.csv').rows
    labels, confidences = client_answers('classifier.onnx', paths)
    assert labels == [row.label for row in by_probe] == [saved[n]['label'] for n in unlabelled]
    by_file = [float(saved[name]['confidence']) for name in unlabelled]
    np.testing.assert_allclose(confidences, by_file, atol=1e-3)
    np.testing.assert_allclose([row.confidence for row in by_probe], by_file, atol=1e-3)


def test_the_readme_shows_the_tutorials_commands():
    shown = [line.split() for line in commands_of('README.md', 2)]
    assert len(shown) >= 5
    assert all(line in map(str.split, commands_of('docs/tutorial.md')) for line in shown)
