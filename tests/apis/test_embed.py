import json
import shutil
import sys

import numpy as np
import pytest
import torch
from torch.utils.data import default_collate

from mmvi2clr.apis import Embeddings, embed, load_pretrained
from mmvi2clr.cli import main
from mmvi2clr.datasets.dataset import VideoClips
from mmvi2clr.utils.errors import InputError
from tests.runs import load, on_ranks


@pytest.fixture
def checkpoint(finished_run):
    return f'{finished_run.work_dir}/epoch_3.pth'


def test_rows_are_the_trained_networks_features_averaged_over_clips(
    finished_run, checkpoint, videos
):
    embeddings = embed(checkpoint, videos, num_clips=3)
    clip = {**finished_run.cfg.train_dataloader.dataset.clip, 'num_clips': 3}
    model = finished_run.model.eval()
    data = model.data_preprocessor(default_collate([VideoClips(embeddings.paths[9], clip)[0]]))
    with torch.no_grad():
        video = model.backbone(data['clips']).mean((0, 2, 3, 4))
        image = model.image_backbone(data['frames'])[-1].mean((0, 2, 3))
    np.testing.assert_allclose(embeddings.video[9], video, atol=1e-4)
    np.testing.assert_allclose(embeddings.image[9], image, atol=1e-4)
    np.testing.assert_allclose(np.linalg.norm(embeddings.joint, axis=1), np.ones(13), rtol=1e-5)


def test_ranks_write_what_one_process_does(checkpoint, videos, tmp_path):
    folder = shutil.copytree(videos / 'spin', tmp_path / 'spin')
    (folder / 'spin_001.mp4').write_bytes(b'')
    (folder / 'spin_002.mp4').rename(tmp_path / 'left_out.mp4')
    shutil.copy(videos / 'sway/sway_000.mp4', folder)
    command = ['embed', checkpoint, str(folder), '-o', str(tmp_path / 'out.npz')]
    assert on_ranks(4, tmp_path, main, [*command, '--launcher', 'pytorch']) == [0] * 4
    shared, alone = Embeddings.load(tmp_path / 'out.npz'), embed(checkpoint, folder)
    assert shared.paths.tolist() == [
        str(folder / name) for name in ('spin_000.mp4', 'sway_000.mp4')
    ]
    assert list(shared.skipped) == [str(folder / 'spin_001.mp4')]
    np.testing.assert_allclose(shared.video, alone.video, atol=1e-4)


def test_evaluate_prints_json_for_both_encoders_and_a_random_twin(
    checkpoint, videos, tmp_path, capsys
):
    # With one class only, its number must still be the training set's.
    shutil.copytree(videos / 'sway', tmp_path / 'sway')
    assert (
        main(
            [
                'evaluate',
                checkpoint,
                '--videos',
                str(videos),
                '--val-videos',
                str(tmp_path),
                '--json',
                '--keep-seen',
            ]
        )
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    for encoder in ('video', 'image'):
        assert list(result[encoder]) == ['pretrained', 'random']
        assert result[encoder]['pretrained']['linear'] == 100  # they are training videos
        assert result[encoder]['random']['R@50'] == 100


def with_backbone(checkpoint, path, **changes):
    content = load(checkpoint)
    content['mmvi2clr']['config']['model']['backbone'].update(changes)
    content['mmvi2clr']['config']['custom_imports'] = dict(imports=['my_parts'])
    torch.save(content, path)
    return path


@pytest.mark.parametrize(
    'changes',
    [
        dict(type='my_parts.Mine'),
        dict(type='my_parts'),
        dict(_scope_='my_parts'),
        dict(conv_cfg=dict(type='my_parts.Mine')),
        dict(type='mmpretrain.HuggingFaceClassifier'),
    ],
)
def test_a_stored_config_imports_nothing(checkpoint, tmp_path, monkeypatch, changes):
    (tmp_path / 'my_parts.py').write_text('raise SystemExit("imported")')
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match='--config'):
        load_pretrained(with_backbone(checkpoint, tmp_path / 'other.pth', **changes))


def test_a_config_brings_in_the_users_backbone(checkpoint, tmp_path, monkeypatch):
    (tmp_path / 'my_parts.py').write_text(
        'from mmaction.models import ResNet3d\n'
        'from mmaction.registry import MODELS\n'
        '@MODELS.register_module()\n'
        'class Mine(ResNet3d): pass\n'
    )
    (tmp_path / 'mine.py').write_text("custom_imports = dict(imports=['my_parts'])")
    monkeypatch.syspath_prepend(tmp_path)
    path = with_backbone(checkpoint, tmp_path / 'mine.pth', type='Mine')
    with pytest.raises(InputError, match="'Mine'"):
        load_pretrained(path)
    assert type(load_pretrained(path, tmp_path / 'mine.py').model.backbone).__name__ == 'Mine'
    del sys.modules['my_parts']


def test_files_from_a_later_version_and_damaged_files_are_refused(checkpoint, tmp_path):
    content = load(checkpoint)
    content['mmvi2clr']['format_version'] = 99
    torch.save(content, tmp_path / 'later.pth')
    np.savez(tmp_path / 'later.npz', format_version=99)
    (tmp_path / 'cut.pth').write_bytes((tmp_path / 'later.pth').read_bytes()[:5000])
    for read, name, cause in [
        (load_pretrained, 'later.pth', 'Upgrade'),
        (Embeddings.load, 'later.npz', 'Upgrade'),
        (load_pretrained, 'cut.pth', 'damaged'),
        (Embeddings.load, 'cut.pth', 'not a whole file'),
    ]:
        with pytest.raises(InputError, match=f'{name}: .*{cause}'):
            read(tmp_path / name)
