# No weights are published. `Run` says what has been done with a config, and `mmvi2clr configs`
# prints it. The scores are on subsets that no leaderboard has, and stand in docs/results.md.
Collections:
  - Name: Vi2CLR
    README: README.md
    Paper:
      Title: 'Vi2CLR: Video and Image for Visual Contrastive Learning of Representation'
    Metadata:
      Training Techniques: [Contrastive Learning, FINCH]

Models:
  - Name: vi2clr_tiny
    In Collection: Vi2CLR
    Config: configs/vi2clr_tiny.py
    Metadata: {Architecture: [ResNet3d, ResNet]}
    Results: null
    Run: scored on small sets
  - Name: vi2clr_tiny_flow
    In Collection: Vi2CLR
    Config: configs/vi2clr_tiny_flow.py
    Metadata: {Architecture: [Flow3D, ResNet]}
    Results: null
    Run: scored on small sets
  - Name: vi2clr_tiny_guided
    In Collection: Vi2CLR
    Config: configs/vi2clr_tiny_guided.py
    Metadata: {Architecture: [Flow3D, DINOv2-S]}
    Results: null
    Run: scored on small sets
  - Name: vi2clr_r2plus1d_k400
    In Collection: Vi2CLR
    Config: configs/vi2clr_r2plus1d_k400.py
    Metadata: {Architecture: [R(2+1)D-34, ResNet-50]}
    Results: null
    Run: a few steps in tests
  - Name: vi2clr_r2plus1d_k400_guided
    In Collection: Vi2CLR
    Config: configs/vi2clr_r2plus1d_k400_guided.py
    Metadata: {Architecture: [R(2+1)D-34, DINOv2-S]}
    Results: null
    Run: a few steps in tests
  - Name: vi2clr_r2plus1d_k400_paper
    In Collection: Vi2CLR
    Config: configs/vi2clr_r2plus1d_k400_paper.py
    Metadata: {Architecture: [R(2+1)D-34, ResNet-50]}
    Results: null
    Run: a few steps in tests
  - Name: vi2clr_r2plus1d_ucf101
    In Collection: Vi2CLR
    Config: configs/vi2clr_r2plus1d_ucf101.py
    Metadata: {Architecture: [R(2+1)D-34, ResNet-50]}
    Results: null
    Run: a few steps in tests
  - Name: vi2clr_r2plus1d_vit_k400
    In Collection: Vi2CLR
    Config: configs/vi2clr_r2plus1d_vit_k400.py
    Metadata: {Architecture: [R(2+1)D-34, ViT-S/16]}
    Results: null
    Run: a few steps in tests
  - Name: vi2clr_s3d_k400
    In Collection: Vi2CLR
    Config: configs/vi2clr_s3d_k400.py
    Metadata: {Architecture: [S3D, ResNet-50]}
    Results: null
    Run: a few steps in tests
  - Name: vi2clr_s3d_ucf101
    In Collection: Vi2CLR
    Config: configs/vi2clr_s3d_ucf101.py
    Metadata: {Architecture: [S3D, ResNet-50]}
    Results: null
    Run: a few steps in tests
  - Name: vi2clr_slowonly_k400
    In Collection: Vi2CLR
    Config: configs/vi2clr_slowonly_k400.py
    Metadata: {Architecture: [SlowOnly-R50, ResNet-50]}
    Results: null
    Run: a few steps in tests
  - Name: vi2clr_swin_k400
    In Collection: Vi2CLR
    Config: configs/vi2clr_swin_k400.py
    Metadata: {Architecture: [Video Swin-T, ResNet-50]}
    Results: null
    Run: a few steps in tests
  - Name: vi2clr_x3d_k400
    In Collection: Vi2CLR
    Config: configs/vi2clr_x3d_k400.py
    Metadata: {Architecture: [X3D-S, ResNet-50]}
    Results: null
    Run: a few steps in tests
  - Name: vi2clr_zoo
    In Collection: Vi2CLR
    Config: configs/vi2clr_zoo.py
    Metadata: {Architecture: [TSM-R50, ResNet-50]}
    Results: null
    Run: a few steps in tests
  - Name: vi2clr_zoo_guided
    In Collection: Vi2CLR
    Config: configs/vi2clr_zoo_guided.py
    Metadata: {Architecture: [TSM-R50, DINOv2-S]}
    Results: null
    Run: a few steps in tests
  - Name: vi2clr_continued
    In Collection: Vi2CLR
    Config: configs/vi2clr_continued.py
    Metadata: {Architecture: [DINOv2-S]}
    Results: null
    Run: a few steps in tests
  - Name: tiny_center_nce
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_center_nce.py
    Results: null
    Run: scored on small sets
  - Name: tiny_flow_instances
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_flow_instances.py
    Results: null
    Run: scored on small sets
  - Name: tiny_guided_instances
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_guided_instances.py
    Results: null
    Run: scored on small sets
  - Name: tiny_guided_three_clips
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_guided_three_clips.py
    Results: null
    Run: scored on small sets
  - Name: tiny_held
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_held.py
    Results: null
    Run: scored on small sets
  - Name: tiny_image_nce
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_image_nce.py
    Results: null
    Run: scored on small sets
  - Name: tiny_kmeans
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_kmeans.py
    Results: null
    Run: scored on small sets
  - Name: tiny_paper
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_paper.py
    Results: null
    Run: scored on small sets
  - Name: tiny_three_clips
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_three_clips.py
    Results: null
    Run: scored on small sets
  - Name: tiny_video_nce
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_video_nce.py
    Results: null
    Run: scored on small sets
  - Name: tiny_guided_shuffled
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_guided_shuffled.py
    Results: null
    Run: a few steps in tests
  - Name: tiny_image_instances
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_image_instances.py
    Results: null
    Run: a few steps in tests
  - Name: tiny_instances
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_instances.py
    Results: null
    Run: a few steps in tests
  - Name: tiny_shuffled
    In Collection: Vi2CLR
    Config: configs/ablations/tiny_shuffled.py
    Results: null
    Run: a few steps in tests
  - Name: finetune_tiny
    In Collection: Vi2CLR
    Config: configs/downstream/finetune_tiny.py
    Results: null
    Run: scored on small sets
  - Name: finetune_public
    In Collection: Vi2CLR
    Config: configs/downstream/finetune_public.py
    Results: null
    Run: a few steps in tests
  - Name: finetune_videos
    In Collection: Vi2CLR
    Config: configs/downstream/finetune_videos.py
    Results: null
    Run: a few steps in tests
  - Name: linear_tiny
    In Collection: Vi2CLR
    Config: configs/downstream/linear_tiny.py
    Results: null
    Run: a few steps in tests
  - Name: linear_resnet50_imagenet
    In Collection: Vi2CLR
    Config: configs/downstream/linear_resnet50_imagenet.py
    Results: null
    Run: a few steps in tests
  - Name: linear_resnet50_voc07
    In Collection: Vi2CLR
    Config: configs/downstream/linear_resnet50_voc07.py
    Results: null
    Run: a few steps in tests
