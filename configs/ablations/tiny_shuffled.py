# Clusters of the right sizes, with their members drawn at random each epoch.
_base_ = ['../vi2clr_tiny.py']

default_hooks = dict(clustering=dict(shuffle_assignments=True))
