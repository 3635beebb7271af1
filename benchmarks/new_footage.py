"""Whether what `fit` says without named sources holds on new footage.

    python benchmarks/new_footage.py MODEL --train ucf10/train.txt --val ucf10/val.txt \
        --groups '^v_.+_g[0-9]+' --others fights/val.csv

MODEL may also be .npz files that hold all these videos. The sources only serve to draw the labels.
`fit` is not told them, and every score is on the validation videos, whose sources get no label.
"""

import argparse
import logging

import numpy as np

from mmvi2clr.apis import Embeddings, Videos, embed, fit, predict

DRAWS = 20
LABELS = 40


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('model', nargs='+')
    parser.add_argument('--train', required=True)
    parser.add_argument('--val', required=True)
    parser.add_argument('--groups', help='as for `mmvi2clr fit`')
    parser.add_argument('--others', nargs='*', default=[], help='lists of unlike videos')
    args = parser.parse_args()
    logging.getLogger('mmvi2clr').setLevel(logging.ERROR)
    if args.model[0].endswith('.npz'):
        rows = Embeddings.joined([Embeddings.load(each) for each in args.model])
    else:
        rows = embed(args.model[0], [args.train, args.val, *args.others])

    train = Videos(args.train, groups=args.groups).read()
    addresses, labels = np.array(train.addresses()), np.array(train.label_names())
    sources = np.array(train.source_names())
    truth = Videos(args.val).read().label_names()

    def fitted_on(drawn, **options):
        return fit(rows, dict(zip(addresses[drawn], labels[drawn], strict=True)), **options)

    def accuracy(fitted):
        return np.mean(
            np.equal([row.label for row in predict(fitted.classifier, args.val).rows], truth)
        )

    def flagged(fitted, videos):
        predictions = predict(fitted.classifier, videos)
        return len(predictions.unlike) / len(predictions.rows)

    def few_sources(random):
        is_drawn = np.zeros(len(labels), bool)
        for label in np.unique(labels):
            own = np.unique(sources[labels == label])
            kept = random.choice(own, random.integers(2, 4), replace=False)
            is_drawn |= (labels == label) & np.isin(sources, kept)
        return np.flatnonzero(is_drawn)

    pools = {'Two or three sources a class': few_sources, 'All sources': lambda _: len(labels)}
    for title, pool in pools.items():
        results = []
        for seed in range(DRAWS):
            random = np.random.default_rng(seed)
            drawn = np.sort(random.permutation(pool(random))[:LABELS])
            fitted = fitted_on(drawn)
            by_share = {
                each: accuracy(fitted_on(drawn, video_share=each)) for each in fitted.shares
            }
            unlike = fitted.quality.unlike_scenes
            results.append(
                {
                    'accuracy on the validation videos': accuracy(fitted),
                    'figure for like footage': fitted.quality.accuracy,
                    'figure for unlike scenes': unlike.accuracy,
                    'its interval starts above the accuracy': unlike.low > accuracy(fitted),
                    'another share is chosen': fitted.video_share != next(iter(fitted.shares)),
                    "accuracy with the model's share": next(iter(by_share.values())),
                    'accuracy with the best share in hindsight': max(by_share.values()),
                    'validation videos flagged as unlike': flagged(fitted, args.val),
                }
            )
        print(f'{title}, means of {DRAWS} draws of up to {LABELS} labels:')
        for name in results[0]:
            print(f'  {name:44}{np.mean([each[name] for each in results]):7.1%}')

    fitted = fitted_on(np.arange(len(labels)))
    print(f'All labels: {accuracy(fitted):.1%} at a video share of {fitted.video_share:g}.')
    for videos in (args.val, *args.others):
        print(f'  Flagged as unlike in {videos}: {flagged(fitted, videos):.1%}')


if __name__ == '__main__':
    main()
