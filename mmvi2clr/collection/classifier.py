"""The classifier that `fit` makes, and its file. Torch is imported only for a file or a network."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from mmvi2clr.collection.predictions import Predictions
from mmvi2clr.datasets.in_memory import Frames
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.features.model_files import ModelFiles
from mmvi2clr.features.record import Record, what_differs
from mmvi2clr.features.stored import FeatureSource, StoredRows
from mmvi2clr.lists.videos import Videos
from mmvi2clr.probe.linear import Probe
from mmvi2clr.probe.novelty import NoveltyDetector
from mmvi2clr.probe.sequence import SequenceModel
from mmvi2clr.utils.compat import ignoring_pickled_logs
from mmvi2clr.utils.errors import InputError, require_known_format
from mmvi2clr.utils.files import atomic_write
from mmvi2clr.utils.hub_names import is_published
from mmvi2clr.utils.migrate import lift_classifier
from mmvi2clr.video.durations import durations
from mmvi2clr.video.segments import Segment

if TYPE_CHECKING:
    from mmvi2clr.collection.finetuned import FineTuned
    from mmvi2clr.models.pretrained import Pretrained

Source = TypeVar('Source', Encoder, FeatureSource)

FORMAT_VERSION = 2
# A video is cut if it is this many times as long as the labelled ones, and over this many seconds.
_LONG_FACTOR = 4
_LONG_SECONDS = 10.0
_SETTINGS = [
    'video_width',
    'made_by',
    'num_clips',
    'window',
    'hop',
    'fps',
    'seconds',
    'rest_is_nothing',
]


@dataclass(frozen=True)
class Classifier:
    """Frozen encoders, and a probe on their features.

    Args:
        probe: Turns features into probabilities and labels.
        source: What gives its features. None in a file that was fitted on stored embeddings.
        video_width: How many of the probe's features are the video encoder's.
        made_by: The record of what computed the features that it was fitted on.
        num_clips: How many clips of a video are averaged.
        window: The seconds into which it cuts videos, or None for whole files.
        hop: The seconds between the starts of those windows.
        trained_on: The videos and sources that it was fitted on, as plain data.
        origin: Its name in messages.
        sequence: How its windows' scores make events, if it was fitted on labelled stretches.
        rest_is_nothing: Whether the time between those stretches was the class 'nothing'.
        detector: Says how far a video lies from the labelled ones.
        fps: The labelled videos' frame rate, at which an encoder that counts frames reads all.
        seconds: The labelled videos' length. A much longer one is cut into such windows.
    """

    probe: Probe
    source: FeatureSource | None
    video_width: int
    made_by: Record = field(default_factory=dict)
    num_clips: int = 4
    window: float | None = None
    hop: float | None = None
    trained_on: dict[str, Any] = field(default_factory=dict)
    origin: str = 'The classifier'
    sequence: SequenceModel | None = None
    rest_is_nothing: bool = False
    detector: NoveltyDetector | None = None
    fps: float | None = None
    seconds: float | None = None

    @property
    def classes(self) -> list[str]:
        return self.probe.classes

    @property
    def longest(self) -> float | None:
        """The seconds above which it cuts a video, if it has no `window`."""
        return max(_LONG_FACTOR * self.seconds, _LONG_SECONDS) if self.seconds else None

    @cached_property
    def encoder(self) -> Encoder:
        """The one that it was fitted on."""
        if not isinstance(self.source, Encoder):
            raise InputError(
                f'{self.origin}: was fitted on stored embeddings, so it has no encoder. Give it a '
                '.npz, which `test` takes beside the labels: --videos LIST --videos FILE.npz. Or '
                'give `fit` the model that made the embeddings.'
            )
        if what_differs({'source': self.source.description.made_by['source']}, self.made_by):
            raise InputError(
                f"{self.origin}: the source of its encoders' components has changed since it was "
                'fitted. Restore that code, or run `fit` again with this file as the model.'
            )
        return at_rate(self.source, self.fps)

    @property
    def pretrained(self) -> 'Pretrained':
        """Its encoders, built at the first use."""
        return self.encoder.load()

    def on_rows(self, embeddings: Embeddings) -> 'Classifier':
        """The same classifier, looking up the features of videos in these stored ones."""
        return replace(self, source=StoredRows(self.embed(embeddings)))

    def embed(
        self, videos: Videos | Frames | Embeddings, num_workers: int | None = None
    ) -> Embeddings:
        """The features that its probe takes. Stored ones are checked to be those."""
        if isinstance(videos, Embeddings):
            self._check_stored(videos)
            return videos
        if not isinstance(videos, Videos):
            return self.encoder.embed_frames(videos)
        if self.window and not videos.window:
            videos = videos.replace(window=self.window, hop=self.hop)
        listed = videos.read()
        if isinstance(self.source, StoredRows):
            return self.source.embed(listed)
        encoder = self.encoder.using(self.num_clips, num_workers)
        if videos.window or not self.seconds or not self.longest:
            return encoder.embed(listed)
        segments = list(map(Segment.at, listed.addresses()))
        lengths = durations(each.path for each in segments)
        parts = []
        for each in segments:
            length = lengths.get(each.path, 0)
            is_long = min(each.end, length) - each.start > self.longest
            parts += each.windows(length, self.seconds, self.seconds) if is_long else [each]
        return encoder.covering([each.address for each in parts], listed.origin)

    def _check_stored(self, embeddings: Embeddings) -> None:
        part = what_differs(self.made_by, embeddings.made_by)
        if part and isinstance(self.source, Encoder):  # They may be from this very classifier.
            own = (self.source.description.made_by, self.encoder.description.made_by)
            part = part if all(what_differs(each, embeddings.made_by) for each in own) else ''
        share = self.probe.standardizer.video_share
        video_fits = share == 0 or embeddings.video.shape[1] == self.video_width
        image_fits = (
            share == 1 or embeddings.image.shape[1] == len(self.probe.weight) - self.video_width
        )
        if not (video_fits and image_fits):
            part = 'widths'
        if part:
            raise InputError(
                f'{self.origin}: was fitted on other features than these: they differ in their '
                f'{part}. Give it the videos, or embed them with the same model.'
            )

    def predict(
        self, videos: Videos | Frames | Embeddings, num_workers: int | None = None
    ) -> Predictions:
        return self.label_rows(self.embed(videos, num_workers))

    def label_rows(self, rows: Embeddings) -> Predictions:
        """`predict`, for what `embed` gave."""
        scores = self.probe.scores(rows.video, rows.image)
        chosen = self.probe.choose(scores)
        novelty = self.detector(rows.video, rows.image) if self.detector else None
        return Predictions.of(rows.segments, self.classes, scores, chosen, rows.skipped, novelty)

    def save(self, path: str | Path) -> None:
        """Writes the encoders' checkpoint, with the rest beside its config."""
        import torch

        from mmvi2clr.utils import checkpoint

        def with_tensors(values: dict[str, Any]) -> dict[str, Any]:
            return {
                name: torch.tensor(value) if isinstance(value, np.ndarray) else value
                for name, value in values.items()
            }

        network = self.source.checkpoint() if self.source else None
        content = network or {'state_dict': {}, checkpoint.KEY: {}}
        stored = {
            'format_version': FORMAT_VERSION,
            'probe': with_tensors(self.probe.as_dict()),
            'detector': self.detector and with_tensors(asdict(self.detector)),
            'sequence': self.sequence and self.sequence.as_dict(),
            **{name: getattr(self, name) for name in _SETTINGS},
        }
        ours = {
            **content[checkpoint.KEY],
            'format_version': checkpoint.FORMAT_VERSION,
            'classifier': stored,
            'trained_on': self.trained_on,
        }
        ours = checkpoint.as_plain_data(ours)
        with atomic_write(path) as file:
            torch.save({'state_dict': content['state_dict'], checkpoint.KEY: ours}, file)


def at_rate(source: Source, fps: float | None) -> Source:
    """An encoder that counts frames then counts them at this rate, whatever a file's own is."""
    if fps and isinstance(source, Encoder):
        return source.changed(f'{fps} fps', lambda pretrained: replace(pretrained, fps=fps))
    return source


def classifier_in(
    checkpoint: Mapping[str, Any], origin: str | Path, config: str | Path | None = None
) -> 'Classifier | FineTuned | None':
    """The classifier in what `read_checkpoint` gave, whether `fit` or fine-tuning made it."""
    from mmvi2clr.utils.checkpoint import KEY

    ours = checkpoint.get(KEY, {})
    if fault := ours.get('fault'):
        raise InputError(f'{origin}: {fault}')
    if 'classifier' not in ours:
        return _fine_tuned_in(checkpoint, origin)
    require_known_format(origin, ours['classifier']['format_version'], FORMAT_VERSION)
    stored = lift_classifier(ours['classifier'])
    encoder = None
    if 'config' in ours or 'encoder' in ours:
        encoder = Encoder.in_files(ModelFiles(origin, config, checkpoint))
        encoder = encoder.with_one_still() if stored['sequence'] else encoder
        encoder = encoder.using(stored['num_clips'], None)
    return Classifier(
        probe=Probe.from_dict(_with_arrays(stored['probe'])),
        source=encoder,
        trained_on=ours.get('trained_on', {}),
        origin=str(origin),
        sequence=stored['sequence'] and SequenceModel.from_dict(stored['sequence']),
        detector=stored['detector'] and NoveltyDetector(**_with_arrays(stored['detector'])),
        **{name: stored[name] for name in _SETTINGS},
    )


def _fine_tuned_in(
    checkpoint: Mapping[str, Any], origin: str | Path
) -> 'Classifier | FineTuned | None':
    """A recogniser of two streams is a probe on their features, as `fit` makes one."""
    from mmvi2clr.utils.checkpoint import KEY

    ours = checkpoint.get(KEY, {})
    model = ours.get('config', {}).get('model', {})
    if 'cls_head' not in model:
        return None
    import mmvi2clr.plugin  # noqa: F401
    from mmvi2clr.collection.finetuned import FineTuned
    from mmvi2clr.config.dataset_configs import video_datasets
    from mmvi2clr.downstream.two_streams import as_fitted
    from mmvi2clr.models.pretrained import Pretrained

    if 'frozen' not in model:
        return FineTuned.from_checkpoint(checkpoint, origin)
    tested_on = video_datasets(ours['config'])[-1]
    probe, frozen = as_fitted(checkpoint)
    encoder = Encoder.loaded(Pretrained.from_checkpoint(frozen, origin))
    return Classifier(
        probe,
        encoder.using(model['clip']['num_clips'], None),
        video_width=model['cls_head']['in_channels'],
        num_clips=model['clip']['num_clips'],
        window=tested_on.get('window'),
        hop=tested_on.get('hop'),
        trained_on=ours.get('trained_on', {}),
        origin=str(origin),
    )


def _with_arrays(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: each.numpy() if hasattr(each, 'numpy') else each for name, each in values.items()}


def load_classifier(path: str | Path, config: str | Path | None = None) -> 'Classifier | FineTuned':
    """Opens a classifier once, for many calls of `predict`.

    Args:
        path: A file from `fit`, or a checkpoint or work directory of fine-tuning.
        config: A config that imports your own components.
    """
    classifier = classifier_at(path, config)
    if classifier is None:
        raise no_classifier(path)
    return classifier


def no_classifier(name: str | Path) -> InputError:
    return InputError(
        f'{name}: is no classifier. Make one with `mmvi2clr fit`, or give some labelled videos '
        'with --labels.'
    )


def classifier_at(path: str | Path, config: str | Path | None) -> 'Classifier | FineTuned | None':
    """None if the path names an encoder."""
    from mmvi2clr.config.files import load_config
    from mmvi2clr.utils.checkpoint import read_checkpoint
    from mmvi2clr.utils.work_dir import checkpoint_file

    if config is not None:
        load_config(config)
    file = checkpoint_file(path)
    if is_published(str(file)):
        return None
    with ignoring_pickled_logs():  # a stock checkpoint of MMAction2 has them
        checkpoint = read_checkpoint(file)
    return classifier_in(checkpoint, path, config)
