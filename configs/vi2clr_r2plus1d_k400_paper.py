# Algorithm 1 as the paper writes it: a fresh pass before every epoch, the finest partition of the
# joint embedding, no warm-up and no motion view. The paper leaves phi open, and it stays bounded.
# On a small collection this learns far less than the recommended recipe: see docs/method.md.
_base_ = ['./vi2clr_r2plus1d_k400.py']

model = dict(own_positive=False, data_preprocessor=dict(motion_prob=0.0))
default_hooks = dict(clustering=dict(source='pass', interval=1, warmup=0.0))
