"""Importing this module registers every component. Configs name it in `custom_imports`."""

# ruff: noqa: E402, F401
from mmvi2clr.utils.compat import require_opencv, run_tin_without_compiled_ops

require_opencv()
run_tin_without_compiled_ops()

from mmvi2clr import downstream, models
from mmvi2clr.datasets import dataset, labelled, pipeline_clips, sampler
from mmvi2clr.engine import hooks, layer_decay, scheduler
from mmvi2clr.engine.run import fit_to_machine
from mmvi2clr.evaluation import metric
