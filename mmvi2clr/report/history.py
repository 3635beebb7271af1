"""The scalars of a run, epoch by epoch, pieced together from all its launches."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

Series = dict[int, float]

_SCORES = ('retrieval/', 'untrained/')


@dataclass
class History:
    """`series[name][epoch]`, in the order of the epochs. Retrieval at 0 is before training.

    `started` is the time stamp of the launch that began at the first epoch.
    """

    series: dict[str, Series] = field(default_factory=dict)
    started: str = ''

    def __getitem__(self, name: str) -> Series:
        return self.series.get(name, {})

    @property
    def epoch(self) -> int:
        """The latest epoch that has begun."""
        return max((max(values) for values in self.series.values()), default=0)

    @property
    def warmup(self) -> int:
        """How many epochs, so far, trained without the clusters."""
        used = self['clusters/in_use']
        ended = (epoch - 1 for epoch, in_use in used.items() if in_use)
        return next(ended, self.epoch if used else 0)

    @property
    def num_queries(self) -> int:
        """How many videos validation scored."""
        return round(self.latest('retrieval/').get('queries', 0))

    @property
    def deployed(self) -> str:
        """The stream that users deploy: the joint embedding, where the run has scored one."""
        return 'joint' if self['retrieval/joint_R@1'] else 'video'

    def on_like_clips(self) -> 'History':
        """The motion view flatters an untrained network. So once a run's clips are plain, its
        scores at epoch 0 become those of the untrained network on plain clips."""
        last = max(self['retrieval/video_R@1'], default=0)
        if self['motion/background'].get(last, 1) < 1 or not self['untrained/video_R@1']:
            return self
        series = dict(self.series)
        for name, score in self.latest('untrained/').items():
            series[f'retrieval/{name}'] = dict(
                sorted({**self[f'retrieval/{name}'], 0: score}.items())
            )
        series['motion/background'] = {0: 1, **self['motion/background']}
        return History(series, self.started)

    def latest(self, prefix: str) -> dict[str, float]:
        return {
            name.removeprefix(prefix): values[max(values)]
            for name, values in self.series.items()
            if name.startswith(prefix)
        }


def read_history(work_dir: Path) -> History:
    """A launch replaces what earlier ones logged from its first epoch on."""
    history = History()
    for file in sorted(work_dir.glob('*/vis_data/scalars.json')):
        launch = _read_launch(file)
        trained = [min(each) for name, each in launch.items() if not name.startswith(_SCORES)]
        if not trained:
            continue
        if min(trained) == 1:
            history = History(started=file.parents[1].name)
        for name, values in history.series.items():
            kept = {epoch: value for epoch, value in values.items() if epoch < min(trained)}
            launch[name] = kept | launch.get(name, {})
        history.series = {name: values for name, values in launch.items() if values}
    return history


def _read_launch(file: Path) -> dict[str, Series]:
    logged: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for line in file.read_bytes().splitlines():
        with suppress(ValueError):  # the last line of a live or killed run may be half written
            record = json.loads(line)
            for name, value in record.items():
                if name.startswith(('loss', 'epoch/', 'clusters/', 'motion/', *_SCORES)):
                    logged[name][int(record.get('epoch', record['step']))].append(float(value))
    # MMEngine's running means reach back into earlier epochs, so each epoch's own take their place.
    logged |= {name.removeprefix('epoch/'): logged[name] for name in logged if 'epoch/loss' in name}
    return {
        name: {epoch: fmean(values) for epoch, values in sorted(epochs.items())}
        for name, epochs in logged.items()
    }
