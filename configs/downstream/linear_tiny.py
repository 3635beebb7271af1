# A linear probe of the tiny video encoder on a laptop CPU.
_base_ = ['./finetune_tiny.py']

two_streams = None
model = dict(cls_head=dict(dropout_ratio=0.0))
custom_hooks = [dict(type='FreezeBackboneHook')]
find_unused_parameters = True
optim_wrapper = dict(optimizer=dict(lr=1e-2, weight_decay=0.0))
