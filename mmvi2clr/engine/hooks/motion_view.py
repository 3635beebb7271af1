"""Hiding the background from the video encoder, and fading it back in."""

from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Share
from mmvi2clr.engine.data_parallel import unwrap
from mmvi2clr.utils.errors import InputError


@HOOKS.register_module()
class MotionViewHook(Hook):
    """Shows the video encoder only what moves at first, so that it cannot rely on the scene.

    Args:
        hold: For this share of the epochs, clips have no background.
        fade: Over the next share, it fades in. With both 0, clips are always plain.
    """

    priority = 'HIGH'

    @checked
    def __init__(self, hold: Share = 0.0, fade: Share = 0.0) -> None:
        if hold + fade > 1:
            raise InputError(
                f'MotionViewHook: hold and fade are shares of the epochs, at most 1 together, '
                f'not {hold} and {fade}.'
            )
        self.hold = hold
        self.fade = fade

    def before_train_epoch(self, runner: Runner) -> None:
        # By the epoch's end, so that the last one is always plain.
        done = (runner.epoch + 1) / runner.max_epochs
        if done >= self.hold + self.fade:
            background = 1.0
        elif done <= self.hold:
            background = 0.0
        else:
            # Slowly at first: even a faint background outweighs the motion in most clips.
            background = ((done - self.hold) / self.fade) ** 2
        shown = unwrap(runner.model).data_preprocessor.background
        if runner.epoch > 0:  # a run that resumes with more epochs keeps what has faded in
            background = max(background, float(shown))
        shown.fill_(background)
        runner.visualizer.add_scalars({'motion/background': background}, step=runner.epoch + 1)
