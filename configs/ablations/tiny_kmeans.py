# k-means in place of FINCH. 130 is about what FINCH finds in 500 videos.
_base_ = ['./tiny_held.py']

default_hooks = dict(clustering=dict(method='kmeans', num_clusters=130))
