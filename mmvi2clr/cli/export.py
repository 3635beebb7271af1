"""Write the encoders as files for MMAction2, MMPreTrain, torchvision or ONNX Runtime."""

import argparse

from mmvi2clr.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser, '; for --onnx also a classifier')
    parser.add_argument('--video', metavar='FILE', help='the video encoder, for MMAction2')
    parser.add_argument('--image', metavar='FILE', help='the image encoder, for MMPreTrain')
    parser.add_argument(
        '--torchvision', metavar='FILE', help="a ResNet image encoder, under torchvision's names"
    )
    parser.add_argument('--onnx', metavar='FILE', help='the classifier, or else the video encoder')
    parser.add_argument('--config', help='a config that imports your own components')


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import export
    from mmvi2clr.collection.export_snippets import snippet

    paths = {kind: getattr(args, kind) for kind in ('video', 'image', 'torchvision', 'onnx')}
    with arguments.logging_to_stderr():
        usage = export(args.checkpoint, **paths, config=args.config)
    for kind, facts in usage.items():
        print(snippet(kind, facts, paths[kind]))
