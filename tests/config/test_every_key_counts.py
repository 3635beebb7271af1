"""Changing any key of a shipped pretraining config changes the run, or is refused.

The runs are real but very small, and each ends at the first step that differs.
"""

import copy
from fnmatch import fnmatch

import pytest
from mmengine.hooks import Hook

from mmvi2clr.config.files import load_config
from mmvi2clr.config.sections import TOP_LEVEL
from mmvi2clr.datasets.clips import ClipReader
from mmvi2clr.engine.run.cfg_options import apply_options
from mmvi2clr.utils.errors import InputError
from tests.drawn import write_collection
from tests.runs import complete_configs, train

ONLY_LOGS_AND_FILES = (
    'default_hooks.checkpoint.*',
    'default_hooks.logger.*',
    'log_level',
    'log_processor.*',
    'train_cfg.val_interval',
    'visualizer.*',
)
ONLY_SPEED = (
    'env_cfg.*',
    'model.channels_last',
    'optim_wrapper.optimizer.fused',
    'train_dataloader.dataset.cache_gb',
    'train_dataloader.dataset.clip.decoder',
    'train_dataloader.num_workers',
    'train_dataloader.persistent_workers',
    'train_dataloader.pin_memory',
)
# One fresh run of short videos on one CPU cannot show what these do.
TESTED_ELSEWHERE = (
    'custom_imports.*',
    'default_scope',
    'format_version',
    'model.backbone.pretrained2d',  # for a file in `backbone.pretrained`
    'model_wrapper_cfg.*',
    'optim_wrapper.dtype',
    'optim_wrapper.loss_scale.*',
    'resume',
    'sync_bn',
    'train_dataloader.dataset.ann_file',
    'train_dataloader.dataset.clip.share_keyframe',
    'train_dataloader.dataset.data_prefix.*',
)
# These ablations give losses the weight 0. Without them, an encoder would get no gradient at all,
# which stops a run on several ranks.
UNUSED_BY = {
    'tiny_center_nce': (
        'model.positives.*',
        'model.negatives.*',
        'model.losses.video.*',
        'model.losses.image.*',
    ),
    'tiny_image_nce': ('model.losses.center.*', 'model.losses.video.*'),
    'tiny_video_nce': ('model.losses.center.*', 'model.losses.image.*'),
}
# Text that has a valid alternative. Other text is changed to nonsense, which must be refused.
OTHER_TEXT = {
    'bank': 'pass',
    'pass': 'bank',
    'joint': 'video',
    'video': 'image',
    'image': 'video',
    'video_unit': 'video',
    'kmeans': 'finch',
    'bfloat16': 'float32',
    'Adam': 'AdamW',
    'AdamW': 'Adam',
    'SceneFreeBank': 'Bank',
}
NARROW = {
    'ResNet': {'base_channels': 8, 'stem_channels': 8},
    'ResNet3d': {'base_channels': 4},
    'ResNet2Plus1d': {'base_channels': 4},
    'ResNet3dSlowOnly': {'base_channels': 4},
    'Flow3D': {'channels': (4, 8, 8, 16)},
}
ONE_STEP = {
    'train_cfg.max_epochs': 1,
    'train_dataloader.batch_size': 3,
    'train_dataloader.dataset.clip.clip_len': 8,
    'default_hooks.clustering.warmup': 1.0,
}
BACKBONES = ('model.backbone.', 'model.image_backbone.')


class Differs(Exception):
    pass


class Witness(Hook):
    """Records the weights' sum and the losses of each step, and stops where they are new."""

    priority = 'LOWEST'

    def __init__(self, expected=None):
        self.expected = expected
        self.seen = []

    def before_train(self, runner):
        self._record(runner, {})

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        self._record(runner, outputs)

    def _record(self, runner, losses):
        weights = sum(each.double().abs().sum().item() for each in runner.model.parameters())
        self.seen.append([weights, *(loss.item() for loss in losses.values())])
        if self.expected is not None and self.seen != self.expected[: len(self.seen)]:
            raise Differs


def leaves(value, path='', owner=None):
    """Each dotted key with its value, and the type of the component that it belongs to."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        yield path, value, owner
        return
    for key, item in value.items():
        yield from leaves(item, f'{path}.{key}'.lstrip('.'), value.get('type', owner))


def other_values(value):
    """A large change first. A key counts if any of them does."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1, 0] if 0 < value <= 2 else [2, value + 1]
    if isinstance(value, float):
        return [value / 4, 1.0] if value else [0.9]
    if isinstance(value, list | tuple):
        return [type(value)([other, *value[1:]]) for other in other_values(value[0])]
    return [OTHER_TEXT.get(value, f'{value}_other')]


def shrunk(cfg, videos, teacher):
    for backbone in (cfg.model.backbone, cfg.model.image_backbone):
        backbone.update(NARROW.get(backbone.type, {}))
    if cfg.model.get('stills'):
        cfg.merge_from_dict({'model.image_weights': str(teacher), 'model.stills.size': 28})
    cfg.merge_from_dict(
        {
            'model.head': dict(hidden_channels=16, out_channels=8),
            'train_dataloader': dict(batch_size=15, num_workers=0),
            'train_dataloader.dataset': dict(ann_file=str(videos), data_prefix=None, cache_gb=0),
            'train_dataloader.dataset.clip': dict(clip_len=4, size=32),
            'train_cfg.max_epochs': 4,
            'param_scheduler.warmup': 0.5,
            'auto_scale_lr.enable': True,
            'default_hooks.checkpoint': None,
            'randomness.seed': 0,
            'log_level': 'ERROR',
        }
    )
    if cfg.default_hooks.clustering.get('num_clusters'):
        cfg.default_hooks.clustering.num_clusters = 5
    return cfg


def steps_of(cfg, folder, expected=None):
    cfg = copy.deepcopy(cfg)
    cfg.work_dir = str(folder / str(len(list(folder.iterdir()))))
    witness = Witness(expected)
    train(cfg, [witness])
    return witness.seen


def outcome(cfg, key, value, folder, expected):
    cfg = copy.deepcopy(cfg)
    # OpenMMLab's backbones refuse with assertions, and with whatever else they run into.
    refusal = Exception if key.startswith(BACKBONES) else InputError
    try:
        apply_options(cfg, {key: value})
        return 'same' if steps_of(cfg, folder, expected) == expected else 'differs'
    except Differs:
        return 'differs'
    except refusal:
        return 'refused'


def counts(cfg, key, folder, expected):
    """Whether some other value changes the run, or else all of them are refused."""
    outcomes = set()
    for value in other_values({key: value for key, value, _ in leaves(cfg.to_dict())}[key]):
        outcomes.add(outcome(cfg, key, value, folder, expected))
        if 'differs' in outcomes:
            return True
    return outcomes == {'refused'}


def untried_keys(name, shipped, tried):
    recipe = (shipped.model.fusion.type, bool(shipped.model.get('stills')))
    exempt = ONLY_LOGS_AND_FILES + ONLY_SPEED + TESTED_ELSEWHERE + UNUSED_BY.get(name, ())
    for key, _, owner in leaves(shipped.to_dict()):
        if key.split('.')[0] not in TOP_LEVEL or any(fnmatch(key, each) for each in exempt):
            continue
        # What a loss or a hook makes of a key may depend on the rest of the recipe.
        is_of_recipe = key.startswith(('model.', 'default_hooks.')) and not key.startswith(
            BACKBONES
        )
        identity = (key, owner, recipe if is_of_recipe else None)
        if identity not in tried:
            tried.add(identity)
            yield key


@pytest.fixture
def _quick_runs(monkeypatch):
    """Decodes each view once, and does not ask the compiler for its version in every run."""
    read = ClipReader.read
    views = {}

    def read_once(reader, *view):
        if (reader.spec, view) not in views:
            views[reader.spec, view] = read(reader, *view)
        return views[reader.spec, view].copy()

    monkeypatch.setattr(ClipReader, 'read', read_once)
    monkeypatch.setattr('mmengine.runner.runner.collect_env', dict)


@pytest.mark.usefixtures('_quick_runs')
def test_each_key_changes_the_run_or_is_refused(teacher, tmp_path_factory):
    videos = write_collection(tmp_path_factory.mktemp('videos'), per_class=10, seed=0)
    few = sorted(map(str, videos.glob('*/*_000.mp4')))
    folder = tmp_path_factory.mktemp('runs')
    # What the full-sized configs share with the tiny ones is tried at the tiny size.
    names = [name for name, path in complete_configs().items() if path.parent.name != 'downstream']
    names.sort(key=lambda name: ('tiny' not in name, not name.startswith('vi2clr'), len(name)))
    tried = set()
    dead = []
    for name in names:
        shipped = load_config(name)
        keys = list(untried_keys(name, shipped, tried))
        if not keys:
            continue
        cfg = shrunk(shipped, videos, teacher)
        if 'tiny' not in name:  # they add networks and optimisers, which one step shows
            cfg.merge_from_dict({**ONE_STEP, 'train_dataloader.dataset.ann_file': few})
        expected = steps_of(cfg, folder)
        if len(keys) > 5:  # Without this control, every key might only seem to count.
            assert steps_of(cfg, folder) == expected
        dead += [f'{name}: {key}' for key in keys if not counts(cfg, key, folder, expected)]
    assert len(tried) > 150
    assert not dead, '\n'.join(dead)
