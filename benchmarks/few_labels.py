"""How good `fit`'s classifier is with few labels and with all, and whether its claims hold.

    python benchmarks/few_labels.py MODEL --train ucf10/train.txt --val ucf10/val.txt \
        --groups '^v_.+_g[0-9]+'

MODEL may also be the two lists' .npz files. `fit` is told the sources, and every score is on the
validation videos, whose sources get no label.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np

from mmvi2clr.apis import Embeddings, embed, fit, predict, suggest
from mmvi2clr.lists.csv_files import write_table
from mmvi2clr.lists.videos import Videos

DRAWS = 20


class Trial:
    """Fits on some of the training videos, and labels the validation videos."""

    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.folder = folder
        self.groups = args.groups
        lists = [Videos(each, groups=args.groups) for each in (args.train, args.val)]
        train, val = (each.read() for each in lists)
        self.addresses = np.array(train.addresses())
        self.sources = np.array(train.source_names())
        self.labels = np.array(train.label_names())
        self.truth = np.array(val.label_names())
        self.classes = np.unique(self.labels)
        if len(args.model) == 2:
            self.train, self.val = map(Embeddings.load, args.model)
        else:
            self.train, self.val = (embed(args.model[0], each) for each in lists)

    def run(self, rows: np.ndarray, labels: np.ndarray | None = None):
        labels = self.labels if labels is None else labels
        columns = {'video': self.addresses, 'label': labels, 'source': self.sources}
        file = self.folder / 'labels.csv'
        write_table(file, {title: column[rows].tolist() for title, column in columns.items()})
        fitted = fit(self.train, file)
        return fitted, np.array([row.label for row in predict(fitted.classifier, self.val).rows])

    def shuffled(self, seed: int) -> np.ndarray:
        return np.random.default_rng(seed).permutation(len(self.labels))


def all_labels(trial: Trial) -> None:
    fitted, _ = trial.run(np.arange(len(trial.labels)))
    quality = fitted.quality
    rows = predict(fitted.classifier, trial.val).rows
    accuracy = np.mean([row.label for row in rows] == trial.truth)
    confidence = np.mean([row.confidence for row in rows])
    print(f'All labels: {accuracy:.1%}, with a mean confidence of {confidence:.1%}.')
    print(f'  fit said {quality.accuracy:.1%} ({quality.low:.1%} to {quality.high:.1%}).')


def three_a_class(trial: Trial) -> None:
    count = 3 * len(trial.classes)
    scores = {'suggested': [], 'random': []}
    for seed in range(DRAWS):
        chosen = suggest(trial.train, count, groups=trial.groups, seed=seed)
        drawn = {
            'suggested': np.flatnonzero(np.isin(trial.addresses, chosen)),
            'random': trial.shuffled(seed)[:count],
        }
        for way, rows in drawn.items():
            if len(set(trial.labels[rows])) > 1:
                scores[way].append(np.mean(trial.run(rows)[1] == trial.truth))
    print('Three labels a class:', *(f'{way} {np.mean(s):.1%}' for way, s in scores.items()))


def intervals(trial: Trial) -> None:
    results = []
    for seed in range(DRAWS):
        fitted, found = trial.run(trial.shuffled(seed)[:40])
        results.append([fitted.quality.low, np.mean(found == trial.truth), fitted.quality.high])
    low, accuracy, high = np.transpose(results)
    held = ((low <= accuracy) & (accuracy <= high)).sum()
    print(
        f'40 random labels: {accuracy.mean():.1%}. The interval holds it {held} times of {DRAWS}, '
        f'and is {100 * (high - low).mean():.0f} points wide.'
    )


def rare_events(trial: Trial) -> None:
    """Each class in turn is the event, with five labels, and all the others are `none`."""
    for nones in (5, 100):
        rates = []
        for seed in range(DRAWS):
            event = trial.classes[seed % len(trial.classes)]
            order = trial.shuffled(seed)
            is_event = trial.labels[order] == event
            rows = np.concatenate([order[is_event][:5], order[~is_event][:nones]])
            alarms = trial.run(rows, np.where(trial.labels == event, 'event', 'none'))[1] == 'event'
            rates.append([alarms[trial.truth == event].mean(), alarms[trial.truth != event].mean()])
        recall, false_alarms = np.mean(rates, axis=0)
        print(f'5 events and {nones} none: recall {recall:.1%}, false alarms {false_alarms:.1%}.')


def doubts(trial: Trial, draws: int = 5) -> None:
    every = np.arange(len(trial.labels))
    numbers = trial.classes.searchsorted(trial.labels)
    hits = []
    for seed in range(draws):
        wrong = trial.shuffled(seed)[: len(every) // 10]
        shifts = np.zeros(len(every), int)
        shifts[wrong] = np.random.default_rng(seed).integers(1, len(trial.classes), len(wrong))
        fitted, _ = trial.run(every, trial.classes[(numbers + shifts) % len(trial.classes)])
        hits += [doubt.video in trial.addresses[wrong] for doubt in fitted.held_out.doubts]
    clean = len(trial.run(every)[0].held_out.doubts)
    print(
        f'A tenth of the labels wrong: {sum(hits)} of {len(hits)} doubts are right, of '
        f'{draws * len(wrong)} wrong labels. With none wrong, {clean} are doubted.'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('model', nargs='+')
    parser.add_argument('--train', required=True)
    parser.add_argument('--val', required=True)
    parser.add_argument('--groups', help='as for `mmvi2clr fit`')
    logging.getLogger('mmvi2clr').setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(parser.parse_args(), Path(folder))
        for measure in (all_labels, three_a_class, intervals, rare_events, doubts):
            measure(trial)


if __name__ == '__main__':
    main()
