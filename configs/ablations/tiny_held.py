# Clusters of the video embedding alone, made half-way through and then held.
_base_ = ['../vi2clr_tiny.py']

model = dict(fusion=dict(_delete_=True, type='JointHead'), bank=dict(type='Bank'))
default_hooks = dict(clustering=dict(stream='video', until=0.5))
