# vi2clr_tiny_flow without clusters: the warm-up lasts the whole run.
_base_ = ['../vi2clr_tiny_flow.py']

default_hooks = dict(clustering=dict(warmup=1.0))
