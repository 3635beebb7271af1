from dataclasses import dataclass

from torch import Tensor

from mmvi2clr.clustering.clusters import Clustering


@dataclass(frozen=True)
class Step:
    """What a loss term and the bank are given for one batch of B clips."""

    clips: Tensor  # B × 3 × T × H × W, as the video encoder got them
    outputs: dict[str, Tensor]  # B × D by stream, from `Vi2CLR.encode`
    videos: Tensor  # B, each clip's row in the bank
    valid: Tensor  # B, false for a video that is unreadable or has no cluster
    scene_free: Tensor  # B, false for a clip that shows its own background, where others do not
    rows: dict[str, Tensor]  # the bank: N × D by stream
    clustering: Clustering
    positives: Tensor  # B × P videos
    negatives: Tensor  # M videos
    is_negative: Tensor  # B × M
    clips_per_video: int = 1  # a video's clips are side by side
