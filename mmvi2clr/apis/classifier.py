"""Rebuilding the classifier in a fine-tuned checkpoint, without running code from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmengine.model import BaseModel
from mmengine.registry import DefaultScope

from mmvi2clr.apis.pretrained import with_weights
from mmvi2clr.config.files import inner_datasets, load_config
from mmvi2clr.models.hub import is_published
from mmvi2clr.models.stored_config import safe_to_build
from mmvi2clr.utils.checkpoint import KEY, read_checkpoint
from mmvi2clr.utils.errors import InputError


@dataclass(frozen=True)
class Classifier:
    """An MMAction2 recogniser in eval mode, and the config of the data set that tests it.

    Classes that were numbers have those as their names.
    """

    model: BaseModel
    classes: list[str]
    tested_on: dict[str, Any]


def is_classifier(checkpoint: str | Path) -> bool:
    if is_published(str(checkpoint)):
        return False
    return 'cls_head' in read_checkpoint(checkpoint).get(KEY, {}).get('config', {}).get('model', {})


def load_classifier(checkpoint: str | Path, config: str | Path | None = None) -> Classifier:
    if config is not None:
        load_config(config)
    content = {} if is_published(str(checkpoint)) else read_checkpoint(checkpoint)
    stored = content.get(KEY, {}).get('config', {})
    if 'cls_head' not in stored.get('model', {}):
        raise InputError(
            f'{checkpoint}: is no classifier. Give a fine-tuned checkpoint, or some labelled '
            'videos with --labels.'
        )
    with DefaultScope.overwrite_default_scope('mmaction'):
        model = with_weights(stored, content, checkpoint)
    loader = stored.get('test_dataloader') or {'dataset': {'pipeline': stored['test_pipeline']}}
    dataset = inner_datasets(loader['dataset'])[0]
    pipeline = safe_to_build(dataset['pipeline'], checkpoint, 'TRANSFORMS')
    classes = stored.get('classes') or map(str, range(stored['model']['cls_head']['num_classes']))
    return Classifier(model, list(classes), {**dataset, 'pipeline': pipeline})
