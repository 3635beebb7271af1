# k-means in place of FINCH. 40 is about what FINCH's second level finds in 500 videos.
_base_ = ['../vi2clr_tiny.py']

default_hooks = dict(clustering=dict(method='kmeans', num_clusters=40))
