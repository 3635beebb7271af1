import base64
import io
import shutil
import time

import numpy as np
import pytest
import torch
from PIL import Image

from mmvi2clr.cli import main
from mmvi2clr.clustering import finch
from mmvi2clr.clustering.typical import typicality
from mmvi2clr.report import previews
from mmvi2clr.report.focus import focus_pictures
from mmvi2clr.report.gallery import choose_videos
from mmvi2clr.report.listing import video_keys
from mmvi2clr.report.training_views import training_views
from mmvi2clr.report.work_dir import clustered_features
from mmvi2clr.video.writing import write_video
from tests.report.pages import copy_of, data_of, report
from tests.runs import StopAfter, Stopped, load, micro_config, train


def pixels(view):
    image = Image.open(io.BytesIO(base64.b64decode(view['picture'].split(',')[1])))
    return np.stack(np.hsplit(np.asarray(image.convert('RGB'), float), view['frames']))


def test_the_page_holds_the_checkpoints_clusters_and_each_videos_own_preview(
    finished_run, videos, tmp_path
):
    work_dir = copy_of(finished_run, tmp_path)
    (work_dir / 'vi2clr_tiny.py').write_text('raise SystemExit')
    data, state = data_of(report(work_dir)), load(work_dir / 'epoch_3.pth')['mmvi2clr']
    shown = data['gallery']['videos']
    assert [video['clusters'] for video in shown] == state['partitions'].T.tolist()
    features = torch.nn.functional.normalize(clustered_features(state))
    reader = previews.ClipReader(previews._PREVIEW)
    for row, video in enumerate(shown):
        assert data['gallery']['listed']['labels'][row] == video['name'].split('/')[0]
        centre = features[state['partitions'][0] == video['clusters'][0]].mean(0)
        assert video['typicality'][0] == pytest.approx(
            float(features[row] @ centre / centre.norm()), abs=1e-3
        )
        assert abs(pixels(video) - reader.read(videos / video['name'], None)[0]).mean() < 6
    for name in ('loss_center', 'loss_video', 'loss_image', 'clusters/count', 'clusters/phi_max'):
        assert [epoch for epoch, _ in data['series'][name]] == [1, 2, 3]
    assert [epoch for epoch, _ in data['series']['retrieval/video_R@1']] == [0, 3]
    assert data['warmup'] == 1


def test_a_finished_run_shows_every_view_that_it_trained_on(finished_run, videos):
    config = finished_run.cfg.to_dict()
    config['model']['data_preprocessor'].update(grey_prob=1)
    paths = [
        str(videos / name) for name in ('sway/sway_000.mp4', 'absent.mp4', 'spin/spin_000.mp4')
    ]
    swayed, absent, spun = training_views(paths, config)
    clip, motion, swapped, frame = map(pixels, swayed.values())
    assert list(swayed) == ['clip', 'motion view', 'swapped background', 'middle frame']
    assert absent is None and clip.shape == (4, 24, 24, 3) and np.ptp(frame, axis=-1).mean() < 2
    assert abs(clip[2] - frame[0]).mean() < 6 < abs(motion[2] - frame[0]).mean()
    assert abs(swapped.mean(0) - pixels(spun['clip']).mean(0)).mean() < 6
    assert abs(swapped.mean(0) - clip.mean(0)).mean() > 6

    config['model']['data_preprocessor'].update(swap_prob=0)
    config['default_hooks']['motion'].update(hold=0, fade=0)
    assert list(training_views(paths, config)[0]) == ['clip', 'middle frame']


def test_a_report_during_a_run_and_before_its_first_checkpoint(videos, tmp_path):
    cfg = micro_config(videos, tmp_path, {'default_hooks.checkpoint.interval': 2})
    with pytest.raises(Stopped):
        train(cfg, [StopAfter(1)])
    (tmp_path / 'epoch_1.pth').unlink()  # which only the ending wrote
    with next(tmp_path.glob('*/vis_data/scalars.json')).open('a') as live:
        live.write('{"loss": 1.')
    file = report(tmp_path)
    gallery = data_of(file)['gallery']
    assert sum('picture' in video for video in gallery['videos']) == 13 and not gallery['mapped']
    assert 'there is none yet' in file.read_text()
    assert 'Cannot tell without labels' in file.read_text()


def test_moved_videos_are_reported_and_can_be_named(videos, tmp_path):
    folder, work_dir = shutil.copytree(videos, tmp_path / 'before'), tmp_path / 'run'
    train(micro_config(folder, work_dir, {'train_cfg.max_epochs': 1}))
    folder = folder.rename(tmp_path / 'after')
    assert '13 of 13 videos have no preview' in report(work_dir).read_text()
    gallery = data_of(report(work_dir, '--videos', folder))['gallery']
    assert gallery['listed']['labels'] and all('picture' in video for video in gallery['videos'])


def test_an_earlier_runs_checkpoint_is_not_shown_as_this_runs(finished_run, tmp_path):
    work_dir = copy_of(finished_run, tmp_path)
    scalars = next(work_dir.glob('*/vis_data/scalars.json'))
    later = work_dir / '99991231_000000/vis_data/scalars.json'
    later.parent.mkdir(parents=True)
    later.write_text(next(line for line in scalars.read_text().splitlines() if 'clusters/' in line))
    page = report(work_dir).read_text()
    assert 'The clusters of epoch 1<' in page and 'there is none yet' in page


@pytest.mark.parametrize('name,cause', [('absent', 'no such folder'), ('', 'holds no clusters')])
def test_a_wrong_folder_is_one_line(tmp_path, capsys, name, cause):
    assert main(['report', str(tmp_path / name)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not list(tmp_path.iterdir())


def test_a_sample_holds_the_most_typical_video_of_every_coarse_cluster():
    features = torch.randn(3000, 16, generator=torch.Generator().manual_seed(0))
    partitions = finch(features := torch.nn.functional.normalize(features))
    scores = torch.stack([typicality(features, labels) for labels in partitions])
    chosen = choose_videos(partitions, scores, 200)
    assert len(set(chosen)) == 200
    coarse = [level for level, labels in enumerate(partitions) if labels.max() < 30]
    assert coarse
    for level in coarse:
        for cluster in partitions[level].unique():
            assert scores[level].where(partitions[level] == cluster, -2).argmax() in chosen


def test_the_picture_of_where_it_looks_is_bright_where_something_moves(tmp_path):
    frames = np.full((30, 96, 96, 3), 150, np.uint8)
    for number, frame in enumerate(frames):
        frame[8:24, 8 + number % 8 : 24 + number % 8] = 255
    write_video(tmp_path / 'moving.mp4', frames)
    write_video(tmp_path / 'frozen.mp4', frames[[0] * 30])
    moving, frozen = focus_pictures(f'{tmp_path}/', ['moving.mp4', 'frozen.mp4'])
    (still,) = pixels(moving['stills'][1])
    assert still[12:32, 8:44].max() > 200 and still[64:].mean() < 60
    assert pixels(frozen['stills'][1])[0, 64:].mean() == pytest.approx(150, abs=5)


def test_copies_with_one_name_have_keys_of_their_own_and_the_first_keeps_its_key(tmp_path):
    paths = [tmp_path / folder / 'clip.mp4' for folder in 'bac']
    for path, content in zip(paths, ('same', 'same', 'else'), strict=True):
        path.parent.mkdir()
        path.write_text(content)
        time.sleep(0.02)
    keys = video_keys(sorted(map(str, paths)))
    assert len(set(keys)) == 3
    assert keys[1:] == video_keys([str(paths[0])]) + video_keys([str(paths[2])])


def test_even_noise_fits_a_previews_share_of_the_page():
    noise = np.random.default_rng(0).integers(0, 256, (10, 96, 96, 3), np.uint8)
    assert len(previews.strip(noise)['picture']) > 40_000
    assert len(previews.strip(noise, 15_000)['picture']) < 20_100
