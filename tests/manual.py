"""Running the manual's commands, with the networks shrunk."""

import re
import uuid

from mmvi2clr.cli import main
from tests.runs import MICRO, ROOT, small_guided


def commands_of(page, block=0):
    """The lines of one of its `sh` blocks, without comments."""
    text = re.findall(r'```sh\n(.*?)```', (ROOT / page).read_text(), re.DOTALL)[block]
    lines = (line.split('  #')[0].strip() for line in text.replace('\\\n', ' ').splitlines())
    return list(filter(None, lines))


def shrunk(config, teacher):
    if config.startswith('finetune'):
        return {'train_cfg.max_epochs': 1}
    options = small_guided(teacher) if 'guided' in config else dict(MICRO)
    if 'k400' in config:
        options.pop('model.backbone.channels', None)
        options |= {'model.backbone.base_channels': 4, 'train_dataloader.num_workers': 0}
    return options


def run_small(words, teacher):
    """`teacher` stands in for a public encoder."""
    program, *words = (re.sub(r'hf-hub:\S+', str(teacher), word) for word in words)
    assert program == 'mmvi2clr'
    if words[0] == 'train':
        options = {**shrunk(words[1], teacher), 'experiment_name': f'run_{uuid.uuid4().hex[:8]}'}
        words += ['--cfg-options'] * ('--cfg-options' not in words)
        words += [f'{key}={value}' for key, value in options.items()]
    assert main(words) == 0
