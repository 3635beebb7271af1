"""A setting takes effect or is refused by name."""

import copy
import random
from dataclasses import dataclass

import pytest
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

from mmvi2clr.cli import main
from mmvi2clr.config.arguments import checked
from mmvi2clr.config.check import check_config
from mmvi2clr.config.dataset_configs import clip_readers
from mmvi2clr.config.files import SHIPPED, load_config
from mmvi2clr.config.kinds import Count, Share
from mmvi2clr.config.sections import TOP_LEVEL
from mmvi2clr.engine.run.cfg_options import apply_options
from mmvi2clr.utils.errors import InputError
from tests.runs import complete_configs


@HOOKS.register_module(force=True)
class UsersHook(Hook):
    def __init__(self, every=1, **anything):
        pass


def settings(value, path=()):
    """Each key's path and value, with the type of the component that it belongs to."""
    items = enumerate(value) if isinstance(value, list) else ()
    for key, item in value.items() if isinstance(value, dict) else items:
        if isinstance(key, str):
            yield (*path, key), item, value.get('type')
        yield from settings(item, (*path, key))


def misspelt(name, draw):
    place = draw.randrange(len(name))
    doubled = name[:place] + name[place] + name[place:]
    return draw.choice([doubled, name[:place] + name[place + 1 :]]) if len(name) > 5 else doubled


def refusal(cfg, path, value):
    changed = copy.deepcopy(cfg)
    try:
        apply_options(changed, {'.'.join(map(str, path)): value})
    except InputError as error:
        return str(error)
    return ''


def test_every_key_of_every_shipped_config_is_checked():
    draw, seen, missed = random.Random(0), set(), []
    for name in complete_configs():
        cfg = load_config(name)
        check_config(cfg)
        for path, value, owner in settings(cfg.to_dict()):
            # Most configs repeat most of another. Hooks, losses and weight groups have free names.
            if path[0] not in TOP_LEVEL or (path, owner) in seen:
                continue
            seen.add((path, owner))
            slip = misspelt(path[-1], draw)
            is_free = len(path) > 1 and path[-2] in ('default_hooks', 'losses', 'custom_keys')
            if not is_free and slip not in refusal(cfg, (*path[:-1], slip), value):
                missed.append((name, *path[:-1], slip))
            takes_text = isinstance(value, str | None) or path[-1] in ('imports', 'metric_list')
            takes_numbers = path[-1] in ('in_channels', 'num_classes', 'video_share')
            wrong = 0.5 if takes_text and not takes_numbers else 'no'
            # MMPreTrain's ResNet does not annotate `depth`, and refuses a wrong one itself.
            if path[-1] != 'depth' and path[-1] not in refusal(cfg, path, wrong):
                missed.append((name, *path, wrong))
    assert len(seen) > 300 and not missed, '\n'.join(map(str, missed))


@pytest.mark.parametrize(
    'option,message',
    [
        ('max_epochs=1', 'Did you mean train_cfg.max_epochs?'),
        ('lr=0.1', 'Did you mean optim_wrapper.optimizer.lr?'),
        ('train_dataloder.batch_size=8', 'Did you mean train_dataloader.batch_size?'),
        (
            'model.freeze_image_backbone=no',
            "freeze_image_backbone is 'no'; it should be True or False",
        ),
        ('model.bank.momentum=5', 'model.bank.momentum is 5; it should be less than or equal to 1'),
        (
            'train_cfg.max_epochs=0',
            'train_cfg.max_epochs is 0; it should be greater than or equal to 1',
        ),
        ('train_cfg.max_epochs=2.5', 'it should be a whole number'),
        ('train_dataloader.dataset.clip.clip_length=4', 'Did you mean clip_len?'),
        ('model.backbone.type=ResNet3D', 'Did you mean ResNet3d?'),
        ('train_cfg.max_epochs.value=3', 'train_cfg.max_epochs holds no such key'),
        ('default_hooks.checkpont.interval=3', 'Did you mean checkpoint?'),
        ('model.head.width=3', 'model.head has no such option'),
        ('model.stills.sise=3', 'Did you mean size?'),
        ('model.losses.centre.weight=0', 'model.losses.centre has no type. Did you mean center?'),
        ('model.losses.centre=None', 'removes nothing. Did you mean center?'),
        ('model.losses.center.wieght=0', 'Did you mean weight?'),
        ('model.cross_weight=0', 'CHANGELOG.md'),
    ],
)
def test_the_command_refuses_before_it_writes(option, message, videos, tmp_path, capsys):
    flags = ['--videos', str(videos), '--work-dir', str(tmp_path / 'run'), '--cfg-options', option]
    assert main(['train', 'vi2clr_tiny', *flags]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / 'run').exists()


def config_with(text, tmp_path):
    (tmp_path / 'mine.py').write_text(f"_base_ = ['{SHIPPED}/vi2clr_tiny.py']\n{text}")
    return load_config(tmp_path / 'mine.py')


def test_helper_variables_and_a_users_components_stay_legal(tmp_path):
    cfg = config_with(
        'lr = 0.1\nnote = 1\nmodel_ = dict(channels_last=False)\nmodel = model_\n'
        'optim_wrapper = dict(optimizer=dict(lr=lr))\n'
        "custom_hooks = [dict(type='UsersHook', evry=2, priority='LOW',"
        " dataset=dict(type='Own'))]\n",
        tmp_path,
    )
    apply_options(cfg, {'note': 2})
    assert cfg.note == 2
    with pytest.raises(InputError, match='lr was used up.*optim_wrapper.optimizer.lr'):
        apply_options(cfg, {'lr': 0.2})


def test_a_slip_in_a_config_file_is_refused(tmp_path):
    for line, meant in (
        ('train_dataloder = dict(batch_size=8)', 'train_dataloader'),
        ('resme = True', 'resume'),
    ):
        with pytest.raises(InputError, match=f'mine.py: {line.split()[0]} .*Did you mean {meant}'):
            check_config(config_with(line, tmp_path))


def test_a_loss_can_be_removed_and_the_saved_config_still_opens(tmp_path):
    losses = "dict(video_2=dict(type='MILNCE', stream='video'), cross=None)"
    cfg = config_with(f'model = dict(losses={losses})', tmp_path)
    apply_options(cfg, {'model.losses.video_2': None})
    cfg.dump(tmp_path / 'saved.py')
    check_config(load_config(tmp_path / 'saved.py'))


def test_a_config_from_a_later_release_is_refused(tmp_path):
    with pytest.raises(InputError, match='has format version 99. Upgrade'):
        config_with('format_version = 99', tmp_path)


def test_a_constructor_names_the_argument_that_it_refuses():
    @dataclass
    class Shape:
        size: Count

    class Part:
        @checked
        def __init__(self, share: Share, shape: Shape | None = None):
            self.shape = shape

    assert Part(0.5, {'size': 2}).shape == Shape(2)
    for arguments, message in (
        ([2], 'Part: share is 2; it should be less than or equal to 1'),
        ([1, {'size': 0}], 'shape.size is 0'),
        ([1, {'size': 1, 'sise': 1}], 'shape.sise: .*CHANGELOG.md'),
        ([], 'share is missing'),
    ):
        with pytest.raises(InputError, match=message):
            Part(*arguments)


def test_scoring_follows_a_changed_clip_unless_it_is_given_its_own():
    cfg = load_config('finetune_s3d_k400')
    train, test = 'train_dataloader.dataset.pipeline.0', 'test_dataloader.dataset.pipeline.0'
    apply_options(cfg, {f'{train}.clip_len': 16, f'{train}.size': 96, f'{test}.size': 160})
    shapes = [(reader.clip_len, reader.size) for reader in clip_readers(cfg)]
    assert shapes == [(16, 96), (16, 96), (16, 160), (16, 96)]


def test_an_option_that_a_component_would_swallow_is_warned_of(caplog):
    apply_options(load_config('vi2clr_tiny'), {'model.backbone.colour': 3})
    assert caplog.text.count('model.backbone.colour: no such option is known') == 1
