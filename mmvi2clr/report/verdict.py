"""What the numbers of a run do and do not show. Only labels can show that it is learning."""

import math
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from mmvi2clr.engine.cluster_log import COLLAPSE_REMEDY, collapse_symptom
from mmvi2clr.report.history import History

STREAM_NAMES = {'image': 'image encoder', 'video': 'video encoder', 'joint': 'joint embedding'}
_COARSEST_NOISE = 20  # points of R@1; beyond it, no gain does not mean no learning
_EARLY_SHARE = 0.5
_EPOCHS_TO_JUDGE_LOSS = 10
_LEAST_FALL = 0.01
_STALL_REMEDY = (
    'Check the learning rate, look at the clips that the model is fed, and compare with a '
    'shipped config.'
)


@dataclass(frozen=True)
class Verdict:
    """`state` is 'learning', 'stalled', 'collapsed' or 'unknown'."""

    state: str
    headline: str
    reasons: list[str]


def judge(history: History, max_epochs: int | None = None) -> Verdict:
    if not history.series:
        reason = 'No scalars are logged. The visualiser needs LocalVisBackend among its back ends.'
        return Verdict('unknown', 'Cannot tell', [reason])
    if any(not math.isfinite(loss) for loss in history.latest('loss').values()):
        reasons = ['The loss is no longer finite.', 'Lower the learning rate, or use bf16.']
        return Verdict('collapsed', 'Collapsed', reasons)
    health = []
    # An untrained network may well start out with little spread.
    if max(history['clusters/spread'], default=0) > 1:
        figures = history.latest('clusters/')
        if symptom := collapse_symptom(figures):
            reasons = [f'At the last clustering, {symptom}.', COLLAPSE_REMEDY]
            return Verdict('collapsed', 'Collapsed', reasons)
        health.append(
            f'No sign of collapse: the spread is {figures["spread"]:.2f} of at most 1, and the '
            f'largest cluster holds {figures["max_size"]:,.0f} of {figures["videos"]:,.0f} videos.'
        )
    history = history.on_like_clips()
    verdict = _by_retrieval(history, max_epochs)
    if verdict.state == 'unknown' and (flat := _flat_loss(history)):
        verdict = Verdict('stalled', 'Stalled', [flat, _STALL_REMEDY])
    decisive, *others = verdict.reasons
    return Verdict(verdict.state, verdict.headline, [decisive, *_joint(history), *others, *health])


def best_untrained(history: History) -> tuple[str, float] | None:
    """The stream with the highest R@1 before training, and that score."""
    starts = [(stream, history[f'retrieval/{stream}_R@1']) for stream in STREAM_NAMES]
    measured = [(stream, scores[0]) for stream, scores in starts if 0 in scores]
    return max(measured, key=lambda pair: pair[1], default=None)


def noise_since(history: History, epoch: int) -> float:
    """By how many points the video encoder's last R@1 may differ from that of `epoch` by chance."""
    scores = history['retrieval/video_R@1']
    last = max(scores)
    # Resampling sources shows what clips of one recording share, but nothing at 0 or 100.
    margins = (history['retrieval/video_R@1_margin'].get(each, 0) for each in (epoch, last))
    return max(math.hypot(*margins), _noise(scores[epoch], scores[last], history.num_queries))


def _joint(history: History) -> list[str]:
    scores = history['retrieval/joint_R@1']
    baseline = best_untrained(history)
    if len(scores) < 2 or baseline is None:
        return []
    stream, untrained = baseline
    last = max(scores)
    sentence = (
        f'The joint embedding, which is what you deploy, has R@1 {scores[last]:.1f}% '
        f'{_when(last)}. The best that needs no training is the {STREAM_NAMES[stream]} as it '
        f'started, at {untrained:.1f}%.'
    )
    if scores[last] <= untrained:
        sentence += ' Pretraining has not beaten that.'
    return [sentence]


def _by_retrieval(history: History, max_epochs: int | None) -> Verdict:
    scores = history['retrieval/video_R@1']
    if not scores:
        reasons = [
            'The run has no labelled validation videos. A falling loss and a plausible number of '
            'clusters prove nothing: a run that learns nothing shows both.',
            'See below whether the videos of a cluster share more than a background. To measure '
            'it, label a few hundred and give them to `train --val-videos` or `evaluate`.',
        ]
        return Verdict('unknown', 'Cannot tell without labels', reasons)
    if len(scores) == 1:
        reason = f'Retrieval has been measured once, at R@1 {max(scores.values()):.1f}%.'
        return Verdict('unknown', 'Too early to tell', [reason])

    first = min(scores)
    last = max(scores)
    queries = history.num_queries
    if not queries:
        reasons = [_change(history, 'video'), 'How many videos were scored is no longer known.']
        return Verdict('unknown', 'Cannot tell', reasons)

    noise = partial(noise_since, history)
    reasons = [
        f'{_change(history, "video")} On {queries:,} validation videos, a change under '
        f'{noise(first):.1f} points may be noise.'
    ]
    if history['retrieval/image_R@1']:
        reasons.append(_change(history, 'image'))
    # The task gets harder as the background fades in, so a fall counts only on like clips.
    background = history['motion/background']
    shown = {0: background.get(1), **background}
    alike = [epoch for epoch in scores if shown.get(epoch) == background.get(last)]
    if any(share < 1 for share in background.values()):
        reasons.append('The run began on the motion view, which flatters its early epochs.')
    best = max(alike, key=scores.__getitem__)
    if scores[best] - scores[last] > noise(best):
        fallen = f'Video R@1 was {scores[best]:.1f}% {_when(best)}, and has fallen since.'
        return Verdict('stalled', 'Stalled', [fallen, *reasons, _STALL_REMEDY])
    if scores[last] - scores[first] > noise(first):
        level = next(epoch for epoch in scores if scores[last] - scores[epoch] <= noise(epoch))
        if level < last:
            warmup = ', before the clusters were used' if level <= history.warmup else ''
            reasons.append(
                f'Video R@1 was already {scores[level]:.1f}% {_when(level)}{warmup}; what came '
                'after is within noise.'
            )
        return Verdict('learning', 'Learning', reasons)
    if noise(first) > _COARSEST_NOISE:
        return Verdict('unknown', 'Cannot tell without more labels', reasons)
    if scores[first] + noise(first) >= 100:
        return Verdict('unknown', 'Cannot tell: the validation videos are too easy', reasons)
    if max_epochs is None or last < _EARLY_SHARE * max_epochs:
        return Verdict('unknown', 'Too early to tell', reasons)
    if scores[last] - scores[first] > noise(first) / 2:
        return Verdict('unknown', 'Cannot tell: the gain may be noise', reasons)
    return Verdict('stalled', 'Stalled', [*reasons, _STALL_REMEDY])


def _noise(before: float, after: float, queries: int) -> float:
    """Two standard errors of a difference of percentages (Agresti and Caffo's, good near 0)."""
    shares = [(percent / 100 * queries + 1) / (queries + 2) for percent in (before, after)]
    return 200 * math.sqrt(sum(share * (1 - share) for share in shares) / (queries + 2))


def _when(epoch: int) -> str:
    return f'after epoch {epoch}' if epoch else 'before training'


def _change(history: History, encoder: str) -> str:
    scores = history[f'retrieval/{encoder}_R@1']
    first, last = (f'{scores[epoch]:.1f}% {_when(epoch)}' for epoch in (min(scores), max(scores)))
    margin = history[f'retrieval/{encoder}_R@1_margin'].get(max(scores))
    interval = f' (± {margin:.1f})' if margin else ''
    return f'The {encoder} encoder’s retrieval R@1 went from {first} to {last}{interval}.'


def _flat_loss(history: History) -> str | None:
    """Only the first phase is judged: the losses rise with the clusters and the background."""
    end = history.warmup or history.epoch
    losses = [(epoch, loss) for epoch, loss in history['loss'].items() if epoch <= end]
    background = history['motion/background']
    losses = [(epoch, loss) for epoch, loss in losses if background.get(epoch) == background.get(1)]
    if len(losses) < _EPOCHS_TO_JUDGE_LOSS:
        return None
    # In the first two epochs the bank moves from clean to augmented views, whatever the weights do.
    early, late = (fmean(loss for _, loss in span) for span in (losses[2:5], losses[-3:]))
    if late < early * (1 - _LEAST_FALL):
        return None
    first, last = (f'{loss:.2f} in epoch {epoch}' for epoch, loss in (losses[3], losses[-2]))
    return f'The loss did not fall: it was {first}, and {last}.'
