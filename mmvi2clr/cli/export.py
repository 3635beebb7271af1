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
    parser.add_argument(
        '--onnx', metavar='FILE', help='the classifier and its client, or else the video encoder'
    )
    parser.add_argument('--hub', metavar='DIR', help='a published network, for its own library')
    parser.add_argument(
        '--weights',
        choices=['fp32', 'fp16', 'int8'],
        default='fp32',
        help="of a classifier's ONNX file; fp16 halves it, and int8 quarters it",
    )
    parser.add_argument(
        '--check-on', metavar='VIDEOS', help='those that must keep their labels with --weights'
    )
    parser.add_argument('--config', help="one that imports your own components, or MMAction2's")


def run(args: argparse.Namespace) -> None:
    from mmvi2clr.apis import export
    from mmvi2clr.collection.export_snippets import snippet

    kinds = ('video', 'image', 'torchvision', 'onnx', 'hub')
    paths = {kind: getattr(args, kind) for kind in kinds}
    options = {'weights': args.weights, 'check_on': args.check_on, 'config': args.config}
    with arguments.logging_to_stderr():
        usage = export(args.checkpoint, **paths, **options)
    for kind, facts in usage.items():
        print(snippet(kind, facts, paths[kind]))
