# R(2+1)D-34 and ResNet-50 on Kinetics-400, by the paper's Algorithm 1.
# A fresh pass before every epoch, the joint embedding, no warm-up and plain clips. The paper
# leaves the level and phi open: the finest level is used, and phi stays bounded.
# On a small collection this learns far less than the recommended recipe: see docs/results.md.
_base_ = ['./vi2clr_r2plus1d_k400.py']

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
