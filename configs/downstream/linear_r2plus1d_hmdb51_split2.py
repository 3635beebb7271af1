# A linear probe of R(2+1)D-34 on HMDB51 split 2, on 8 GPUs.
_base_ = ['./_base_/linear_r2plus1d_hmdb51.py', './_base_/hmdb51_split2.py']
