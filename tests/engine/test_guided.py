"""A frozen image stream, computed once, that teaches the video encoder."""

import os
import shutil

import numpy as np
import pytest
import torch
from mmengine.hooks import Hook
from PIL import Image
from transformers import Dinov2Model

from mmvi2clr.apis import Embeddings, embed, evaluate, export, report, search
from mmvi2clr.datasets import read_frames
from mmvi2clr.datasets.clips import ClipReader, ClipSpec
from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.engine.ranks import start_ranks
from mmvi2clr.probe.standardizer import Standardizer
from mmvi2clr.utils.errors import InputError
from tests.runs import (
    StopAfter,
    Stopped,
    assert_same_training,
    guided_config,
    load,
    on_ranks,
    train,
)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv('MMVI2CLR_CACHE', str(tmp_path / 'cache'))
    return tmp_path / 'cache'


@pytest.fixture(scope='module')
def checkpoint(videos, teacher, tmp_path_factory):
    """Of a run whose teacher's files are gone."""
    folder = tmp_path_factory.mktemp('guided')
    copy = shutil.copytree(teacher, folder / 'teacher')
    plain = {'model.pooling': dict(_delete_=True, type='MeanPooling')}
    train(guided_config(videos, folder, copy, plain, val_videos=videos))
    shutil.rmtree(copy)
    return folder / 'epoch_3.pth'


class CountFrames(Hook):
    def before_run(self, runner):
        self.count = 0
        unwrap(runner.model).pooling.register_forward_hook(self.note)

    def note(self, module, inputs, output):
        self.count += inputs[0].pooled.shape[:2].numel()


def frames_encoded(videos, folder, teacher, options=()):
    train(guided_config(videos, folder, teacher, options), [frames := CountFrames()])
    return frames.count


def test_each_video_is_encoded_once_until_it_or_the_encoder_changes(
    videos, teacher, tmp_path, cache
):
    folder = shutil.copytree(videos, tmp_path / 'videos')
    assert frames_encoded(folder, tmp_path / 'cold', teacher) == 13 * 3
    assert frames_encoded(folder, tmp_path / 'warm', teacher) == 0
    assert_same_training(tmp_path / 'cold/epoch_3.pth', tmp_path / 'warm/epoch_3.pth')

    short = {'train_cfg.max_epochs': 1}
    (shard,) = cache.rglob('*.npz')
    shutil.copy(folder / 'spin/spin_000.mp4', folder / 'sway/sway_000.mp4')
    assert frames_encoded(folder, tmp_path / 'changed', teacher, short) == 3
    shard.write_bytes(shard.read_bytes()[:-100])
    assert frames_encoded(folder, tmp_path / 'damaged', teacher, short) == 12 * 3
    larger = {**short, 'model.stills.size': 42}
    assert frames_encoded(folder, tmp_path / 'larger', teacher, larger) == 13 * 3

    other = shutil.copytree(teacher, tmp_path / 'other')
    Dinov2Model(Dinov2Model.from_pretrained(teacher).config).save_pretrained(other)
    assert frames_encoded(folder, tmp_path / 'retrained', other, short) == 13 * 3


def test_a_cache_that_cannot_be_written_costs_only_time(checkpoint, videos, cache, caplog):
    cache.touch()
    assert len(embed(checkpoint, videos).paths) == 13
    assert 'Set MMVI2CLR_CACHE' in caplog.text


def test_the_image_rows_are_the_published_networks_with_its_normalisation(
    videos, teacher, tmp_path
):
    plain = {'model.pooling.type': 'MeanPooling', 'train_cfg.max_epochs': 1}
    embeddings = embed(train(guided_config(videos, tmp_path, teacher, plain)).work_dir, videos)
    reader = ClipReader(ClipSpec(1, 1, 28, 3, decoder='pyav'))
    frames = reader.read(embeddings.paths[5], None)[:, 0] / 255
    pixels = torch.tensor((frames - (0.5, 0.4, 0.3)) / (0.2, 0.2, 0.4)).permute(0, 3, 1, 2)
    with torch.no_grad():
        tokens = Dinov2Model.from_pretrained(teacher)(pixels.float()).last_hidden_state
    expected = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1).mean(0)
    np.testing.assert_allclose(embeddings.image[5], expected, atol=1e-4)


def test_the_joint_embedding_has_the_streams_shares_whatever_is_embedded_with_it(
    checkpoint, videos, tmp_path
):
    embed(checkpoint, videos).save(tmp_path / 'all.npz')
    stored = Embeddings.load(tmp_path / 'all.npz')
    np.testing.assert_allclose(np.square(stored.joint[:, :16]).sum(1), [0.3] * 13, rtol=1e-4)
    np.testing.assert_allclose(
        embed(checkpoint, stored.paths[4]).joint[0], stored.joint[4], atol=1e-3
    )

    def cosines(rows):
        rows = Standardizer.fitted(rows, rows[:, :0], 1.0)(rows, rows[:, :0])
        return rows @ rows[4]

    expected = np.sort(0.3 * cosines(stored.video) + 0.7 * cosines(stored.image))[-2]
    best = search(checkpoint, stored, stored.paths[4])[0]
    assert best.similarity == pytest.approx(expected, abs=1e-2)


def test_the_other_commands_take_a_guided_run(checkpoint, videos, tmp_path):
    Image.fromarray(read_frames(videos / 'spin/spin_000.mp4', [9])[0]).save(tmp_path / 'still.png')
    assert search(checkpoint, videos, tmp_path / 'still.png')[0].path.endswith('spin_000.mp4')
    assert evaluate(checkpoint, videos, videos)['image']['random']['R@20'] == 100
    usage = export(checkpoint, image=tmp_path / 'image.pth')['image']
    assert usage['mean'] == [127.5, 102, 76.5] and usage['clip'] == {'size': 28}
    report(checkpoint.parent, output=tmp_path / 'report.html')
    page = (tmp_path / 'report.html').read_text()
    assert 'loss_distill' in page and '"motion view"' not in page


def test_distillation_alone_teaches_the_video_encoder_the_image_rows(videos, teacher, tmp_path):
    options = {
        'model.losses': dict(video=None, mate=None),
        'model.data_preprocessor': dict(swap_prob=0, jitter_prob=0, flip_prob=0),
        'default_hooks': dict(checkpoint=dict(interval=40), motion=dict(hold=0, fade=0)),
        'optim_wrapper.optimizer.lr': 0.02,
        'train_cfg.max_epochs': 40,
        'train_dataloader.batch_size': 13,
        'train_dataloader.dataset.cache_gb': 1,
        'train_dataloader.dataset.clip.area': (0.95, 1),
    }
    model = train(guided_config(videos, tmp_path, teacher, options)).model.eval()
    with torch.no_grad():
        features = torch.from_numpy(embed(tmp_path / 'epoch_40.pth', videos).video)
        guessed = (model.losses['distill'].head(features) @ model.bank.rows['image'].T).argmax(1)
    assert (guessed == torch.arange(13)).sum() >= 6  # by chance, 1


def test_an_unreadable_video_is_left_out_of_both_streams(videos, teacher, tmp_path):
    folder = shutil.copytree(videos, tmp_path / 'videos')
    (folder / 'spin/spin_001.mp4').write_bytes(b'')
    model = train(guided_config(folder, tmp_path, teacher)).model
    assert 'spin_001.mp4' in (tmp_path / 'skipped_videos.tsv').read_text()
    readable = embed(tmp_path / 'epoch_3.pth', folder).image
    np.testing.assert_allclose(model.image_head.mean, readable.mean(0), atol=1e-5)


def guided_rank(videos, folder, teacher, options, stop):
    rank = start_ranks('pytorch')
    os.environ['MMVI2CLR_CACHE'] = str(folder.parent / f'cache_{rank}')  # nothing is shared
    options = {'launcher': 'pytorch', 'train_dataloader.batch_size': 3, **options}
    train(
        guided_config(videos, folder, teacher, options), [frames := CountFrames(), StopAfter(stop)]
    )
    return frames.count


def test_two_ranks_share_the_work_and_resume_to_the_same_weights(videos, teacher, tmp_path):
    whole, parts = tmp_path / 'whole', tmp_path / 'parts'
    assert on_ranks(2, tmp_path, guided_rank, videos, whole, teacher, {}, 0) == [7 * 3, 6 * 3]
    options = {'resume': True, 'load_from': str(whole / 'epoch_2.pth')}
    assert on_ranks(2, tmp_path, guided_rank, videos, parts, teacher, options, 0) == [0, 0]
    assert_same_training(whole / 'epoch_3.pth', parts / 'epoch_3.pth')


def test_a_resume_between_reclusterings_is_exact(videos, teacher, tmp_path):
    options = {'default_hooks.clustering': dict(interval=2, warmup=0), 'resume': True}
    train(guided_config(videos, tmp_path / 'whole', teacher, options))
    with pytest.raises(Stopped):
        train(guided_config(videos, tmp_path / 'parts', teacher, options), [StopAfter(1)])
    train(guided_config(videos, tmp_path / 'parts', teacher, options))
    assert_same_training(tmp_path / 'whole/epoch_3.pth', tmp_path / 'parts/epoch_3.pth')
    assert 'video_unit' in load(tmp_path / 'parts/epoch_3.pth')['mmvi2clr']['bank']


@pytest.mark.parametrize(
    'options,message',
    [
        (
            {'model.freeze_image_backbone': False, 'optim_wrapper.optimizer.lr': 1e-4},
            'stills needs freeze_image_backbone',
        ),
        ({'model.image_weights': None}, 'takes its network from the weights'),
        ({'model.data_preprocessor.image_mean': [0, 0, 0]}, r'image_mean=\[127.5, 102'),
        ({'model.fusion.video_share': 30}, 'less than or equal to 1'),
    ],
)
def test_a_guided_config_that_cannot_train_says_why(videos, teacher, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train(guided_config(videos, tmp_path, teacher, options))
