"""A fitted probe as a torch module, for ONNX and for fine-tuning."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from mmvi2clr.probe.linear import Probe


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
