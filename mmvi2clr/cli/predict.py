"""Label videos with a fine-tuned classifier, or from a few labelled ones."""

import argparse
import os
from collections import Counter
from itertools import chain

from mmvi2clr.cli import arguments

_DOUBTS_SHOWN = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'model',
        metavar='MODEL',
        help='a fine-tuned checkpoint or work directory; with --labels, any encoder or FILE.npz',
    )
    parser.add_argument(
        'source', nargs='?', metavar='SRC', help='a folder or a list of videos; FILE.npz needs none'
    )
    parser.add_argument('-o', '--output', required=True, metavar='FILE.csv')
    arguments.add_labels(parser, 'fit a linear probe on these')
    arguments.add_embedding_options(parser)


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import predict
    from mmvi2clr.datasets.lists import files_read
    from mmvi2clr.utils.files import check_writable
    from mmvi2clr.utils.work_dir import checkpoint_file

    named = [checkpoint_file(args.model), args.config, *(args.labels or ())]
    videos = (
        files_read(args.source, args.video_root, **arguments.listing(args)) if args.source else ()
    )
    check_writable(args.output, chain(named, videos))
    result = predict(
        args.model, args.source, labels=args.labels, **arguments.embedding_options(args)
    )
    result.save(args.output)
    counts = Counter(row.label for row in result.rows).most_common(10)
    lines = [
        f'Labelled {len(result.rows)} videos in {args.output}, and skipped {len(result.skipped)}.',
        f'Most common: {", ".join(f"{label} ({count})" for label, count in counts)}.',
    ]
    if result.doubts:
        lines.append(f'{len(result.doubts)} given labels look wrong, going by the others:')
    for video, given, label, confidence in result.doubts[:_DOUBTS_SHOWN]:
        lines.append(f'  {video}: {given}, but like {label} ({confidence:.0%})')
    print(os.fsencode('\n'.join(lines)).decode(errors='replace'))
