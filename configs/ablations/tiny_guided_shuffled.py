# The guided recipe with clusters of the right sizes, their members drawn at random each epoch.
_base_ = ['../vi2clr_tiny_guided.py']

default_hooks = dict(clustering=dict(shuffle_assignments=True))
