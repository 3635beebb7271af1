# The guided recipe without clusters: the warm-up lasts the whole run.
_base_ = ['../vi2clr_tiny_guided.py']

default_hooks = dict(clustering=dict(warmup=1.0))
