from collections.abc import Mapping

import torch
from mmengine.model import BaseModel
from mmengine.registry import MODELS
from torch import Tensor
from torch.nn.functional import normalize

from mmvi2clr.config.arguments import checked
from mmvi2clr.config.kinds import Share
from mmvi2clr.models.losses import Step
from mmvi2clr.utils.gather import gather_rows

STREAMS = ('video', 'image', 'joint')
_ROWS_AT_ONCE = 4096  # to exchange; gathering copies them several times


@MODELS.register_module()
class Bank:
    """A running embedding of every video in each stream: `rows[stream]` is N × D.

    Each rank holds all rows, writes those of its own batches, and learns the rest in
    `synchronize`, so a step needs no communication. It is not a module, which keeps it out of
    `state_dict` and away from code that averages or broadcasts buffers.

    Args:
        momentum: The share of a row that a training step keeps.
    """

    @checked
    def __init__(self, momentum: Share = 0.5) -> None:
        self.momentum = momentum

    def allocate(self, size: int, widths: Mapping[str, int], device: torch.device) -> None:
        """Makes blank rows for `size` videos."""
        self.rows = {name: torch.zeros(size, widths[name], device=device) for name in widths}
        self.usable = torch.zeros(size, dtype=torch.bool, device=device)
        self._written = torch.zeros_like(self.usable)

    def embeddings(self, model: BaseModel, step: Step) -> dict[str, Tensor]:
        """What a step adds to its videos' rows: B × D by stream. Zeros leave a row as it is."""
        return {name: step.outputs[name] for name in self.rows}

    @torch.no_grad()
    def write(
        self, index: Tensor, embeddings: dict[str, Tensor], readable: Tensor, momentum: float
    ) -> None:
        """Moves rows towards `embeddings`. An unreadable video's row stays, marked unusable."""
        for name, rows in self.rows.items():
            old = rows[index]
            new = embeddings[name].float()
            moves = readable[:, None] & new.any(1, keepdim=True)
            rows[index] = normalize(new.lerp(old, momentum)).where(moves, old)
        self.usable[index] = readable
        self._written.index_fill_(0, index, True)

    def synchronize(self) -> None:
        """Exchanges the rows written since the last call. All ranks must call it."""
        tables = self._tables().values()
        for first in range(0, len(self._written), _ROWS_AT_ONCE):
            own = first + self._written[first : first + _ROWS_AT_ONCE].nonzero()[:, 0]
            index, *gathered = gather_rows(own, *(table[own] for table in tables))
            for table, values in zip(tables, gathered, strict=True):
                table[index] = values
        self._written.zero_()

    def state_dict(self) -> dict[str, Tensor]:
        return {name: table.cpu() for name, table in self._tables().items()}

    def fits(self, state: dict[str, Tensor]) -> bool:
        """Whether a saved bank has each of this one's streams, in the same shape."""
        return all(
            name in state and state[name].shape == rows.shape for name, rows in self.rows.items()
        )

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, table in self._tables().items():
            table.copy_(state[name])

    def _tables(self) -> dict[str, Tensor]:
        return {**self.rows, 'usable': self.usable}


@MODELS.register_module()
class SceneFreeBank(Bank):
    """A `Bank` whose joint rows, which are clustered, ignore clips that show their own background.

    Otherwise the clusters drift from actions to scenes as the background fades in.

    Args:
        momentum: The share of a row that a training step keeps.
    """

    def embeddings(self, model: BaseModel, step: Step) -> dict[str, Tensor]:
        joint = step.outputs['joint'] * step.scene_free[:, None]
        return {**super().embeddings(model, step), 'joint': joint}
