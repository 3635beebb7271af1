from mmvi2clr.engine.training import build_runner, run_training as train  # noqa
