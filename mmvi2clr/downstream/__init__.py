"""Handing a pretrained encoder to MMAction2 or MMPreTrain. Importing this registers the parts."""

from mmvi2clr.downstream import head, hooks, one_class, runner, two_stream_hook, videos  # noqa: F401
