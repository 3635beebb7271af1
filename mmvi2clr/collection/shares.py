"""Sharing a list among ranks that have only a folder in common, and may run at different times."""

import json
import os
from pathlib import Path

from mmvi2clr.collection.outcome import Entries
from mmvi2clr.lists.writing import write_lines
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.base import UnreadableVideo


def launched_rank() -> tuple[int, int]:
    """This process's rank and the number of ranks, under torchrun, srun or a Slurm array."""
    rank, ranks = 0, 1
    for names in (('SLURM_PROCID', 'SLURM_STEP_NUM_TASKS'), ('RANK', 'WORLD_SIZE')):
        if all(name in os.environ for name in names):
            rank, ranks = (int(os.environ[name]) for name in names)
    if 'SLURM_ARRAY_TASK_COUNT' not in os.environ:
        return rank, ranks
    task, first, count = (
        int(os.environ.get(f'SLURM_ARRAY_TASK_{name}', 0)) for name in ('ID', 'MIN', 'COUNT')
    )
    place = (task - first) // int(os.environ.get('SLURM_ARRAY_TASK_STEP', 1))
    if place >= count:
        raise InputError('The Slurm array has gaps. Number its tasks evenly, as in --array=0-15.')
    return place * ranks + rank, count * ranks


class Share:
    """One rank's rows of `count`. Each rank leaves its results in `folder`, named for the work."""

    def __init__(self, folder: Path, rank: int, ranks: int, count: int) -> None:
        self.rows = range(rank, count, ranks)
        self._count = count
        self._files = [folder / f'{each}.json' for each in range(ranks)]
        self._own_file = self._files[rank]

    def finish(self, results: list[Entries | UnreadableVideo]) -> int:
        """Records a result for each of `rows`, and tells how many ranks have not done so."""
        plain = [vars(each) if isinstance(each, UnreadableVideo) else each for each in results]
        write_lines(self._own_file, [json.dumps(plain)])
        return sum(not file.exists() for file in self._files)

    def of_all_ranks(self) -> list[Entries | UnreadableVideo]:
        """The result for each row of the whole list."""
        plain: list = [None] * self._count
        for rank, file in enumerate(self._files):
            plain[rank :: len(self._files)] = json.loads(file.read_bytes())
        return [UnreadableVideo(**each) if isinstance(each, dict) else each for each in plain]
