# Adam's steps do not grow with the features' scale, which differs from one encoder to the next.
_base_ = ['./schedule.py']

custom_hooks = [dict(type='FreezeBackboneHook')]
find_unused_parameters = True
optim_wrapper = dict(optimizer=dict(type='Adam', lr=3e-3))
