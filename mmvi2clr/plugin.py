"""Importing this module registers every component. Configs name it in `custom_imports`."""

# ruff: noqa: E402, F401
from mmvi2clr.utils.compat import let_mmengine_do_without_gpus, require_opencv

require_opencv()
let_mmengine_do_without_gpus()

from mmvi2clr import downstream, models
from mmvi2clr.datasets import dataset, labelled, pipeline_clips, sampler
from mmvi2clr.engine import scheduler
from mmvi2clr.engine.hooks import checkpoint, clustering, health, motion_view, seed
from mmvi2clr.evaluation import metric
