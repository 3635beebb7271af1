"""Importing this module registers every component. Configs name it in `custom_imports`."""

# ruff: noqa: E402, F401
from mmvi2clr.compat import let_mmengine_do_without_gpus, require_opencv

require_opencv()
let_mmengine_do_without_gpus()

from mmvi2clr import downstream, losses, models
from mmvi2clr.datasets import dataset, labelled, pipeline_clips, sampler
from mmvi2clr.engine import (
    checkpoint_hook,
    clustering_hook,
    health_hook,
    motion_hook,
    scheduler,
    seed_hook,
)
from mmvi2clr.evaluation import metric
