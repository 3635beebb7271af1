"""A fitted probe as a torch module, for ONNX and for fine-tuning."""

from dataclasses import replace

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
        self._fitted = probe
        self.register_buffer('mean', torch.tensor(probe.standardizer.mean))
        self.register_buffer('deviation', torch.tensor(probe.standardizer.deviation))
        self.weight = nn.Parameter(torch.tensor(probe.weight))
        self.bias = nn.Parameter(torch.tensor(probe.bias))

    def forward(self, video: Tensor, image: Tensor) -> Tensor:
        share = self._fitted.standardizer.video_share
        rows = []
        start = 0
        for features, weight in ((video, share), (image, 1 - share)):
            columns = slice(start, start + int(features.shape[1]))
            if columns.stop > start:
                standardized = (features.float() - self.mean[columns]) / self.deviation[columns]
                rows.append(normalize(standardized) * weight**0.5)
            start = columns.stop
        return torch.cat(rows, 1) @ self.weight + self.bias

    def as_probe(self) -> Probe:
        """The probe with this module's weights, as training has left them."""
        weight, bias = (each.detach().cpu().numpy() for each in (self.weight, self.bias))
        return replace(self._fitted, weight=weight, bias=bias)
