"""The manual's example of a new clip option, applied to a copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.video.numbered import encode

ROOT = Path(__file__).parents[2]
PROGRAM = """
import sys
from mmvi2clr.config.encoder_spec import EncoderSpec
from mmvi2clr.datasets.clips import ClipReader, ClipSpec
from mmvi2clr.datasets.dataset import VideoClips
from tests.video.numbered import numbers

clip = dict(clip_len=3, frame_interval=2, size=32, area=(1, 1), aspect=(1, 1), reverse=True)
(trained_on,) = numbers(VideoClips(sys.argv[1], clip)[0, 7]['inputs'].numpy())
assert trained_on[0] - 4 == trained_on[1] - 2 == trained_on[2], trained_on

model = dict(type='Vi2CLR', backbone={}, image_backbone={})
config = dict(model=model, train_dataloader=dict(dataset=dict(clip=clip)))
recorded = ClipSpec(**EncoderSpec.from_config(config, 'video').clip)
assert numbers(ClipReader(recorded).read(sys.argv[1], None)) == [[52, 50, 48]]
assert recorded.fixed_view_options()['reverse']
"""


def test_a_new_clip_option_takes_one_file(tmp_path):
    shutil.copytree(ROOT / 'mmvi2clr', tmp_path / 'mmvi2clr')
    file = tmp_path / 'mmvi2clr/datasets/clip_plans.py'
    source = file.read_text()
    for diff in re.findall(r'```diff\n(.*?)```', (ROOT / 'docs/frames.md').read_text(), re.DOTALL):
        lines = diff.splitlines(keepends=True)
        before = ''.join(line[1:] for line in lines if not line.startswith('+'))
        assert source.count(before) == 1
        source = source.replace(before, ''.join(line[1:] for line in lines))
    file.write_text(source)

    video = encode(tmp_path / 'a.mp4', size=(64, 64))
    environment = os.environ | {'PYTHONPATH': os.pathsep.join([str(tmp_path), str(ROOT)])}
    subprocess.run(
        [sys.executable, '-c', PROGRAM, video], cwd=tmp_path, env=environment, check=True
    )
