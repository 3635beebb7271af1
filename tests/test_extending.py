"""The manual's own loss, fusion and pooling, from its two files."""

import re
import shutil

import torch
from torch.nn.functional import normalize

from mmvi2clr import apis
from mmvi2clr.config.files import SHIPPED
from tests.runs import ROOT, micro_config, train


def test_the_manuals_loss_fusion_and_pooling_train_and_embed(videos, tmp_path, monkeypatch):
    page = (ROOT / 'docs/extending.md').read_text()
    for name, code in re.findall(r'```python\n# (\w+\.py)\n(.*?)```', page, re.DOTALL):
        (tmp_path / name).write_text(code)
    shutil.copytree(SHIPPED, tmp_path / 'configs')
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    runner = train(micro_config(videos, 'run', name='my_config.py'))
    assert runner.message_hub.get_scalar('train/loss_agreement').current() > 0
    assert runner.message_hub.get_scalar('train/loss_center').current() > 0

    model, clips = runner.model.eval(), torch.randn(2, 3, 4, 24, 24)
    outputs = model.encode(clips, clips[:, :, 0])
    torch.testing.assert_close(outputs['joint'], normalize(outputs['video'] + outputs['image']))
    (maps,) = model.image_backbone(clips[:, :, 0])
    torch.testing.assert_close(outputs['image_features'], maps.amax((2, 3)))
    assert apis.embed('run', videos, config='my_config.py').joint.shape == (13, 8)
