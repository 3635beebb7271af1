"""Starting without training, and going on with few labels."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from mmvi2clr.apis import (
    Embeddings,
    embed,
    evaluate,
    load_pretrained,
    predict,
    search,
    suggest,
)
from mmvi2clr.cli import main
from mmvi2clr.collection.few_labels import labels_for
from mmvi2clr.engine.run.video_config import use_videos
from mmvi2clr.features import compute as features
from mmvi2clr.lists.videos import Videos
from mmvi2clr.report.history import read_history
from mmvi2clr.utils.errors import InputError
from tests.apis.test_cluster import blobs, table
from tests.runs import log_of, micro_config, train
from tests.video.numbered import encode


def test_a_public_image_encoder_gives_a_still_its_librarys_features(teacher, videos, tmp_path):
    from transformers import AutoModel

    pixels = np.random.default_rng(0).integers(256, size=(28, 28, 3), dtype='u1')
    Image.fromarray(pixels).save(tmp_path / 'still.png')
    inputs = torch.tensor((pixels / 255 - [0.5, 0.4, 0.3]) / [0.2, 0.2, 0.4]).permute(2, 0, 1)
    tokens = AutoModel.from_pretrained(teacher)(inputs[None].float()).last_hidden_state.detach()
    expected = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
    np.testing.assert_allclose(embed(teacher, tmp_path / 'still.png').image, expected, atol=1e-4)
    found = embed(teacher, videos)
    assert found.video.shape == (13, 0) and len(search(teacher, found, found.paths[4])) == 10


def test_a_public_video_encoder_sees_clips(videos, tmp_path):
    from transformers import VJEPA2Config, VJEPA2Model

    small = dict(num_hidden_layers=1, num_attention_heads=2, hidden_size=24)
    small |= {f'pred_{name}': value for name, value in small.items()}
    VJEPA2Model(VJEPA2Config(crop_size=32, frames_per_clip=4, **small)).save_pretrained(tmp_path)
    model = load_pretrained(tmp_path)
    found = embed(model, videos)
    assert model.clip == dict(clip_len=4, frame_interval=4, size=32, fps=25)
    assert (found.video.shape, found.image.shape) == ((13, 24), (13, 0))
    shutil.copy(found.paths[7], tmp_path / 'copy.mp4')
    assert search(model, found, tmp_path / 'copy.mp4')[0].path == found.paths[7]


def test_embedding_continues_where_it_stopped_and_redoes_only_what_changed(
    finished_run, videos, tmp_path, monkeypatch
):
    folder, model = shutil.copytree(videos, tmp_path / 'v'), load_pretrained(finished_run.work_dir)
    counts, embedded = [], features.feature_rows

    def counting(network, views):
        counts.append(len(views['clips']))
        if counts == [8, 5]:
            raise KeyboardInterrupt
        return embedded(network, views)

    monkeypatch.setattr(features, 'feature_rows', counting)
    with pytest.raises(KeyboardInterrupt):
        embed(model, folder, num_workers=0)
    first = embed(model, folder, num_workers=0)
    for name in ('bounce/bounce_000.mp4', 'new.mp4'):
        shutil.copyfile(first.paths[-1], folder / name)
    second = embed(model, folder, num_workers=0)
    assert counts == [8, 5, 5, 2]
    np.testing.assert_allclose(second.video[[0, -2]], first.video[[-1, -2]], atol=1e-5)
    embed(model, folder, num_workers=0, num_clips=2)
    assert counts[4:] == [14]


@pytest.mark.parametrize(
    'arrays, cause',
    [
        (dict(paths=['a', 'b'], features=np.ones((3, 2))), 'one row for each path'),
        (dict(paths=['a', 'b'], features=[[1, 2], [3, np.nan]]), 'features of b are not finite'),
        (dict(paths=np.array(['a'], object), features=[[1]]), 'strings, not objects'),
    ],
)
def test_features_made_elsewhere_are_checked(arrays, cause, tmp_path):
    np.savez(tmp_path / 'own.npz', **arrays)
    with pytest.raises(InputError, match=f'own.npz: .*{cause}'):
        Embeddings.load(tmp_path / 'own.npz')


@pytest.fixture
def planted(tmp_path):
    """200 files in 5 classes and 40 sources, with their embeddings' file."""
    paths = [str(tmp_path / f'cam{row % 40}_{row}.mp4') for row in range(200)]
    for path in paths:
        open(path, 'w').close()
    embeddings, truth = blobs(paths)
    embeddings.save(tmp_path / 'e.npz')
    return str(tmp_path / 'e.npz'), dict(zip(paths, truth.tolist(), strict=True))


def write_labels(file, labels):
    file.write_text('video,label\n' + ''.join(f'{path},{n}\n' for path, n in labels.items()))
    return str(file)


def test_suggestions_cover_the_clusters_without_labels_and_new_sources(planted, tmp_path):
    stored, truth = planted
    first = suggest(stored, 5)
    assert sorted(map(truth.get, first)) == [0, 1, 2, 3, 4]
    known = write_labels(tmp_path / 'known.csv', {path: truth[path] for path in first[:3]})
    out = tmp_path / 'next.csv'
    assert main(['suggest', stored, '-n', '2', '--labels', known, '-o', str(out)]) == 0
    assert {truth[path] for path in Videos(out).read().addresses()} == set(
        map(truth.get, first[3:])
    )
    before = table(known)
    assert main(['suggest', stored, '-n', '2', '-o', known]) == 0
    assert table(known)[:3] == before and len(table(known)) == 5

    def cameras(paths):
        return len({path.split('/')[-1].split('_')[0] for path in paths})

    assert cameras(suggest(stored, 30, groups=r'cam\d+')) > cameras(suggest(stored, 30))


def test_when_every_cluster_has_a_label_the_doubtful_come_next(planted, tmp_path):
    stored, truth = planted
    embeddings, paths = Embeddings.load(stored), list(truth)
    for rows in (embeddings.video, embeddings.image):
        rows[199] = (rows[:100:5].mean(0) + rows[1:100:5].mean(0)) / 2
    known = write_labels(tmp_path / 'known.csv', {path: truth[path] for path in paths[:198]})
    embeddings.video[198], embeddings.image[198] = embeddings.video[3], embeddings.image[3]
    assert suggest(embeddings, 1, labels=known) == [paths[199]]


def test_a_probe_labels_the_rest_and_names_the_wrong_label(planted, tmp_path, capsys):
    stored, truth = planted
    paths = list(truth)
    given = {path: truth[path] + 1 if row < 25 else '' for row, path in enumerate(paths)}
    given[paths[0]] = 3
    known, out = write_labels(tmp_path / 'known.csv', given), str(tmp_path / 'p.csv')
    assert main(['predict', stored, known, '--labels', known, '-o', out]) == 0
    rows = table(out)
    assert list(rows[0])[:4] == ['video', 'label', 'confidence', 'confirmed']
    assert rows[0]['label'] == '3' and [row['confirmed'] for row in rows[24:26]] == ['yes', '']
    assert [int(row['label']) - 1 for row in rows[1:]] == list(truth.values())[1:]
    assert all(0.2 <= float(row['confidence']) < 1 for row in rows[25:])
    said = capsys.readouterr().out
    assert '1 given labels look wrong' in said and f'{paths[0]}: 3, but like 1' in said
    assert len(predict(stored, paths[77], labels=known).rows) == 1
    with pytest.raises(InputError, match='labelled videos with --labels'):
        predict(stored)


def test_report_and_evaluate_give_one_figure_for_lists_with_their_own_roots(
    videos, teacher, tmp_path, caplog
):
    from tests.drawn import write_collection

    other = write_collection(tmp_path / 'other', per_class=10, seed=5)
    shutil.copy(videos / 'spin/spin_000.mp4', other / 'spin/copy.mp4')
    with open(other / 'spin/copy.mp4', 'ab') as file:
        file.write(bytes(8))  # so that only its frames give it away
    lists = [tmp_path / 'train.txt', tmp_path / 'val.txt']
    for file, root in zip(lists, (videos, other), strict=True):
        names = Videos(root).read().names()
        file.write_text(''.join(f'{name} {name.split("/")[0]}\n' for name in names))
    cfg = micro_config(videos, tmp_path / 'run', {'train_dataloader.dataset.cache_gb': 1})
    named = Videos(lists[0], videos), Videos(lists[1], other)
    use_videos(cfg, *named)
    train(cfg)
    history = read_history(tmp_path / 'run')
    assert history.num_queries == 40 and history['untrained/video_R@1']
    assert 'leaving out 1 of 41' in log_of(tmp_path / 'run')

    caplog.clear()
    result = evaluate(tmp_path / 'run', *named, baselines=[teacher])
    assert list(result['image']) == ['pretrained', 'random', str(teacher)]
    assert 'such as spin/copy.mp4' in caplog.text
    for name in ('video_R@1', 'video_R@5', 'image_R@1', 'image_R@10', 'joint_R@1'):
        encoder, score = name.split('_')
        score = result[encoder]['pretrained'][score]
        assert history[f'retrieval/{name}'][3] == score and score.low <= score <= score.high
        assert history[f'retrieval/{name}_margin'][3] == pytest.approx((score.high - score.low) / 2)
    with pytest.raises(InputError, match='all 41 videos were trained on, or share'):
        evaluate(teacher, Videos(videos, groups='^[a-z]+'), Videos(other, groups='^[a-z]+'))


def test_a_window_takes_the_label_of_the_narrowest_segment_round_it(tmp_path):
    path, rows = encode(tmp_path / 'a.mp4'), np.ones((7, 2), 'f4')
    starts = np.arange(7) / 2
    windows = Embeddings(np.array([path] * 7), rows, rows, rows, starts=starts, ends=starts + 1)
    (tmp_path / 'list.txt').write_text('a.mp4#t=2.5,3.5 own\na.mp4 all\na.mp4#t=0.8,1.7 part\n')
    labels = labels_for(windows, Videos(tmp_path / 'list.txt').read())
    assert labels == ['all', 'part', 'part', 'all', 'all', 'own', 'all']
