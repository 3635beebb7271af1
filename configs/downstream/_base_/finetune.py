# The backbone's lower rate is borrowed from CoCLR (Han et al. 2020). No full run has tuned this.
_base_ = ['./schedule.py']

optim_wrapper = dict(
    optimizer=dict(type='AdamW', lr=1e-3, weight_decay=0.05),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.1))),
)
