"""Handing a pretrained encoder to MMAction2 or MMPreTrain. Importing this registers the parts."""

# ruff: noqa: F401
from mmvi2clr.downstream import head, hooks, one_class, probe_start, runner, videos
