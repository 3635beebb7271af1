"""Scoring a classifier on labelled videos."""

import logging
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from mmvi2clr.apis.inputs import open_classifier, stored_and_others
from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.test import score_classifier
from mmvi2clr.config.dataset_configs import video_datasets
from mmvi2clr.config.files import is_pretraining
from mmvi2clr.evaluation.by_class import PICTURE, TABLE
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.utils.errors import InputError

if TYPE_CHECKING:
    from mmengine import Config

_DUMP = 'scores.pkl'


def test(
    config: 'str | Path | Config',
    checkpoint: str | Path | None = None,
    videos: VideosLike | None = None,
    *,
    work_dir: str | Path | None = None,
    dump: str | Path | None = None,
    keep_seen: bool = False,
    cfg_options: Mapping[str, Any] | None = None,
    video_options: Mapping[str, Any] | None = None,
    launcher: str = 'none',
) -> dict[str, float]:
    """`test_config` if there is a `checkpoint`, and else `test_classifier`, as in the command.

    Args:
        config: A fine-tune's config, or else the classifier.
        videos, work_dir, keep_seen: As for both.
        checkpoint, dump, cfg_options, video_options, launcher: As for `test_config`.
    """
    if checkpoint is not None:
        return test_config(
            config,
            checkpoint,
            videos,
            work_dir=work_dir,
            dump=dump,
            keep_seen=keep_seen,
            cfg_options=cfg_options,
            video_options=video_options,
            launcher=launcher,
        )
    if videos is None:
        raise InputError('Give a classifier and --videos, or a config and then its checkpoint.')
    if dump or cfg_options or launcher != 'none':
        raise InputError(
            "--dump, --cfg-options and several ranks need a fine-tune's config. For each video's "
            'scores, use `mmvi2clr predict --all-scores`.'
        )
    return test_classifier(config, videos, work_dir=work_dir, keep_seen=keep_seen)


def test_classifier(
    classifier: Any,
    videos: VideosLike,
    *,
    work_dir: str | Path | None = None,
    keep_seen: bool = False,
) -> dict[str, float]:
    """Scores `predict`'s answers, without the videos and the sources that it was trained on.

    Args:
        classifier: A file from `fit`, a fine-tune's work directory, or one of them loaded.
        videos: Labelled videos. A .npz among them gives their features. If it stands alone, its
            videos' folders name their classes.
        work_dir: For each class's accuracy and the confusion matrix.
        keep_seen: Scores the training videos too.

    Returns:
        `acc/top1` and `acc/mean1`, from 0 to 1, or the counts of each class of events.
    """
    is_path = isinstance(classifier, str | Path)
    is_model = not is_path or os.path.isdir(classifier) or Path(classifier).suffix == '.pth'
    opened = open_classifier(classifier) if is_model else None
    if opened is None:
        raise InputError(
            f'{classifier!s:.200}: is no classifier. Give a file from `fit` or the work directory '
            'of a fine-tune, or a config and then its checkpoint.'
        )
    videos = Videos.of(videos)
    paths = _report_files(work_dir)
    outputs = Outputs('test', paths.values(), [classifier, videos])
    with TemporaryDirectory() as folder:
        scores = score_classifier(opened, *_labels_and_rows(videos), Path(folder), keep_seen)
        _put_in_place(Path(folder), paths, outputs)
    return scores


def test_config(
    config: 'str | Path | Config',
    checkpoint: str | Path,
    videos: VideosLike | None = None,
    *,
    work_dir: str | Path | None = None,
    dump: str | Path | None = None,
    keep_seen: bool = False,
    cfg_options: Mapping[str, Any] | None = None,
    video_options: Mapping[str, Any] | None = None,
    launcher: str = 'none',
) -> dict[str, float]:
    """Scores a fine-tune by MMAction2's test loop and metrics, without its training videos.

    Args:
        config: The fine-tune's config.
        checkpoint: Its checkpoint or work directory.
        videos: Labelled videos. By default, the config's.
        work_dir: For the log, each class's accuracy and the confusion matrix. By default `test/`
            in the config's work directory.
        dump: A `.pkl` file for every video's scores.
        keep_seen: Scores the training videos too.
        cfg_options: Values for the config, by dotted key.
        video_options: Fields of `Videos`, such as `root`, for videos that the config names.
        launcher: How the ranks were started: 'none', 'pytorch', 'slurm' or 'mpi'.
    """
    import mmvi2clr.plugin  # noqa: F401  # OpenMMLab is slow, and `test_classifier` needs none
    from mmvi2clr.apis.train import config_for_launch
    from mmvi2clr.engine.run import video_config
    from mmvi2clr.engine.run.training import run_test

    if dump and Path(dump).suffix not in ('.pkl', '.pickle'):
        raise InputError(f'{dump}: --dump writes a pickle, so end its name with .pkl.')
    if isinstance(config, str | Path) and (os.path.isdir(config) or Path(config).suffix == '.pth'):
        raise InputError('Give a classifier alone, or a config and then its checkpoint.')
    cfg = config_for_launch(config, cfg_options, launcher)
    if is_pretraining(cfg):
        raise InputError(f'{cfg.filename}: is a pretraining config. Use `mmvi2clr evaluate`.')
    # In the training run's own folder, MMEngine would overwrite the config of that run.
    work_dir = os.fspath(work_dir or Path(cfg.work_dir, 'test'))
    cfg.update(work_dir=work_dir, load_from=str(checkpoint), resume=False)
    video_config.point_loader_at(cfg, 'test', videos)
    video_config.set_video_options(cfg, 'test', video_options or {})
    for dataset in video_datasets(cfg, ['test']):
        dataset.update(keep_seen=keep_seen or dataset.get('keep_seen', False), skip_unknown=True)

    paths = _report_files(work_dir) | ({_DUMP: Path(dump)} if dump else {})
    outputs = Outputs('test', paths.values(), [config, checkpoint, videos and Videos.of(videos)])
    with TemporaryDirectory() as folder:
        _add_metrics(cfg, folder, bool(dump))
        scores, rank = run_test(cfg)
        if rank == 0:
            _put_in_place(Path(folder), paths, outputs)
    return scores


def _labels_and_rows(videos: Videos) -> tuple[Videos, Embeddings | None]:
    stored, others = stored_and_others(videos)
    if not stored:
        return videos, None
    embeddings = Embeddings.joined(stored)
    by_folder = {each.address: Path(each.path).parent.name for each in embeddings.segments}
    return videos.replace(paths=others or by_folder), embeddings


def _report_files(work_dir: str | Path | None) -> dict[str, Path]:
    return {name: Path(work_dir, name) for name in (TABLE, PICTURE) if work_dir}


def _add_metrics(cfg: 'Config', folder: str, dump: bool) -> None:
    added = []
    if 'cls_head' in cfg.model and not cfg.model.cls_head.get('multi_class'):
        added.append({'type': 'AccuracyByClass', 'folder': folder})
    if dump:
        added.append({'type': 'DumpResults', 'out_file_path': os.path.join(folder, _DUMP)})
    if added:
        own = cfg.test_evaluator
        cfg.test_evaluator = [*own, *added] if isinstance(own, list | tuple) else [own, *added]


def _put_in_place(folder: Path, paths: dict[str, Path], outputs: Outputs) -> None:
    with outputs:
        for name, path in paths.items():
            if (folder / name).exists():
                shutil.copyfile(folder / name, outputs.draft(path))
                logging.getLogger('mmvi2clr').info(f'Writing {path}.')
