"""What `fit` says of new footage, where the labels name their recordings and where they do not."""

from dataclasses import replace

import numpy as np
import pytest

from mmvi2clr.apis import Embeddings, fit, predict
from mmvi2clr.cli import main
from mmvi2clr.utils.errors import InputError
from tests.apis.test_cluster import table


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
    named = quality_of(tmp_path, features, labels, [f'r{each}' for each in recordings])
    assert named == replace(guessed, unlike_scenes=None)
    assert 'unseen sources' in str(named) and 'unseen sources' not in str(guessed)

    named_apart = quality_of(tmp_path, features, labels, [f'r{row}' for row in range(200)])
    assert count_sources(named_apart) == 200 and named_apart.accuracy > 0.95


@pytest.mark.parametrize('noise', [0.05, 3.0])
def test_videos_that_only_share_a_class_stay_apart(noise, tmp_path):
    random = np.random.default_rng(0)
    labels = np.arange(60) % 3
    features = random.normal(size=(3, 256))[labels] + noise * random.normal(size=(60, 256))
    assert count_sources(quality_of(tmp_path, features, labels)) == 60


def rooms(folder, seed, count=48, motion=0.0, looks=0.0):
    """Four classes, each filmed in two rooms of its own, and their labels.

    The image encoder sees the room, and `looks` of the class. The video encoder sees `motion`.
    """
    of_class = np.random.default_rng(0).normal(size=(2, 4, 64))
    random = np.random.default_rng(seed)
    truth = np.arange(count) % 4
    room = random.normal(size=(8, 64))[np.arange(count) % 8]
    video = motion * of_class[0, truth] + random.normal(size=(count, 64))
    image = looks * of_class[1, truth] + room + 0.8 * random.normal(size=(count, 64))
    paths = [folder / f'{seed}_{row}.mp4' for row in range(count)]
    for path in paths:
        path.write_text(path.name)
    video, image = video.astype('f4'), image.astype('f4')
    rows = Embeddings(np.array(paths, str), video, image, image, video_share=0.1)
    return rows, {str(path): f'class_{label}' for path, label in zip(paths, truth, strict=True)}


def accuracy_on(classifier, rows, labels):
    return np.mean([row.label == labels[row.video] for row in predict(classifier, rows).rows])


def test_a_classifier_that_learned_the_rooms_says_so(tmp_path):
    fitted = fit(*rooms(tmp_path, 1))
    truth = np.mean([accuracy_on(fitted.classifier, *rooms(tmp_path, new)) for new in range(2, 8)])
    quality = fitted.quality
    assert quality.accuracy > 0.7 > 0.45 > quality.unlike_scenes.accuracy
    assert quality.unlike_scenes.low < truth < 0.4
    assert 'The classes go with their scenes' in str(quality)


def test_classes_that_show_in_any_room_keep_the_share_and_raise_no_alarm(tmp_path):
    fitted = fit(*rooms(tmp_path, 1, motion=1, looks=2))
    assert fitted.video_share == 0.1 and fitted.quality.unlike_scenes.accuracy > 0.9
    assert 'go with their scenes' not in str(fitted.quality)


def test_where_rooms_mislead_the_video_encoder_gets_the_share(tmp_path):
    rows, labels = rooms(tmp_path, 1, motion=0.6)
    chosen, fixed = fit(rows, labels), fit(rows, labels, video_share=0.1)
    assert chosen.video_share >= 0.7 and fixed.video_share == 0.1
    assert chosen.quality.unlike_scenes.accuracy < chosen.shares[chosen.video_share]
    new = rooms(tmp_path, 2, 200, motion=0.6)
    assert accuracy_on(chosen.classifier, *new) > accuracy_on(fixed.classifier, *new) + 0.2
    with pytest.raises(InputError, match='from 0 to 1'):
        fit(rows, labels, video_share=30)


def test_videos_unlike_the_labelled_ones_get_no_confident_label(tmp_path, capsys):
    rows, labels = rooms(tmp_path, 1, 300, looks=2)
    rows.image[280:] += 3 * np.random.default_rng(9).normal(size=(20, 64)).astype('f4')
    rows.save(tmp_path / 'rows.npz')
    fit(rows, dict(list(labels.items())[:80]), output=tmp_path / 'c.pth')
    words = ['predict', tmp_path / 'c.pth', tmp_path / 'rows.npz', '-o', tmp_path / 'p.csv']
    assert main(list(map(str, words))) == 0
    said = table(tmp_path / 'p.csv')
    unlike = [row for row in said if row['unlike']]
    assert unlike[-20:] == said[280:] and len(unlike) < 40
    assert all(float(row['confidence']) <= 0.25 and float(row['novelty']) >= 1 for row in unlike)
    assert np.median([float(row['confidence']) for row in said[80:280]]) > 0.8
    assert f'{len(unlike)} videos are unlike the labelled videos' in capsys.readouterr().out
    with pytest.raises(InputError, match='confirmed'):
        fit(rows, tmp_path / 'p.csv')
