"""The classifier that `fit` makes, and its file. Torch is imported only for a file or a network."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mmvi2clr.collection.predictions import Predictions
from mmvi2clr.datasets.in_memory import Frames
from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.features.encoder import Encoder
from mmvi2clr.features.model_files import ModelFiles
from mmvi2clr.features.record import Record, what_differs
from mmvi2clr.features.stored import FeatureSource
from mmvi2clr.lists.videos import Videos
from mmvi2clr.probe.linear import Probe
from mmvi2clr.probe.sequence import SequenceModel
from mmvi2clr.utils.errors import InputError, require_known_format
from mmvi2clr.utils.files import atomic_write

if TYPE_CHECKING:
    from mmvi2clr.collection.finetuned import FineTuned
    from mmvi2clr.models.pretrained import Pretrained

FORMAT_VERSION = 1
_SETTINGS = ('video_width', 'made_by', 'num_clips', 'window', 'hop')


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

    Example:
        >>> classifier = load_classifier('classifier.pth')
        >>> predict(classifier, frames).rows[0].label
        'fight'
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

    @property
    def classes(self) -> list[str]:
        return self.probe.classes

    @cached_property
    def encoder(self) -> Encoder:
        """The one that it was fitted on."""
        if not isinstance(self.source, Encoder):
            raise InputError(
                f'{self.origin}: was fitted on stored embeddings, so it has no encoder and takes '
                'only a .npz. For videos, give `fit` the model that made the embeddings.'
            )
        if what_differs({'source': self.source.description.made_by['source']}, self.made_by):
            raise InputError(
                f"{self.origin}: the source of its encoders' components has changed since it was "
                'fitted. Restore that code, or run `fit` again with this file as the model.'
            )
        return self.source

    @property
    def pretrained(self) -> 'Pretrained':
        """Its encoders, built at the first use."""
        return self.encoder.load()

    def embed(
        self, videos: Videos | Frames | Embeddings, num_workers: int | None = None
    ) -> Embeddings:
        """The features that its probe takes. Stored ones are checked to be those."""
        if isinstance(videos, Embeddings):
            self._check_stored(videos)
            return videos
        encoder = self.encoder.using(self.num_clips, num_workers)
        if not isinstance(videos, Videos):
            return encoder.embed_frames(videos)
        if self.window and not videos.window:
            videos = videos.replace(window=self.window, hop=self.hop)
        return encoder.embed(videos.read())

    def _check_stored(self, embeddings: Embeddings) -> None:
        widths = (self.video_width, len(self.probe.weight) - self.video_width)
        part = what_differs(self.made_by, embeddings.made_by)
        if widths != (embeddings.video.shape[1], embeddings.image.shape[1]):
            part = 'widths'
        if part:
            raise InputError(
                f'{self.origin}: was fitted on other features than these: they differ in their '
                f'{part}. Give it the videos, or embed them with the same model.'
            )

    def predict(
        self, videos: Videos | Frames | Embeddings, num_workers: int | None = None
    ) -> Predictions:
        embeddings = self.embed(videos, num_workers)
        scores = self.probe.scores(embeddings.video, embeddings.image)
        chosen = self.probe.choose(scores)
        return Predictions.of(embeddings.segments, self.classes, scores, chosen, embeddings.skipped)

    def save(self, path: str | Path) -> None:
        """Writes the encoders' checkpoint, with the rest beside its config."""
        import torch

        from mmvi2clr.utils import checkpoint

        network = self.source.checkpoint() if self.source else None
        content = network or {'state_dict': {}, checkpoint.KEY: {}}
        probe = {
            name: torch.tensor(value) if isinstance(value, np.ndarray) else value
            for name, value in self.probe.as_dict().items()
        }
        settings = {name: getattr(self, name) for name in _SETTINGS}
        if self.sequence:
            settings['sequence'] = self.sequence.as_dict()
        ours = {
            **content[checkpoint.KEY],
            'format_version': checkpoint.FORMAT_VERSION,
            'classifier': {'format_version': FORMAT_VERSION, 'probe': probe, **settings},
            'trained_on': self.trained_on,
        }
        ours = checkpoint.as_plain_data(ours)
        with atomic_write(path) as file:
            torch.save({'state_dict': content['state_dict'], checkpoint.KEY: ours}, file)


def classifier_in(
    checkpoint: Mapping[str, Any], origin: str | Path, config: str | Path | None = None
) -> 'Classifier | FineTuned | None':
    """The classifier in what `read_checkpoint` gave, whether `fit` or fine-tuning made it."""
    from mmvi2clr.utils.checkpoint import KEY

    ours = checkpoint.get(KEY, {})
    if fault := ours.get('fault'):
        raise InputError(f'{origin}: {fault}')
    if stored := ours.get('classifier'):
        require_known_format(origin, stored['format_version'], FORMAT_VERSION)
        probe = {
            name: value.numpy() if hasattr(value, 'numpy') else value
            for name, value in stored['probe'].items()
        }
        encoder = None
        if 'config' in ours or 'encoder' in ours:
            files = ModelFiles(origin, config, checkpoint)
            encoder = Encoder.in_files(files).using(stored['num_clips'], None)
            if 'sequence' in stored:
                encoder = encoder.with_one_still()
        return Classifier(
            probe=Probe.from_dict(probe),
            source=encoder,
            trained_on=ours.get('trained_on', {}),
            origin=str(origin),
            sequence=SequenceModel.from_dict(stored['sequence']) if 'sequence' in stored else None,
            **{name: stored[name] for name in _SETTINGS},
        )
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


def load_classifier(path: str | Path, config: str | Path | None = None) -> 'Classifier | FineTuned':
    """Opens a classifier once, for many calls of `predict`.

    Args:
        path: A file from `fit`, or a checkpoint or work directory of fine-tuning.
        config: A config that imports your own components.

    Example:
        >>> load_classifier('classifier.pth').classes
        ['calm', 'fight']
    """
    classifier = classifier_at(path, config)
    if classifier is None:
        raise InputError(
            f'{path}: is no classifier. Make one with `mmvi2clr fit`, or give some labelled videos '
            'with --labels.'
        )
    return classifier


def classifier_at(path: str | Path, config: str | Path | None) -> 'Classifier | FineTuned | None':
    """None if the path names an encoder."""
    from mmvi2clr.config.files import load_config
    from mmvi2clr.utils.checkpoint import read_checkpoint
    from mmvi2clr.utils.work_dir import checkpoint_file

    if config is not None:
        load_config(config)
    file = checkpoint_file(path)
    is_encoder = Path(file).is_dir() or str(file).startswith('hf-hub:')
    return None if is_encoder else classifier_in(read_checkpoint(file), path, config)
