"""The hooks that configs/_base_/hooks.py names. docs/hooks.md shows the order in which they run."""

from mmvi2clr.engine.hooks.clustering import ClusteringHook
from mmvi2clr.engine.hooks.health import HealthHook
from mmvi2clr.engine.hooks.lockstep import LockstepHook
from mmvi2clr.engine.hooks.motion_view import MotionViewHook
from mmvi2clr.engine.hooks.seed import EpochSeedHook
from mmvi2clr.engine.hooks.setup import SetupHook
from mmvi2clr.engine.hooks.trained_on import TrainedOnHook
from mmvi2clr.engine.run.saving import SafeCheckpointHook

__all__ = [
    'ClusteringHook',
    'EpochSeedHook',
    'HealthHook',
    'LockstepHook',
    'MotionViewHook',
    'SafeCheckpointHook',
    'SetupHook',
    'TrainedOnHook',
]
