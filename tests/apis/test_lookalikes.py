"""`fit` scores unseen recordings, also where no list names them."""

import numpy as np
import pytest

from mmvi2clr.apis import fit


def quality_of(folder, features, labels, sources=None):
    paths = [f'{row}.mp4' for row in range(len(features))]
    for path in paths:
        (folder / path).touch()
    np.savez(folder / 'rows.npz', paths=paths, features=features)
    lines = zip(paths, labels, sources or [''] * len(paths), strict=True)
    rows = [f'{path},class_{label},{source}\n' for path, label, source in lines]
    (folder / 'labels.csv').write_text(''.join(['video,label,source\n', *rows]))
    return fit(folder / 'rows.npz', folder / 'labels.csv').quality


def count_sources(quality):
    return sum(each.sources for each in quality.classes.values())


def test_clips_of_one_recording_are_held_out_together(tmp_path):
    random = np.random.default_rng(0)
    recordings = np.arange(40).repeat(5)
    features = random.normal(size=(40, 256))[recordings] + 0.4 * random.normal(size=(200, 256))
    labels = recordings % 2  # so only a recording's other clips tell its class

    guessed = quality_of(tmp_path, features, labels)
    assert count_sources(guessed) == 40 and guessed.accuracy < 0.7
    assert guessed == quality_of(tmp_path, features, labels, [f'r{each}' for each in recordings])

    named_apart = quality_of(tmp_path, features, labels, [f'r{row}' for row in range(200)])
    assert count_sources(named_apart) == 200 and named_apart.accuracy > 0.95


@pytest.mark.parametrize('noise', [0.05, 3.0])
def test_videos_that_only_share_a_class_stay_apart(noise, tmp_path):
    random = np.random.default_rng(0)
    labels = np.arange(60) % 3
    features = random.normal(size=(3, 256))[labels] + noise * random.normal(size=(60, 256))
    assert count_sources(quality_of(tmp_path, features, labels)) == 60
