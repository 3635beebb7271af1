"""A fitted probe and its novelty detector as torch modules, for ONNX and for fine-tuning."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from mmvi2clr.probe.linear import Probe
from mmvi2clr.probe.novelty import NoveltyDetector


class ProbeHead(nn.Module):
    """From features of B × V and B × I to B × K logits, whose softmax is `Probe.scores`."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, probe: Probe) -> None:
        super().__init__()
        self._standardizer = probe.standardizer
        self.register_buffer('mean', torch.tensor(probe.standardizer.mean))
        self.register_buffer('deviation', torch.tensor(probe.standardizer.deviation))
        self.weight = nn.Parameter(torch.tensor(probe.weight))
        self.bias = nn.Parameter(torch.tensor(probe.bias))

    def forward(self, video: Tensor, image: Tensor) -> Tensor:
        logits: Tensor = self.bias
        for features, columns, share in self._standardizer.streams(video, image):
            scaled = (features.float() - self.mean[columns]) / self.deviation[columns]
            logits = logits + (normalize(scaled) * share**0.5) @ self.weight[columns]
        return logits


class NoveltyHead(nn.Module):
    """From features of B × V and B × I to the B novelties that the `NoveltyDetector` gives."""

    def __init__(self, detector: NoveltyDetector) -> None:
        super().__init__()
        self._detector = detector

    def forward(self, video: Tensor, image: Tensor) -> Tensor:
        detector = self._detector
        features = video if detector.stream == 'video' else image
        offsets = normalize(features.float()) - torch.from_numpy(detector.mean)
        explained = (offsets @ torch.from_numpy(detector.directions)).square().sum(1)
        return (offsets.square().sum(1) - explained).clamp(min=0).sqrt() / detector.scale
