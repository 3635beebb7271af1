"""No command loses a byte of the user's files that have the names of its outputs."""

import random
import shutil
import uuid
from pathlib import Path

import pytest

from mmvi2clr.apis import Videos, embed
from mmvi2clr.benchmark import jobs
from mmvi2clr.cli import COMMANDS, main
from tests.downstream.classifiers import SHORT
from tests.downstream.conftest import checkpoint, classifier  # noqa: F401
from tests.runs import MICRO


def cfg_options(options):
    pairs = (f'{key}={value}' for key, value in options.items())
    return ' '.join(['--cfg-options', *pairs, 'experiment_name={name}'])


ONE_EPOCH = cfg_options({**MICRO, 'train_cfg.max_epochs': 1})
LINES = [
    'configs --copy out',
    'lists kinetics {inputs}/train.csv out',
    'scan {videos}/spin --out out --workers 1',
    'prepare {videos}/spin out --workers 1',
    'split {inputs}/some.txt -o out',
    'embed {checkpoint} {videos}/spin -o out/rows.npz',
    'cluster {inputs}/whole.npz -o out',
    'timeline {inputs}/windows.npz -o out',
    'suggest {inputs}/whole.npz -n 2 -o out/next.csv',
    'predict {inputs}/whole.npz --labels {inputs}/some.txt -o out/all.csv',
    'fit {inputs}/whole.npz --labels {inputs}/some.txt -o out/classifier.pth',
    'export {checkpoint} --video out/video.pth --image out/image.pth',
    'report {run} -o out/report.html',
    'test finetune_videos {classifier} --videos {videos} --keep-seen --work-dir out '
    + '--dump out/scores.pkl '
    + cfg_options(SHORT),
    'train vi2clr_tiny --videos {videos} --work-dir out ' + ONE_EPOCH,
    'demo --videos {videos}/spin --work-dir out --epochs 1',
    'benchmark vi2clr_tiny --videos {videos} -o out --seeds 0 ' + ONE_EPOCH,
]
WRITE_NOTHING = {'evaluate', 'search'}
SLOW = {'test', 'train', 'demo', 'benchmark'}


def command_of(line):
    return line.split()[0]


@pytest.fixture(scope='module')
def places(checkpoint, classifier, videos, tmp_path_factory):  # noqa: F811
    inputs = tmp_path_factory.mktemp('inputs')
    embed(checkpoint, videos).save(inputs / 'whole.npz')
    embed(checkpoint, Videos(videos / 'spin', window=1)).save(inputs / 'windows.npz')
    paths = sorted(videos.glob('*/*.mp4'))
    lines = [f'{path} {path.parent.name}' for path in paths[2:]]
    (inputs / 'some.txt').write_text('\n'.join([*lines, *map(str, paths[:2])]))
    (inputs / 'train.csv').write_text(
        'label,youtube_id,time_start,time_end,split\nyoga,aaaaaaaaaaa,1,11,train\n'
    )
    run = Path(checkpoint).parent
    return dict(inputs=inputs, videos=videos, checkpoint=checkpoint, classifier=classifier, run=run)


def contents_of(folder):
    """Of the files that a user sees."""
    paths = (path for path in sorted(Path(folder).rglob('*')) if path.is_file())
    return {path: path.read_bytes() for path in paths if '/.' not in str(path)}


def test_every_command_is_tried():
    assert {*map(command_of, LINES), *WRITE_NOTHING} == set(COMMANDS)


@pytest.mark.parametrize('line', LINES, ids=command_of)
def test_no_byte_of_a_users_is_lost(line, places, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs.Job, 'execute', jobs.Job._train_and_score)
    monkeypatch.setattr(jobs, '_send_output_to', lambda path: None)
    command = command_of(line)
    draw = random.Random(command)

    def run():
        capsys.readouterr()
        return main([word.format(name=uuid.uuid4().hex, **places) for word in line.split()])

    assert run() == 0
    names = list(contents_of('out'))
    shutil.copytree('out', 'ours')
    if command != 'configs':  # it makes a new folder
        assert run() == 0, 'over its own untouched output'

    # First all files are the user's. Then some are, alone or edited among our own.
    for trial in range(2 if command in SLOW else 6):
        shutil.rmtree('out')
        is_edit = trial % 2 == 1
        if is_edit:
            shutil.copytree('ours', 'out')
        theirs = {}
        for path in draw.sample(names, draw.randint(1, len(names))) if trial else names:
            own_words = f'my own work {draw.random()}\n'.encode()
            theirs[path] = path.read_bytes() + own_words if is_edit else own_words
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(theirs[path])

        status = run()
        after = contents_of('out').values()
        lost = [path for path in theirs if not any(each.startswith(theirs[path]) for each in after)]
        assert not lost
        assert not list(Path('out').rglob('.partial*'))
        if status:
            assert 'out' in capsys.readouterr().err.splitlines()[-1]
