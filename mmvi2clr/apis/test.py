"""Scoring a classifier on labelled videos."""

import logging
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from mmengine import Config, dist

import mmvi2clr.plugin  # noqa: F401
from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.apis.train import config_for_launch
from mmvi2clr.collection.classifier import Classifier, load_classifier
from mmvi2clr.collection.events import score_events, windows_for
from mmvi2clr.config.dataset_configs import video_datasets
from mmvi2clr.config.files import is_pretraining
from mmvi2clr.downstream.scoring import PICTURE, TABLE, report_by_class
from mmvi2clr.downstream.videos import read_labelled
from mmvi2clr.engine.run import video_config
from mmvi2clr.engine.run.training import run_test
from mmvi2clr.evaluation import Score
from mmvi2clr.footage.seen import SeenVideos
from mmvi2clr.lists.videos import Videos, VideosLike
from mmvi2clr.probe.event_quality import EventQuality
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

_DUMP = 'scores.pkl'


def test(
    config: str | Path | Config,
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
    """Scores a classifier, without the videos and the sources that it was trained on.

    Args:
        config: A file from `fit`, or a fine-tune's work directory. With `checkpoint`, the
            fine-tune's config, and MMAction2's test loop and metrics are then used.
        checkpoint: A checkpoint or work directory of fine-tuning.
        videos: Labelled videos. By default, the config's.
        work_dir: For each class's accuracy and the confusion matrix. With a config, by default
            `test/` in its work directory.
        dump: With a config, a `.pkl` file for every video's scores.
        keep_seen: Scores the training videos too.
        cfg_options: Values for the config, by dotted key.
        video_options: Fields of `Videos`, such as `root`, for videos that the config names.
        launcher: How the ranks were started: 'none', 'pytorch', 'slurm' or 'mpi'.

    Example:
        >>> test('classifier.pth', videos='val.csv')['acc/top1']
        0.85
    """
    if dump and Path(dump).suffix not in ('.pkl', '.pickle'):
        raise InputError(f'{dump}: --dump writes a pickle, so end its name with .pkl.')
    is_config = isinstance(config, Config) or not _is_model(config)
    if is_config == (checkpoint is None):
        raise InputError('Give a classifier alone, or a config and then its checkpoint.')
    if is_config:
        cfg = config_for_launch(config, cfg_options, launcher)
        if is_pretraining(cfg):
            raise InputError(f'{cfg.filename}: is a pretraining config. Use `mmvi2clr evaluate`.')
        # In the training run's own folder, MMEngine would overwrite the config of that run.
        work_dir = os.fspath(work_dir or Path(cfg.work_dir, 'test'))
        cfg.update(work_dir=work_dir, load_from=str(checkpoint), resume=False)
        video_config.point_loader_at(cfg, 'test', videos)
        video_config.set_video_options(cfg, 'test', video_options or {})
    elif videos is None:
        raise InputError('Name the labelled videos to score, with --videos.')
    elif dump or cfg_options or launcher != 'none':
        raise InputError(
            "--dump, --cfg-options and several ranks need a fine-tune's config. For each video's "
            'scores, use `mmvi2clr predict --all-scores`.'
        )

    paths = {name: Path(work_dir, name) for name in (TABLE, PICTURE) if work_dir}
    if dump:
        paths[_DUMP] = Path(dump)
    outputs = Outputs(paths.values(), [config, checkpoint, videos and Videos.of(videos)])
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if is_config:
            scores, rank = _test_in_runner(cfg, folder, bool(dump), keep_seen)
        else:
            scores = _test_classifier(config, Videos.of(videos or ()), folder, keep_seen)
            rank = dist.get_rank()
        if rank == 0:
            with outputs:
                for name, path in paths.items():
                    if (folder / name).exists():
                        shutil.copyfile(folder / name, outputs.draft(path))
                        logging.getLogger('mmvi2clr').info(f'Writing {path}.')
    return scores


def _is_model(path: str | Path) -> bool:
    return os.path.isdir(path) or Path(path).suffix == '.pth'


def _test_in_runner(
    cfg: Config, folder: Path, dump: bool, keep_seen: bool
) -> tuple[dict[str, float], int]:
    added = []
    if 'cls_head' in cfg.model and not cfg.model.cls_head.get('multi_class'):
        added.append({'type': 'AccuracyByClass', 'folder': str(folder)})
    if dump:
        added.append({'type': 'DumpResults', 'out_file_path': str(folder / _DUMP)})
    if added:
        own = cfg.test_evaluator
        cfg.test_evaluator = [*own, *added] if isinstance(own, list | tuple) else [own, *added]
    if keep_seen:
        for dataset in video_datasets(cfg, ['test']):
            dataset.keep_seen = True
    return run_test(cfg)


def _test_classifier(path: Any, videos: Videos, folder: Path, keep_seen: bool) -> dict[str, float]:
    """By `predict`'s own answers. An unreadable video counts as wrong."""
    classifier = load_classifier(path)
    names_events = isinstance(classifier, Classifier) and classifier.sequence is not None
    if isinstance(classifier, Classifier) and names_events:
        videos = windows_for(classifier, videos).replace(window=None, hop=None)
    elif classifier.window and not videos.window:
        videos = videos.replace(window=classifier.window, hop=classifier.hop)
    listed = read_labelled(videos, None)[0]
    seen = SeenVideos.from_plain_data(None if keep_seen else classifier.trained_on)
    rows = seen.rows_to_score(listed, 'give --keep-seen')
    number_of = {name: number for number, name in enumerate(classifier.classes)}
    names = listed.label_names()
    if unknown := sorted(set(names) - set(number_of)):
        raise InputError(
            f'{videos}: {path} has no class {unknown[0]!r}. It has {", ".join(number_of)}.'
        )

    if isinstance(classifier, Classifier) and names_events:
        return _event_scores(score_events(classifier, listed, rows))

    predictions = classifier.predict(videos)
    answers = dict(zip(predictions.segments, predictions.rows, strict=True))
    truth = np.array([number_of[names[row]] for row in rows])
    found = np.full(len(rows), len(number_of))
    for place, row in enumerate(rows):
        if answer := answers.get(Segment.at(listed.address(row))):
            found[place] = number_of[answer.label]

    hits = found == truth
    top1 = Score.of(hits, np.array(listed.source_names())[rows])
    logging.getLogger('mmvi2clr').info(
        f'{report_by_class(truth, found, classifier.classes, folder)}\n'
        f'{top1:.1f}% of {len(rows)} videos are right (95% interval: {top1.low:.0f} to '
        f'{top1.high:.0f}). The commonest class has {np.bincount(truth).max() / len(rows):.1%}.'
    )
    by_class = [hits[truth == number].mean() for number in np.unique(truth)]
    return {'acc/top1': float(hits.mean()), 'acc/mean1': float(np.mean(by_class))}


def _event_scores(quality: EventQuality) -> dict[str, float]:
    logging.getLogger('mmvi2clr').info(str(quality))
    scores = {'acc/time': quality.accuracy}
    for name, counts in quality.classes.items():
        scores |= {f'{name}/{kind}': count for kind, count in counts._asdict().items()}
        scores[f'{name}/false_an_hour'] = counts.false / quality.hours
    return scores
