# Instance discrimination with swapped backgrounds, its best setting here.
_base_ = ['./tiny_instances.py']

model = dict(data_preprocessor=dict(swap_prob=0.75))
