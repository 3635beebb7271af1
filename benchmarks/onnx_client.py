"""The ONNX client's time for a video against `predict`'s, and how far their answers differ.

    python benchmarks/onnx_client.py classifier.pth VIDEO...

Each is run as a command with an empty cache, on one video and on all. The difference gives the
time for a video, and the rest is start-up. Times are CPU seconds, child processes included.
"""

import csv
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

CLIENT = Path(__file__).parents[1] / 'tools/onnx_client.py'


def timed(*words: object) -> tuple[float, str]:
    with tempfile.TemporaryDirectory() as cache:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            [sys.executable, *map(str, words)],
            env={**os.environ, 'MMVI2CLR_CACHE': cache},
            capture_output=True,
            text=True,
            check=True,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def main() -> None:
    classifier, *videos = map(os.path.abspath, sys.argv[1:])
    seconds = {'client': [], 'predict': []}
    with tempfile.TemporaryDirectory() as name:
        onnx, listed, table = (Path(name, each) for each in ('a.onnx', 'list.txt', 'out.csv'))
        timed('-m', 'mmvi2clr', 'export', classifier, '--onnx', onnx)
        for some in (videos[:1], videos):
            listed.write_text('\n'.join(some))
            # Through Python, because the command also writes a page with previews.
            code = 'import sys; from mmvi2clr.apis import predict; '
            code += 'predict(*sys.argv[1:3], num_workers=0).save(sys.argv[3])'
            seconds['predict'].append(timed('-c', code, classifier, listed, table)[0])
            spent, printed = timed(CLIENT, onnx, *some)
            seconds['client'].append(spent)
        rows = list(csv.DictReader(table.read_text('utf-8-sig').splitlines()))

    for name, (one, every) in seconds.items():
        each = (every - one) / (len(videos) - 1)
        print(f'{name}: {each:.3f} s a video, and {one - each:.1f} s to start')
    pairs = list(zip(rows, (line.split('\t') for line in printed.splitlines()), strict=True))
    same = sum(row['label'] == label for row, (_, label, _) in pairs)
    gap = max(abs(float(row['confidence']) - float(score)) for row, (_, _, score) in pairs)
    print(f'{same} of {len(pairs)} labels agree, and confidences differ by at most {gap:.4f}')


if __name__ == '__main__':
    main()
