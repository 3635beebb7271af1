"""Finding the data sets, and the steps that read clips, in a classifier's config."""

from collections.abc import Mapping, Sequence
from typing import Any

from mmvi2clr.config.files import inner_datasets


def video_datasets(
    config: Mapping[str, Any], parts: Sequence[str] = ('train', 'val', 'test')
) -> list[Any]:
    """The config of every `LabelledVideos` in those parts' loaders."""
    loaders = filter(None, (config.get(f'{part}_dataloader') for part in parts))
    datasets = (each for loader in loaders for each in inner_datasets(loader['dataset']))
    return [dataset for dataset in datasets if dataset.get('type') == 'LabelledVideos']


def clip_readers(config: Mapping[str, Any]) -> list[Any]:
    """Every `ReadClips` step, that of training first."""
    pipelines = [dataset['pipeline'] for dataset in video_datasets(config)]
    pipelines.append(config.get('test_pipeline', ()))
    return [step for pipeline in pipelines for step in pipeline if step['type'] == 'ReadClips']
