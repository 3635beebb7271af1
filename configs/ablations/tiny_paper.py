# The paper's Algorithm 1, as in vi2clr_r2plus1d_k400_paper.
_base_ = ['../vi2clr_tiny.py']

model = dict(
    center_loss=dict(loss_weight=1.0),
    video_loss=dict(each_positive=False),
    image_loss=dict(each_positive=False),
    num_positives=4,
    own_positive=False,
    cross_weight=0.0,
    video_share=None,
    bank=dict(type='Bank'),
    data_preprocessor=dict(swap_prob=0.0),
)
default_hooks = dict(
    motion=dict(hold=0.0, fade=0.0),
    clustering=dict(source='pass', warmup=0.0),
)
