# Fine-tunes R(2+1)D-34 on UCF101 split 1, on 8 GPUs.
_base_ = ['./_base_/finetune_r2plus1d_ucf101.py', './_base_/ucf101_split1.py']
