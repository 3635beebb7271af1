import torch
from torch import Tensor
from torch.nn.functional import normalize

from mmvi2clr.gather import gather_rows

STREAMS = ('video', 'image', 'joint')


class Bank:
    """A running embedding of every video in each stream: `rows[stream]` is N × D.

    Each rank holds all rows, writes those of its own batches, and learns the rest in
    `synchronize`, so a step needs no communication. It is not a module, which keeps it out of
    `state_dict` and away from code that averages or broadcasts buffers.
    """

    def __init__(self, size: int, width: int, device: torch.device) -> None:
        self.rows = {name: torch.zeros(size, width, device=device) for name in STREAMS}
        self.usable = torch.zeros(size, dtype=torch.bool, device=device)
        self._touched = torch.zeros_like(self.usable)

    @torch.no_grad()
    def write(
        self, index: Tensor, embeddings: dict[str, Tensor], readable: Tensor, momentum: float
    ) -> None:
        """Moves rows towards `embeddings`. An unreadable video's row stays, marked unusable."""
        for name, rows in self.rows.items():
            old = rows[index]
            new = normalize(embeddings[name].float().lerp(old, momentum))
            rows[index] = new.where(readable[:, None], old)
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

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, table in {**self.rows, 'usable': self.usable}.items():
            table.copy_(state[name])
