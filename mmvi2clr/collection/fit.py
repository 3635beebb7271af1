"""From labelled videos to a classifier, with how good it is."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from mmvi2clr.collection.classifier import Classifier, at_rate
from mmvi2clr.collection.few_labels import labelled_addresses, labelling_entries
from mmvi2clr.collection.predictions import Doubt, Predictions
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.features.stored import FeatureSource
from mmvi2clr.footage.recordings import recordings_of
from mmvi2clr.footage.seen import SeenVideos
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.lists.videos import Videos
from mmvi2clr.probe.fitting import HeldOut, fit_probe
from mmvi2clr.probe.hard_folds import try_shares
from mmvi2clr.probe.label_errors import suspected_errors
from mmvi2clr.probe.linear import Probe
from mmvi2clr.probe.novelty import fit_detector
from mmvi2clr.probe.quality import Quality
from mmvi2clr.probe.standardizer import Standardizer
from mmvi2clr.probe.thresholds import Target
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.durations import durations, usual_frame_rate
from mmvi2clr.video.segments import Segment

LEAK = (
    'The encoder was fine-tuned on these videos, so holding them out says nothing. Score the '
    'classifier on others, with `mmvi2clr test`.'
)
_VIDEOS_TO_MEASURE = 100
_SHORTEST_WINDOW = 1.0
_ROUNDING = 0.05  # the relative difference that bfloat16 may make to a row

logger = logging.getLogger('mmvi2clr')


@dataclass(frozen=True)
class Fit:
    """What `fit` returns.

    Args:
        classifier: For `predict`, or to `save`.
        quality: How well the labels of each source are predicted from the others'.
        held_out: For each labelled video, what a probe that never saw its source says. Its
            `doubts` are the given labels that look wrong.
        video_share: How much the video encoder counts in the classifier.
        shares: The accuracy on unlike scenes of each video share that was tried.
    """

    classifier: Classifier
    quality: Quality
    held_out: Predictions
    video_share: float
    shares: dict[float, float]

    def label_the_rest(self, embeddings: Embeddings) -> Predictions:
        """The classifier's labels for its own rows, except that labelled videos keep theirs."""
        every = self.classifier.label_rows(embeddings)
        known = dict(zip(self.held_out.segments, self.held_out.given, strict=True))
        given = [known.get(segment, '') for segment in embeddings.segments]
        rows = [
            row._replace(label=label, confidence=1.0) if label else row
            for row, label in zip(every.rows, given, strict=True)
        ]
        return replace(every, rows=rows, doubts=self.held_out.doubts, given=given)


def fit_videos(
    source: FeatureSource,
    videos: Videos,
    labels: VideoList,
    target: Target,
    video_share: float | None,
) -> tuple[Fit, Embeddings]:
    """From `videos` and the `labels` that they read as. Also gives all rows that are at hand."""
    addresses = labelled_addresses(labels)
    fps = rate_to_keep(source, addresses)
    embeddings = at_rate(source, fps).covering(addresses, labels.origin)
    default_share = checked_share(video_share, embeddings)
    entries = labelling_entries(embeddings, labels)
    rows = np.flatnonzero(entries >= 0)
    # In the list's order, so that the other videos in `embeddings` change nothing.
    rows = rows[np.lexsort((embeddings.starts[rows], entries[rows]))]
    names = np.array(labels.label_names())[entries[rows]].tolist()
    streams = embeddings.video[rows], embeddings.image[rows]

    looks = Standardizer.fitted(*streams, embeddings.video_share)(*streams)
    found = recordings_of(labels, entries[rows], features=looks)
    is_fixed = video_share is not None
    trial = try_shares(*streams, names, found.numbers, found.scenes, default_share, is_fixed)
    probe, held_out = fit_probe(*streams, names, found.numbers, trial.share)
    probe = target.applied(probe, held_out)

    classifier, has_leak = classifier_of(probe, source, embeddings, labels, fps)
    classifier = replace(classifier, detector=fit_detector(*streams, trial.share, held_out))
    if videos.window:
        classifier = replace(classifier, window=videos.window, hop=videos.hop)
    elif isinstance(source, Encoder):
        classifier = replace(classifier, seconds=_usual_length(addresses))
    quality = Quality.of(probe, held_out, None if found.are_named else trial)
    if has_leak:
        quality = quality.withheld(LEAK)
    predictions = _as_predictions(probe, held_out, [embeddings.segments[row] for row in rows])
    shares = {} if has_leak else trial.accuracies
    return Fit(classifier, quality, predictions, trial.share, shares), embeddings


def checked_share(video_share: float | None, embeddings: Embeddings) -> float:
    """The user's video share, or else the model's."""
    if video_share is None:
        return embeddings.video_share
    if not 0 <= video_share <= 1:
        raise InputError(f'--video-share {video_share:g}: give a number from 0 to 1.')
    if not (embeddings.video.size and embeddings.image.size):
        raise InputError('--video-share weighs two encoders, and this model has one. Leave it out.')
    return float(video_share)


def rate_to_keep(source: FeatureSource, addresses: list[str]) -> float | None:
    """The videos' frame rate, if the encoder counts frames and so depends on it."""
    specs = source.description.clip_specs.values() if isinstance(source, Encoder) else ()
    counts_frames = any(spec.clip_len > 1 and not spec.fps for spec in specs)
    return usual_frame_rate(addresses) if counts_frames else None


def classifier_of(
    probe: Probe, source: FeatureSource, rows: Embeddings, labels: VideoList, fps: float | None
) -> tuple[Classifier, bool]:
    """With the networks that the probe needs, and whether they were fine-tuned on these videos."""
    own = SeenVideos.of(labels, [row for row, name in enumerate(labels.label_names()) if name])
    taught = SeenVideos()
    made_by = rows.made_by
    if isinstance(source, Encoder):
        if rows.video.size:  # No image encoder is fine-tuned, and its file is large.
            taught = SeenVideos.labelled_in(source.checkpoint()['mmvi2clr'])
        made_by = source.description.made_by
        source = _needed_part(source, probe.standardizer.video_share, rows, fps)
        made_by = made_by | {'source': source.description.made_by['source']}
    seen = (taught | own).as_plain_data(with_frames=True)
    width = rows.video.shape[1]
    classifier = Classifier(
        probe, source, width, made_by, source.num_clips, trained_on=seen, fps=fps
    )
    return classifier, bool(taught.files & own.files)


def _needed_part(encoder: Encoder, share: float, rows: Embeddings, fps: float | None) -> Encoder:
    """Leaves out a stream with no share, if the other alone gives the features that it gave.

    It does not where an image encoder saw the clips' frames, or a video encoder only their motion.
    """
    if 0 < share < 1 or not (rows.video.size and rows.image.size):
        return encoder
    from mmvi2clr.collection.export import exported  # OpenMMLab is slow to import
    from mmvi2clr.models.pretrained import Pretrained

    stream = 'video' if share else 'image'
    if stream == 'video' or encoder.description.still_views:
        export, _ = exported(encoder.load(), stream, 'The model')
        alone = Encoder.loaded(Pretrained.from_checkpoint(export, 'The model'))
        alone = alone.with_one_still() if 'one still' in encoder.changes else alone
        alone = alone.using(encoder.num_clips, encoder.num_workers)
        found = at_rate(alone, fps).features([rows.segments[0].address])[0][stream][0]
        expected = getattr(rows, stream)[0]
        if np.linalg.norm(found - expected) <= _ROUNDING * np.linalg.norm(expected):
            return alone
    logger.info(f'Both encoders stay in the classifier: the {stream} encoder does not run alone.')
    return encoder


def _usual_length(addresses: list[str]) -> float | None:
    """The seconds that nine in ten of the videos do not exceed."""
    sample = list(map(Segment.at, addresses[:: 1 + len(addresses) // _VIDEOS_TO_MEASURE]))
    of_file = durations(each.path for each in sample)
    lengths = [min(end, of_file[path]) - start for path, start, end in sample if path in of_file]
    return max(round(float(np.quantile(lengths, 0.9)), 1), _SHORTEST_WINDOW) if lengths else None


def _as_predictions(probe: Probe, held_out: HeldOut, segments: list[Segment]) -> Predictions:
    chosen = probe.choose(held_out.scores)
    predictions = Predictions.of(segments, probe.classes, held_out.scores, chosen, {})
    given = [probe.classes[number] for number in held_out.labels]
    doubts = []
    for at in suspected_errors(probe, held_out):
        row = predictions.rows[at]
        doubts.append(Doubt(segments[at].address, given[at], row.label, row.confidence))
    return replace(predictions, doubts=doubts, given=given)
