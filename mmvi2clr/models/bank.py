from collections.abc import Mapping

import torch
from mmengine.model import BaseModel
from mmengine.registry import MODELS
from torch import Tensor
from torch.nn.functional import normalize

from mmvi2clr.models.step import Step
from mmvi2clr.utils.gather import gather_rows

STREAMS = ('video', 'image', 'joint')


@MODELS.register_module()
class Bank:
    """A running embedding of every video in each stream: `rows[stream]` is N × D.

    Each rank holds all rows, writes those of its own batches, and learns the rest in
    `synchronize`, so a step needs no communication. It is not a module, which keeps it out of
    `state_dict` and away from code that averages or broadcasts buffers.
    """

    def __init__(self, size: int, widths: Mapping[str, int], device: torch.device) -> None:
        self.rows = {name: torch.zeros(size, widths[name], device=device) for name in widths}
        self.usable = torch.zeros(size, dtype=torch.bool, device=device)
        self._touched = torch.zeros_like(self.usable)

    def embeddings(self, model: BaseModel, step: Step) -> dict[str, Tensor]:
        """What a step contributes to its videos' rows: B × D by stream. Zeros leave a row as is."""
        return {name: step.outputs[name] for name in self.rows}

    @torch.no_grad()
    def write(
        self, index: Tensor, embeddings: dict[str, Tensor], readable: Tensor, momentum: float
    ) -> None:
        """Moves rows towards `embeddings`. An unreadable video's row stays, marked unusable."""
        for name, rows in self.rows.items():
            old, new = rows[index], embeddings[name].float()
            moves = readable[:, None] & new.any(1, keepdim=True)
            rows[index] = normalize(new.lerp(old, momentum)).where(moves, old)
        self.usable[index] = readable
        self._touched.index_fill_(0, index, True)

    def synchronize(self) -> None:
        """Exchanges the rows written since the last call. All ranks must call it."""
        own = self._touched.nonzero()[:, 0]
        for table in (self.usable, *self.rows.values()):
            index, values = gather_rows(own, table[own])
            table[index] = values
        self._touched.zero_()

    def state_dict(self) -> dict[str, Tensor]:
        return {name: table.cpu() for name, table in {**self.rows, 'usable': self.usable}.items()}

    def fits(self, state: dict[str, Tensor]) -> bool:
        return all(n in state and state[n].shape == rows.shape for n, rows in self.rows.items())

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, table in {**self.rows, 'usable': self.usable}.items():
            table.copy_(state[name])


@MODELS.register_module()
class SceneFreeBank(Bank):
    """Its joint rows, which are clustered, ignore clips that show their own background.

    Otherwise the clusters drift from actions to scenes as the background fades in.
    """

    def embeddings(self, model: BaseModel, step: Step) -> dict[str, Tensor]:
        joint = step.outputs['joint'] * step.scene_free[:, None]
        return {**super().embeddings(model, step), 'joint': joint}
