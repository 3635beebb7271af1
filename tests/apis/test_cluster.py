import csv
import os
import shutil

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from mmvi2clr.apis import Embeddings, cluster
from mmvi2clr.cli import main
from tests.report.pages import data_of


def table(path):
    with open(path, encoding='utf-8-sig', newline='') as file:
        return list(csv.DictReader(file))


def blobs(names, width=16, classes=5):
    """Embeddings in which video i lies near centre i % classes, all far from the origin."""
    random = np.random.default_rng(0)
    truth = np.arange(len(names)) % classes
    video, image = (
        (
            50
            + random.normal(0, 3, (classes, width))[truth]
            + random.normal(size=(len(names), width))
        )
        for _ in range(2)
    )
    rows = [each.astype(np.float32) for each in (video, image, video[:, :4])]
    return Embeddings(np.array(names), *rows), truth


@pytest.mark.parametrize('width', [16, 300])
def test_k_clusters_are_the_planted_ones_with_their_most_typical_videos(width):
    embeddings, truth = blobs([f'{i}.mp4' for i in range(400)], width)
    for rows in (embeddings.video, embeddings.image):
        for centre in range(5):
            rows[200 + centre] = rows[truth == centre].mean(0)
    sorting = cluster(embeddings, k=5)
    assert adjusted_rand_score(truth, sorting.clusters['k']) == 1
    assert sorted(sorting.typical['k']) == [200, 201, 202, 203, 204]
    for name, labels in sorting.clusters.items():
        assert labels[sorting.typical[name]].tolist() == list(range(labels.max() + 1))


def test_copies_are_found_by_their_frames_whatever_their_features(videos, tmp_path):
    paths = [str(path) for path in sorted(videos.glob('s*/*.mp4'))]
    paths.append(str(shutil.copy(paths[2], tmp_path / '=copy.mp4')))
    embeddings, _ = blobs(paths, classes=7)
    embeddings.video[1], embeddings.image[1] = embeddings.video[0], embeddings.image[0]
    cluster(embeddings).save(tmp_path)
    (row,) = table(tmp_path / 'duplicates.csv')
    pair = {os.path.normpath(tmp_path / row[title]) for title in ('video', 'duplicate_of')}
    assert pair == {paths[2], paths[6]} and float(row['similarity']) > 0.99
    assert './=copy.mp4' in row.values()


def test_a_file_from_embed_is_sorted_and_no_name_becomes_a_formula(tmp_path):
    names = ['=1+1.mp4', '@SUM(1).mp4', '-2.mp4', '+3.mp4', '\t=4.mp4', 'a,"b"\n=5.mp4', 'é<.mp4']
    embeddings, _ = blobs(names, classes=2)
    embeddings.save(tmp_path / 'stored.npz')
    assert main(['cluster', str(tmp_path / 'stored.npz'), '-o', str(tmp_path), '-k', '2']) == 0
    rows = table(tmp_path / 'clusters.csv')
    assert [row['video'] for row in rows] == [f'./{name}' for name in names[:5]] + names[5:]
    cluster_of = {row['video']: row for row in rows}
    for row in table(tmp_path / 'typical.csv'):
        assert cluster_of[row['video']][row['level']] == row['cluster']
        assert int(row['size']) == sum(each[row['level']] == row['cluster'] for each in rows)
    shown = data_of(tmp_path / 'gallery.html')['gallery']['videos']
    assert [str(video['clusters'][-1]) for video in shown] == [row['k'] for row in rows]


def test_one_video_is_one_cluster(finished_run, videos, tmp_path):
    video = shutil.copy(videos / 'spin/spin_000.mp4', tmp_path)
    assert (
        main(['cluster', f'{finished_run.work_dir}/epoch_3.pth', video, '-o', str(tmp_path)]) == 0
    )
    assert table(tmp_path / 'clusters.csv') == [{'video': 'spin_000.mp4', 'level_0': '0'}]
    assert table(tmp_path / 'duplicates.csv') == []
    assert Embeddings.load(tmp_path / 'embeddings.npz').paths.tolist() == [video]


@pytest.mark.parametrize(
    'arguments,cause',
    [
        (['stored.npz', '-k', '4'], '3 readable videos cannot make 4 clusters'),
        (['videos'], 'give a checkpoint and videos'),
        (['absent.npz'], 'absent.npz'),
    ],
)
def test_a_mistake_is_one_line(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    blobs(['a', 'b', 'c'])[0].save('stored.npz')
    assert main(['cluster', *arguments, '-o', 'out']) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
