"""Lifts what earlier releases stored to the current format, as it is opened.

No other module knows of old formats. The values here are those that the old code used, so they
must not follow today's defaults.
"""

import copy
import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

FORMAT_VERSION = 4
"""Of checkpoints, and of the configs that runs save."""

_KEY = 'mmvi2clr'


def lift_config(config: dict[str, Any]) -> dict[str, Any]:
    """A resolved config in today's keys. One that is current, or not ours, is returned as it is."""
    if 'format_version' not in config:
        config = _as_format_3(config)
    if config.get('format_version') != 3:
        return config
    config = copy.deepcopy(config)
    config['format_version'] = FORMAT_VERSION
    _name_the_decoder(config)
    clip = (config.get('train_dataloader') or {}).get('dataset', {}).get('clip', {})
    if 'image_backbone' in config.get('model', {}) and {'clip_len', 'size'} <= clip.keys():
        config['model']['clip_shape'] = (clip['clip_len'], clip['size'], clip['size'])
    return config


def _as_format_3(config: dict[str, Any]) -> dict[str, Any]:
    model = config.get('model') or {}
    is_pretraining = 'image_backbone' in model and 'losses' not in model
    if not is_pretraining and config.get('runner_type') != 'DownstreamRunner':
        return config
    config = copy.deepcopy(config)
    config['format_version'] = 3
    _name_what_ran_unnamed(config, is_pretraining)
    _keep_first_token_apart(config['model'])
    _keep_validation_videos(config)
    if is_pretraining:
        _lift_model(config['model'])
        _drop_image_size(config)
    return config


def lift_checkpoint(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint in today's format, changed in place. Other files of tensors stay as they are."""
    ours = checkpoint.get(_KEY, {})
    version = ours.get('format_version', 1)
    if version >= FORMAT_VERSION:
        return checkpoint
    if encoder := ours.get('encoder'):
        encoder.setdefault('decoder', 'decord')
        if 'clip_len' not in encoder.get('clip', {}) and not encoder.get('pooling'):
            encoder['pooling'] = {'type': 'MotionPooling'}  # it counted a file's own frames
        if version < 3:
            _keep_first_token_apart(encoder)
    if 'config' not in ours:
        return checkpoint
    old_config = ours['config']
    ours['config'] = lift_config(old_config)
    ours['format_version'] = FORMAT_VERSION
    if version < 3 and 'image_backbone' in old_config['model']:
        checkpoint['state_dict'] = _rename_tensors(checkpoint['state_dict'], old_config['model'])
        if 'schedule' not in ours:
            ours['schedule'] = _schedule_of_format_1(old_config)
    return checkpoint


def lift_embeddings(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays of an embeddings file or a cluster file, with those that older ones lack."""
    count = len(arrays['paths'])
    implied = {
        'starts': np.zeros(count),
        'ends': np.full(count, np.inf),
        'video_share': np.array(0.5),
        'made_by': np.array('{}'),
    }
    return {**implied, **arrays}


def lift_classifier(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The `classifier` of a file from `fit`, in today's format."""
    if stored['format_version'] > 1:
        return dict(stored)
    probe = dict(stored['probe'])
    probe['thresholds'] = probe.pop('cuts')
    unknown = {'fps': None, 'seconds': None, 'detector': None, 'sequence': None}
    return {**unknown, **stored, 'probe': probe, 'rest_is_nothing': 'nothing' in probe['classes']}


def resume_options(checkpoint: Mapping[str, Any], today: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted keys with which a run of an earlier release goes on as it began, under `today`.

    The shipped configs that such a run inherited from have since changed these options.
    """
    config = checkpoint.get(_KEY, {}).get('config', {})
    return _earlier_sampling(config, today) | _earlier_fusion(config, today.get('model', {}))


def _earlier_sampling(config: Mapping[str, Any], today: Mapping[str, Any]) -> dict[str, Any]:
    """Until format 4, clips counted a file's own frames, and decord was the default."""
    options: dict[str, Any] = {}
    for key in ('train_dataloader.dataset.clip', 'val_dataloader.dataset.clip', 'model.pooling'):
        old, new = (_under(each, key) for each in (config, today))
        if old and 'fps' in new and 'fps' not in old:
            options[f'{key}.fps'] = None
        if new and 'decoder' in old and 'decoder' not in new:
            options[f'{key}.decoder'] = old['decoder']
    return options


def _under(config: Mapping[str, Any], dotted_key: str) -> Mapping[str, Any]:
    for name in dotted_key.split('.'):
        config = config.get(name) or {}
    return config


def _earlier_fusion(config: Mapping[str, Any], model: Mapping[str, Any]) -> dict[str, Any]:
    """Release 1 had only the joint head."""
    began_with = config.get('model', {}).get('fusion', {}).get('type')
    if began_with != 'JointHead' or model.get('fusion', {}).get('type') != 'ConcatFusion':
        return {}
    options = {
        'model.fusion': {'_delete_': True, 'type': 'JointHead'},
        'model.bank.type': config['model']['bank']['type'],
    }
    clustering = config['default_hooks']['clustering']
    for key in ('stream', 'until'):
        if key in clustering:
            options[f'default_hooks.clustering.{key}'] = clustering[key]
    return options


def _name_the_decoder(node: Any) -> None:
    """Clips that named no decoder were read with decord."""
    if isinstance(node, dict):
        if node.get('type') == 'ReadClips':
            node.setdefault('decoder', 'decord')
        elif isinstance(node.get('clip'), dict):  # a data set's, or a two-stream recogniser's
            node['clip'].setdefault('decoder', 'decord')
        node = list(node.values())
    if isinstance(node, list | tuple):
        for child in node:
            _name_the_decoder(child)


def _keep_first_token_apart(model: dict[str, Any]) -> None:
    """`HubEncoder` took it for a class token in every network, and the heads are that wide."""
    for part in ('backbone', 'image_backbone'):
        if (model.get(part) or {}).get('type') == 'HubEncoder':
            model[part]['class_token'] = True


def _keep_validation_videos(config: dict[str, Any]) -> None:
    """Validation used to score training videos too, and a resumed run must stay comparable."""
    dataset = (config.get('val_dataloader') or {}).get('dataset', {})
    if dataset.get('type') in ('RetrievalClips', 'LabelledVideos'):
        dataset['keep_seen'] = True


def _name_what_ran_unnamed(config: dict[str, Any], is_pretraining: bool) -> None:
    """Hooks used to register other hooks, and the plugin replaced MMEngine's model wrapper."""
    hooks = config.setdefault('default_hooks', {})
    hooks.pop('buffers', None)
    hooks.setdefault('runtime_info', {'type': 'RuntimeInfoHook'})
    hooks.setdefault('timer', {'type': 'IterTimerHook'})
    hooks.setdefault('param_scheduler', {'type': 'ParamSchedulerHook'})
    hooks.setdefault('lockstep', {'type': 'LockstepHook'})
    if 'max_epochs' in (config.get('train_cfg') or {}):
        hooks.setdefault('sampler_seed', {'type': 'EpochSeedHook'})
    if is_pretraining:
        hooks['setup'] = {'type': 'SetupHook'}
        config.setdefault('runner_type', 'StockRunnerBuilder')
        clustering = hooks.get('clustering') or {}
        if clustering.get('method') != 'kmeans':
            clustering.pop('num_clusters', None)  # it had no effect, and is now refused
    wrapper = config.get('model_wrapper_cfg') or {}
    if wrapper.get('type') in (None, 'CpuDistributedDataParallel', 'MMDistributedDataParallel'):
        config['model_wrapper_cfg'] = {**wrapper, 'type': 'PortableDataParallel'}


def _lift_model(model: dict[str, Any]) -> None:
    model['losses'] = _named_losses(model)
    for key in ('loss_terms', 'center_loss', 'video_loss', 'image_loss', 'cross_weight'):
        model.pop(key, None)

    share = model.pop('video_share', None)
    if share is None:
        model['fusion'] = {'type': 'JointHead'}
    else:
        model['fusion'] = {'type': 'ConcatFusion', 'video_share': share}
    model['pooling'] = {'type': 'MeanPooling'}

    mates = {'count': model.pop('num_positives', 4), 'own': model.pop('own_positive', True)}
    model['positives'] = _with_defaults(model.get('positives'), 'ClusterMates', mates)
    others = {'count': model.pop('num_negatives', 4096)}
    model['negatives'] = _with_defaults(model.get('negatives'), 'OtherClusters', others)
    momentum = model.pop('bank_momentum', 0.5)
    model['bank'] = {'type': 'Bank', **(model.get('bank') or {}), 'momentum': momentum}
    model['data_preprocessor'] = model.get('data_preprocessor') or {'type': 'ClipPreprocessor'}


def _with_defaults(given: dict | None, kind: str, options: dict[str, Any]) -> dict[str, Any]:
    """The short keys applied only to the shipped `kind` of sampler."""
    if given and given.get('type', kind) != kind:
        return given
    return {'type': kind, **options, **(given or {})}


def _named_losses(model: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """In their old order, which the optimiser's state follows."""
    terms = model.get('loss_terms')
    if terms is None:
        terms = [
            {'type': 'CenterTerm', 'loss': model.get('center_loss')},
            {'type': 'MILTerm', 'stream': 'video', 'loss': model.get('video_loss')},
            {'type': 'MILTerm', 'stream': 'image', 'loss': model.get('image_loss')},
        ]
        if weight := model.get('cross_weight'):
            terms.append({**terms[-1], 'target': 'video', 'weight': weight, 'name': 'cross'})
    losses: dict[str, dict[str, Any]] = {}
    for place, old in enumerate(terms):
        term = dict(old)
        name = term.pop('name', None) or _default_name(term)
        if name in losses:
            name = f'{name}_{place}'
        losses[name] = _merged_with_its_loss(term)
    return losses


def _default_name(term: Mapping[str, Any]) -> str:
    if term['type'] == 'MILTerm':
        return term['stream']
    return term['type'].rpartition('.')[2].removesuffix('Term').lower()


def _merged_with_its_loss(term: dict[str, Any]) -> dict[str, Any]:
    """`CenterTerm` and `MILTerm` each wrapped a loss, which had a weight of its own."""
    if term['type'] == 'CenterTerm':
        loss = dict(term.pop('loss', None) or {'type': 'CenterNCE'})
    elif term['type'] == 'MILTerm':
        given = term.pop('loss', None) or {'type': 'MILNCE', 'each_positive': True}
        loss = {'each_positive': False, **given}
    else:
        return term
    weight = term.get('weight', 1.0) * loss.pop('loss_weight', 1.0)
    return {**term, **loss, 'weight': weight}


def _drop_image_size(config: dict[str, Any]) -> None:
    for part in ('train_dataloader', 'val_dataloader'):
        clip = (config.get(part) or {}).get('dataset', {}).get('clip', {})
        if clip.pop('image_size', None) and not config['model'].get('stills'):
            logging.getLogger('mmvi2clr').warning(
                f'{part}: clip.image_size is no longer an option, so the image encoder now sees '
                f'frames of {clip["size"]} pixels, and gives other features than it did.'
            )


def _rename_tensors(state: Mapping[str, Any], old_model: Mapping[str, Any]) -> dict[str, Any]:
    prefixes = {'joint_head.': 'fusion.head.', 'statistics.': 'fusion.statistics.'}
    for place, name in enumerate(_named_losses(old_model)):
        prefixes[f'loss_terms.{place}.'] = f'losses.{name}.'
    renamed = {}
    for name, tensor in state.items():
        for old, new in prefixes.items():
            if name.startswith(old):
                name = new + name.removeprefix(old)
        renamed[name] = tensor
    return renamed


def _schedule_of_format_1(config: Mapping[str, Any]) -> dict[str, Any]:
    hook = config['default_hooks'].get('clustering') or {}
    epochs = config['train_cfg']['max_epochs']
    until = hook.get('until', 1.0)
    return {
        'warmup_epochs': int(hook.get('warmup', 0) * epochs),
        'last_epoch': int(until * epochs),
        'until': until,
    }


def lift_benchmark_record(content: dict[str, Any], version: int) -> dict[str, Any]:
    """A benchmark's settings.json or result.json.

    In format 1 the settings were the config itself. A result of that format names no `data`, so
    its run is scored again from its checkpoint.
    """
    if version == 1 and 'model' in content:
        return {'config': lift_config(content)}
    return content
