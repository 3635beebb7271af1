"""What the numbers of a run do and do not show. Only labels can show that it is learning."""

import math
from dataclasses import dataclass
from statistics import fmean

from mmvi2clr.engine.cluster_log import COLLAPSE_REMEDY, collapse_symptom
from mmvi2clr.report.history import History

_STREAM_NAMES = {'image': 'image encoder', 'video': 'video encoder', 'joint': 'joint embedding'}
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


def judge(history: History, max_epochs: int | None = None, epoch: int | None = None) -> Verdict:
    """It speaks of the checkpoint of `epoch`, or else of the last one that was scored."""
    if not history.series:
        reason = 'No scalars are logged. The visualiser needs LocalVisBackend among its back ends.'
        return Verdict('unknown', 'Cannot tell', [reason])
    if when := divergence(history):
        reasons = [f'The loss ceased to be finite {when}.', 'Lower the learning rate, or use bf16.']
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
    verdict = _by_retrieval(history, max_epochs, epoch)
    if verdict.state == 'unknown' and (flat := _flat_loss(history)):
        verdict = Verdict('stalled', 'Stalled', [flat, _STALL_REMEDY])
    return Verdict(verdict.state, verdict.headline, [*verdict.reasons, *health])


def divergence(history: History) -> str | None:
    """When the loss stopped being finite, if it did."""
    for epoch, step in history['epoch/diverged_at_step'].items():
        return f'in epoch {epoch}, at step {step:.0f}'
    broken = [epoch for epoch, loss in history['loss'].items() if not math.isfinite(loss)]
    return f'in epoch {broken[0]}' if history.epoch in broken else None


def best_untrained(history: History) -> tuple[str, float] | None:
    """The stream with the highest R@1 before training, and that score."""
    starts = [(stream, history[f'retrieval/{stream}_R@1']) for stream in _STREAM_NAMES]
    measured = [(stream, scores[0]) for stream, scores in starts if 0 in scores]
    return max(measured, key=lambda pair: pair[1], default=None)


def noise_between(history: History, stream: str, earlier: int, later: int) -> float:
    """By how many points a stream's R@1 of two epochs may differ by chance."""
    scores = history[f'retrieval/{stream}_R@1']
    # Resampling sources shows what clips of one recording share, but nothing at 0 or 100.
    margins = (history[f'retrieval/{stream}_R@1_margin'].get(each, 0) for each in (earlier, later))
    return max(math.hypot(*margins), _noise(scores[earlier], scores[later], history.num_queries))


def _by_retrieval(history: History, max_epochs: int | None, epoch: int | None) -> Verdict:
    stream = history.deployed
    scores = history[f'retrieval/{stream}_R@1']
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

    first, last = min(scores), max(scores)
    chosen = epoch if epoch and epoch > first and epoch in scores else last
    if not history.num_queries:
        reason = f'The {_change(history, stream, chosen)} The log does not say on how many videos.'
        return Verdict('unknown', 'Cannot tell', [reason])
    gain, noise = scores[chosen] - scores[first], noise_between(history, stream, first, chosen)
    reasons = _evidence(history, chosen, noise)

    # The task gets harder as the background fades in, so a fall counts only on like clips.
    background = history['motion/background']
    shown = {0: background.get(1), **background}
    alike = [each for each in scores if shown.get(each) == background.get(last)]
    best = max(alike, key=scores.__getitem__)
    if scores[best] - scores[last] > noise_between(history, stream, best, last):
        fallen = (
            f'The {_STREAM_NAMES[stream]}’s R@1 was {scores[best]:.1f}% {_when(best)}, and has '
            f'fallen to {scores[last]:.1f}% {_when(last)}.'
        )
        return Verdict('stalled', 'Stalled', [fallen, *reasons, _STALL_REMEDY])
    baseline = best_untrained(history)
    if gain > noise and not (baseline and scores[chosen] <= baseline[1]):
        return Verdict('learning', 'Learning', [*reasons, *_plateau(history, chosen)])
    video = history['retrieval/video_R@1']
    video_gain = video[chosen] - video[first] if {first, chosen} <= video.keys() else 0
    if video_gain > 0 and video_gain > noise_between(history, 'video', first, chosen):
        return Verdict('unknown', 'Only the video encoder shows a gain', reasons)
    if noise > _COARSEST_NOISE:
        return Verdict('unknown', 'Cannot tell without more labels', reasons)
    if scores[first] + noise >= 100:
        return Verdict('unknown', 'Cannot tell: the validation videos are too easy', reasons)
    if max_epochs is None or last < _EARLY_SHARE * max_epochs:
        return Verdict('unknown', 'Too early to tell', reasons)
    if gain > noise / 2:
        return Verdict('unknown', 'Cannot tell: the gain may be noise', reasons)
    return Verdict('stalled', 'Stalled', [*reasons, _STALL_REMEDY])


def _evidence(history: History, epoch: int, noise: float) -> list[str]:
    """What each stream scores after `epoch`, the deployed one first."""
    stream = history.deployed
    reasons = [
        f'You deploy the {_STREAM_NAMES[stream]}. Its {_change(history, stream, epoch)} On '
        f'{history.num_queries:,} validation videos, a change under {noise:.1f} points may be '
        'noise.'
    ]
    if baseline := best_untrained(history):
        is_beaten = history[f'retrieval/{stream}_R@1'][epoch] > baseline[1]
        reasons.append(
            f'The best that needs no training is the {_STREAM_NAMES[baseline[0]]} as it started, '
            f'at {baseline[1]:.1f}%.{"" if is_beaten else " Pretraining has not beaten that."}'
        )
    for other in ('video', 'image'):
        if other != stream and epoch in history[f'retrieval/{other}_R@1']:
            reasons.append(f'The {_STREAM_NAMES[other]}’s {_change(history, other, epoch)}')
    if any(share < 1 for share in history['motion/background'].values()):
        reasons.append('The run began on the motion view, which flatters its early epochs.')
    return reasons


def _plateau(history: History, epoch: int) -> list[str]:
    scores = history[f'retrieval/{history.deployed}_R@1']
    noise = {at: noise_between(history, history.deployed, at, epoch) for at in scores}
    level = next(at for at in scores if scores[epoch] - scores[at] <= noise[at])
    warmup = ', before the clusters were used' if level <= history.warmup else ''
    already = f'R@1 was already {scores[level]:.1f}% {_when(level)}{warmup}'
    return [f'{already}; what came after is within noise.'] if level < epoch else []


def _noise(before: float, after: float, queries: int) -> float:
    """Two standard errors of a difference of percentages (Agresti and Caffo's, good near 0)."""
    shares = [(percent / 100 * queries + 1) / (queries + 2) for percent in (before, after)]
    return 200 * math.sqrt(sum(share * (1 - share) for share in shares) / (queries + 2))


def _when(epoch: int) -> str:
    return f'after epoch {epoch}' if epoch else 'before training'


def _change(history: History, stream: str, epoch: int) -> str:
    scores = history[f'retrieval/{stream}_R@1']
    before, after = (f'{scores[each]:.1f}% {_when(each)}' for each in (min(scores), epoch))
    margin = history[f'retrieval/{stream}_R@1_margin'].get(epoch)
    interval = f' (± {margin:.1f})' if margin else ''
    return f'retrieval R@1 went from {before} to {after}{interval}.'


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
