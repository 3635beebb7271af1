# A linear probe of S3D on HMDB51 split 1, on 8 GPUs.
_base_ = ['./_base_/linear_s3d_hmdb51.py', './_base_/hmdb51_split1.py']
