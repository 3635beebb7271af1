"""The terms of the loss. Each takes a `Step`, and gives a scalar."""

from collections.abc import Mapping

from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import normalize

from mmvi2clr.config.kinds import Count, NotNegative, Positive, Whole
from mmvi2clr.models.bank import STREAMS
from mmvi2clr.models.losses import MILNCE, CenterNCE
from mmvi2clr.models.pairs import ClusterMates
from mmvi2clr.models.step import Step
from mmvi2clr.utils.errors import InputError

_WARM_UP_CENTERS = 4096


class LossTerm(nn.Module):
    """The model multiplies a term by `weight`, and logs those of one `name` as `loss_NAME`.

    `streams` are those that the term reads from the bank, which keeps them for it.
    """

    streams: tuple[str, ...] = ()

    def __init__(self, weight: NotNegative = 1.0, name: str | None = None) -> None:
        super().__init__()
        self.weight, self.name = weight, name or type(self).__name__.removesuffix('Term').lower()

    def setup(self, widths: Mapping[str, int]) -> None:
        """Makes any layers, given the width of each of the model's outputs."""

    def forward(self, step: Step) -> Tensor:
        raise NotImplementedError


@MODELS.register_module()
class CenterTerm(LossTerm):
    """CenterNCE on `stream`, with its centres at FINCH's `level`, or at the hook's.

    While every video is a centre, the sum over them is estimated from a sample.
    """

    def __init__(
        self,
        stream: str = 'joint',
        level: Whole | None = None,
        loss: dict | nn.Module | None = None,
        weight: NotNegative = 1.0,
        name: str | None = None,
    ) -> None:
        super().__init__(weight, name)
        self.streams, self.level = (stream,), level
        self.loss = _built(loss or CenterNCE())

    def forward(self, step: Step) -> Tensor:
        (stream,) = self.streams
        clusters = step.clustering.at(self.level, stream)
        labels = clusters.labels[step.videos].clamp(min=0)
        inputs = step.outputs[stream], clusters.centers, clusters.concentration, labels, step.valid
        is_warm_up = len(clusters.centers) == len(clusters.members)
        if is_warm_up and type(self.loss) is CenterNCE:
            return self.loss(*inputs, max_centers=_WARM_UP_CENTERS)
        return self.loss(*inputs)


@MODELS.register_module()
class MILTerm(LossTerm):
    """MIL-NCE of `stream` against the bank's rows of `target`, by default the same stream."""

    def __init__(
        self,
        stream: str,
        target: str | None = None,
        loss: dict | nn.Module | None = None,
        weight: NotNegative = 1.0,
        name: str | None = None,
    ) -> None:
        super().__init__(weight, name or stream)
        self.streams = (stream, target or stream)
        self.loss = _built(loss or MILNCE(each_positive=True))

    def forward(self, step: Step) -> Tensor:
        stream, target = self.streams
        rows = step.rows[target]
        pairs = rows[step.positives], rows[step.negatives], step.is_negative
        return self.loss(step.outputs[stream], *pairs, step.valid)


@MODELS.register_module()
class MateTerm(LossTerm):
    """MIL-NCE of `stream` towards `count` mates from other sources, in the clusters of `level`.

    A video without such a mate adds nothing, so the term is 0 during the warm-up.
    """

    def __init__(
        self,
        stream: str = 'video_unit',
        level: Whole = 1,
        count: Count = 8,
        temperature: Positive = 0.2,
        weight: NotNegative = 1.0,
        name: str | None = None,
    ) -> None:
        super().__init__(weight, name)
        self.streams = (stream,)
        self.mates = ClusterMates(count, own=False, level=level, across_sources=True)
        self.loss = MILNCE(temperature, each_positive=True)

    def forward(self, step: Step) -> Tensor:
        (stream,) = self.streams
        rows, mates = step.rows[stream], self.mates(step.videos, step.clustering)
        valid = step.valid & (mates != step.videos[:, None]).any(1)
        labels = step.clustering.at(self.mates.level).labels
        pairs = (
            rows[mates],
            rows[step.negatives],
            labels[step.negatives] != labels[step.videos, None],
        )
        return self.loss(step.outputs[stream], *pairs, valid)


@MODELS.register_module()
class DistillTerm(LossTerm):
    """The image stream teaches the video encoder: a linear map of its features must pick the
    video's own image row among the negatives', whatever their clusters."""

    streams = ('image',)

    def __init__(
        self, temperature: Positive = 0.2, weight: NotNegative = 1.0, name: str | None = None
    ) -> None:
        super().__init__(weight, name)
        self.loss = MILNCE(temperature)

    def setup(self, widths: Mapping[str, int]) -> None:
        # With a hidden layer, the head learns what the backbone should.
        self.head = nn.Sequential(
            nn.BatchNorm1d(widths['video_features'], affine=False),
            nn.Linear(widths['video_features'], widths['image'], bias=False),
        )

    def forward(self, step: Step) -> Tensor:
        guess = normalize(self.head(step.outputs['video_features']).float())
        rows, own = step.rows['image'], step.videos[:, None]
        return self.loss(guess, rows[own], rows[step.negatives], step.negatives != own, step.valid)


@MODELS.register_module()
class SiblingTerm(LossTerm):
    """With several clips from each video, each is drawn to the next of them in the batch."""

    def __init__(
        self,
        stream: str = 'video',
        temperature: Positive = 0.2,
        weight: NotNegative = 1.0,
        name: str | None = None,
    ) -> None:
        super().__init__(weight, name)
        self.streams, self.loss = (stream,), MILNCE(temperature)

    def forward(self, step: Step) -> Tensor:
        (stream,) = self.streams
        own = step.outputs[stream]
        siblings = own.detach().unflatten(0, (-1, step.clips_per_video)).roll(1, 1).flatten(0, 1)
        negatives = step.rows[stream][step.negatives]
        return self.loss(own, siblings[:, None], negatives, step.is_negative, step.valid)


def paper_terms(
    center_loss: nn.Module, video_loss: nn.Module, image_loss: nn.Module, cross_weight: float
) -> list[LossTerm]:
    """The paper's three. By the fourth the video encoder teaches, and gets no gradient back."""
    terms = [
        CenterTerm(loss=center_loss),
        MILTerm('video', loss=video_loss),
        MILTerm('image', loss=image_loss),
    ]
    return terms + [MILTerm('image', 'video', image_loss, cross_weight)] * bool(cross_weight)


def bank_streams(terms: list[LossTerm], widths: Mapping[str, int]) -> dict[str, int]:
    """The width of each stream that the bank must keep."""
    for term in terms:
        for stream in term.streams:
            if stream not in widths:
                raise InputError(
                    f'{type(term).__name__}: this model has no stream {stream!r}. '
                    f'It has {", ".join(widths)}.'
                )
    wanted = [*STREAMS, *(stream for term in terms for stream in term.streams)]
    return {stream: widths[stream] for stream in wanted}


def _built(loss: dict | nn.Module) -> nn.Module:
    return loss if isinstance(loss, nn.Module) else MODELS.build(loss)
