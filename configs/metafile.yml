# No weights are published, and no full-size config has been trained, so there are no results.
Collections:
  - Name: Vi2CLR
    README: README.md
    Paper:
      Title: 'Vi2CLR: Video and Image for Visual Contrastive Learning of Representation'

Models:
  - Name: vi2clr_tiny
    In Collection: Vi2CLR
    Config: configs/vi2clr_tiny.py
  - Name: vi2clr_tiny_flow
    In Collection: Vi2CLR
    Config: configs/vi2clr_tiny_flow.py
  - Name: vi2clr_tiny_guided
    In Collection: Vi2CLR
    Config: configs/vi2clr_tiny_guided.py
  - Name: vi2clr_r2plus1d_k400
    In Collection: Vi2CLR
    Config: configs/vi2clr_r2plus1d_k400.py
    Metadata: {Architecture: [R(2+1)D-34, ResNet-50], Training Data: Kinetics-400}
  - Name: vi2clr_r2plus1d_k400_guided
    In Collection: Vi2CLR
    Config: configs/vi2clr_r2plus1d_k400_guided.py
    Metadata: {Architecture: [R(2+1)D-34, DINOv2-S], Training Data: Kinetics-400}
  - Name: vi2clr_r2plus1d_k400_paper
    In Collection: Vi2CLR
    Config: configs/vi2clr_r2plus1d_k400_paper.py
    Metadata: {Architecture: [R(2+1)D-34, ResNet-50], Training Data: Kinetics-400}
  - Name: vi2clr_r2plus1d_ucf101
    In Collection: Vi2CLR
    Config: configs/vi2clr_r2plus1d_ucf101.py
    Metadata: {Architecture: [R(2+1)D-34, ResNet-50], Training Data: UCF101}
  - Name: vi2clr_r2plus1d_vit_k400
    In Collection: Vi2CLR
    Config: configs/vi2clr_r2plus1d_vit_k400.py
    Metadata: {Architecture: [R(2+1)D-34, ViT-S/16], Training Data: Kinetics-400}
  - Name: vi2clr_s3d_k400
    In Collection: Vi2CLR
    Config: configs/vi2clr_s3d_k400.py
    Metadata: {Architecture: [S3D, ResNet-50], Training Data: Kinetics-400}
  - Name: vi2clr_s3d_ucf101
    In Collection: Vi2CLR
    Config: configs/vi2clr_s3d_ucf101.py
    Metadata: {Architecture: [S3D, ResNet-50], Training Data: UCF101}
  - Name: vi2clr_slowonly_k400
    In Collection: Vi2CLR
    Config: configs/vi2clr_slowonly_k400.py
    Metadata: {Architecture: [SlowOnly-R50, ResNet-50], Training Data: Kinetics-400}
  - Name: vi2clr_swin_k400
    In Collection: Vi2CLR
    Config: configs/vi2clr_swin_k400.py
    Metadata: {Architecture: [Video Swin-T, ResNet-50], Training Data: Kinetics-400}
  - Name: vi2clr_x3d_k400
    In Collection: Vi2CLR
    Config: configs/vi2clr_x3d_k400.py
    Metadata: {Architecture: [X3D-S, ResNet-50], Training Data: Kinetics-400}
