"""Accuracy against the number of labels: `suggest` and `predict`, against labels drawn at random.

    python benchmarks/few_labels.py MODEL ucf10/train.txt ucf10/val.txt -o ucf10.json
    python benchmarks/few_labels.py --plot labels.png ucf10.json sports9.json

Labels are chosen among the first list's videos. The score is on the second list's, whose sources
get no label; without one, on the first list's sources that got none. --scratch adds fine-tuning
from scratch on labels drawn at random, which takes about a minute a run.
"""

import argparse
import json
import tempfile
import uuid
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mmvi2clr.apis import Embeddings, embed, load_pretrained, predict, suggest
from mmvi2clr.config.files import load_config
from mmvi2clr.datasets.list_writing import write_list
from mmvi2clr.datasets.sources import matches_in
from mmvi2clr.datasets.videos import Videos
from mmvi2clr.engine.training import run_training
from mmvi2clr.engine.video_config import use_videos

PUBLIC, GROUPS = 'hf-hub:facebook/dinov2-small', r'^v_.+_g\d+'
SCRATCH_STEPS, SCRATCH_DRAWS = 400, 2


def from_scratch(labels: Path, seed: int) -> str:
    cfg, count = load_config('finetune_tiny'), len(Videos(labels).read())
    epochs = SCRATCH_STEPS // -(-count // cfg.train_dataloader.batch_size)
    options = {'train_cfg.max_epochs': epochs, 'default_hooks.checkpoint.interval': epochs}
    options |= {'default_encoder': 'vi2clr_tiny', 'randomness.seed': seed, 'log_level': 'ERROR'}
    cfg.merge_from_dict({**options, 'work_dir': str(labels.parent / uuid.uuid4().hex)})
    cfg.experiment_name = Path(cfg.work_dir).name
    use_videos(cfg, labels)
    return run_training(cfg).work_dir


def measure(args: argparse.Namespace, folder: Path) -> dict[str, dict[int, list[float]]]:
    lists = [Videos(each).read() for each in args.lists]
    truth = {v.address(row): Path(v.path(row)).parent.name for v in lists for row in range(len(v))}
    source = dict(zip(truth, matches_in(list(truth), GROUPS), strict=True))
    pool, scored, classes = (
        lists[0].addresses(),
        set(lists[-1].addresses()),
        len(set(truth.values())),
    )
    scores: dict = defaultdict(lambda: defaultdict(list))

    def note(arm: str, per_class: int, chosen: list[str], label) -> None:
        write_list(folder / 'labels.txt', ((path, truth[path]) for path in chosen))
        used = {source[path] for path in chosen}
        rows = label(folder / 'labels.txt').rows
        hits = [
            r.label == truth[r.video]
            for r in rows
            if r.video in scored and source[r.video] not in used
        ]
        scores[arm][per_class].append(100 * float(np.mean(hits)))

    def drawn(count: int, seed: int) -> list[str]:
        return np.random.default_rng(seed).choice(pool, count, replace=False).tolist()

    for name, model in (('Pretrained', args.model), ('DINOv2-S', PUBLIC)):
        model = load_pretrained(model)
        parts = [embed(model, each, num_workers=0) for each in args.lists]

        def probe(labels: Path, everything=Embeddings.joined(parts)):  # noqa: B008
            return predict(everything, labels=labels)

        for per_class in args.per_class:
            for seed in range(args.draws):
                chosen = suggest(parts[0], per_class * classes, groups=GROUPS, seed=seed)
                note(f'{name}, suggested', per_class, chosen, probe)
                note(f'{name}, random', per_class, drawn(per_class * classes, seed), probe)
    for per_class in args.per_class if args.scratch else ():
        for seed in range(SCRATCH_DRAWS):

            def tuned(labels: Path, seed=seed):
                return predict(from_scratch(labels, seed), args.lists[-1], num_workers=0)

            note('From scratch, random', per_class, drawn(per_class * classes, seed), tuned)
    return scores


def plot(files: list[str], target: Path) -> None:
    figure = Figure((4.6 * len(files), 3.8), layout='constrained')
    for axes, file in zip(figure.subplots(1, len(files), squeeze=False)[0], files, strict=True):
        arms = json.loads(Path(file).read_text())
        encoders = list(dict.fromkeys(arm.split(',')[0] for arm in arms))
        for arm, scores in arms.items():
            style = 'o-' if arm.endswith('suggested') else 'o--'
            counts, means = list(map(int, scores)), list(map(np.mean, scores.values()))
            axes.plot(
                counts, means, style, color=f'C{encoders.index(arm.split(",")[0])}', label=arm, ms=4
            )
        axes.set(title=Path(file).stem, xlabel='Labels a class, on average', ylabel='Accuracy, %')
        axes.set(xscale='log', ylim=(0, 100))
        axes.set_xticks(counts, counts)
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc='outside lower center', ncols=3)
    figure.savefig(target, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('model')
    parser.add_argument('lists', nargs='*')
    parser.add_argument('--per-class', type=int, nargs='+', default=[1, 3, 10])
    parser.add_argument('--draws', type=int, default=20)
    parser.add_argument('--scratch', action='store_true')
    parser.add_argument('--plot', type=Path)
    parser.add_argument('-o', '--output', type=Path)
    args = parser.parse_args()
    if args.plot:
        return plot([args.model, *args.lists], args.plot)
    with tempfile.TemporaryDirectory() as folder:
        scores = measure(args, Path(folder))
    print(f'{"Labels a class":24}', *(f'{count:11}' for count in args.per_class))
    for arm, by_count in scores.items():
        print(f'{arm:24}', *(f'{np.mean(s):5.1f} ± {np.std(s):3.1f}' for s in by_count.values()))
    if args.output:
        args.output.write_text(json.dumps(scores))


if __name__ == '__main__':
    main()
