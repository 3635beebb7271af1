"""The terms that draw a clip to other videos or clips by MIL-NCE."""

from mmengine.registry import MODELS
from torch import Tensor

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Count, NotNegative, Positive, Whole
from mmvi2clr.models.losses.base import LossTerm, Step
from mmvi2clr.models.losses.formulas import mil_nce
from mmvi2clr.models.pairs import ClusterMates


@MODELS.register_module()
class MILNCE(LossTerm):
    """Draws each clip to the bank's rows of `model.positives`, and from those of `model.negatives`.

    On the streams 'video' and 'image', it is the VideoNCE and the ImgNCE of Diba et al. (2021).

    Args:
        stream: The embedding that is drawn.
        target: The stream of the rows, by default the same. They pass no gradient, so with
            another, that stream teaches this one.
        temperature: τ.
        each_positive: Takes the positives one at a time, so that an easy one cannot stand in for
            the rest. The paper sums them inside the logarithm.
        weight: Of this term in the loss.
    """

    @checked
    def __init__(
        self,
        stream: str,
        target: str | None = None,
        temperature: Positive = 0.2,
        each_positive: bool = True,
        weight: NotNegative = 1.0,
    ) -> None:
        super().__init__(weight)
        self.stream = stream
        self.target = target or stream
        self.streams = (self.stream, self.target)
        self.temperature = temperature
        self.each_positive = each_positive

    def forward(self, step: Step) -> Tensor:
        rows = step.rows[self.target]
        return mil_nce(
            step.outputs[self.stream],
            rows[step.positives],
            rows[step.negatives],
            step.is_negative,
            step.valid,
            self.temperature,
            self.each_positive,
        )


@MODELS.register_module()
class MateTerm(LossTerm):
    """Draws each clip to members of its cluster that come from other sources.

    A video without such a mate adds nothing, so the term is 0 during the warm-up.

    Args:
        stream: What is drawn. By default it is the video backbone's own features.
        level: FINCH's level, from 0 for the finest.
        count: How many mates each clip gets, drawn with replacement.
        agreed: Prefers mates that are near the video both in `stream` and in the image stream.
        temperature: τ.
        weight: Of this term in the loss.
    """

    @checked
    def __init__(
        self,
        stream: str = 'video_unit',
        level: Whole = 1,
        count: Count = 8,
        temperature: Positive = 0.2,
        weight: NotNegative = 1.0,
        agreed: bool = False,
    ) -> None:
        super().__init__(weight)
        self.stream = stream
        self.streams = (stream,)
        self.level = level
        self.temperature = temperature
        agreeing = (stream, 'image') if agreed else ()
        self.mates = ClusterMates(
            count, own=False, level=level, across_sources=True, agreeing=agreeing
        )

    def forward(self, step: Step) -> Tensor:
        rows = step.rows[self.stream]
        mates = self.mates(step.videos, step.clustering)
        has_mate = (mates != step.videos[:, None]).any(1)
        labels = step.clustering.at(self.level).labels
        return mil_nce(
            step.outputs[self.stream],
            rows[mates],
            rows[step.negatives],
            labels[step.negatives] != labels[step.videos, None],
            step.valid & has_mate,
            self.temperature,
            each_positive=True,
        )


@MODELS.register_module()
class SiblingTerm(LossTerm):
    """With several clips from each video, draws each clip to another of them in the batch.

    The negatives are the batch's clips from other clusters. Against the bank's older rows, a
    network could lower the loss just by moving all its embeddings away from them.

    Args:
        stream: The embedding that is drawn.
        temperature: τ.
        weight: Of this term in the loss.
    """

    @checked
    def __init__(
        self, stream: str = 'video', temperature: Positive = 0.2, weight: NotNegative = 1.0
    ) -> None:
        super().__init__(weight)
        self.stream = stream
        self.streams = (stream,)
        self.temperature = temperature

    def forward(self, step: Step) -> Tensor:
        embeddings = step.outputs[self.stream]
        siblings = embeddings.unflatten(0, (-1, step.clips_per_video)).roll(1, 1).flatten(0, 1)
        labels = step.clustering.clusters.labels[step.videos]
        is_negative = (labels != labels[:, None]) & step.valid
        return mil_nce(
            embeddings, siblings[:, None], embeddings, is_negative, step.valid, self.temperature
        )
