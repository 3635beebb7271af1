"""No dead ends: what an error message advises can be given, and works."""

import ast
import json
import re
import shlex
import shutil
import uuid
from pathlib import Path

import pytest
from mmengine import Config

from mmvi2clr.apis import Videos, embed
from mmvi2clr.cli import build_parser, main
from tests.downstream.classifiers import SHORT
from tests.drawn import write_collection
from tests.runs import MICRO, ROOT

OF_OTHER_PROGRAMS = {
    *('--array', '--shm-size', '--ipc', '--local-dir', '--no-deps', '--force-reinstall'),
}


def options(values):
    return ' '.join(['--cfg-options', *(f'{key}={value}' for key, value in values.items())])


NAMED = {'experiment_name': '{name}'}
PRETRAIN = 'train vi2clr_tiny --videos {} ' + options({**MICRO, 'train_cfg.max_epochs': 1, **NAMED})
TRAIN = PRETRAIN.replace('{}', '{videos}')
FINE_TUNE = 'train finetune_videos --work-dir tuned --videos {} ' + options({**SHORT, **NAMED})
FIT = 'fit {inputs}/whole.npz -o c.pth --labels {videos}'

TUNED = FINE_TUNE.replace('--videos {}', '--no-validate') + (
    ' load_from={checkpoint} train_dataloader.dataset.ann_file={videos}'
)
RESUME = TRAIN + ' && ' + TRAIN.replace('--videos', '--resume --videos')
ADAM = ' optim_wrapper.optimizer.type=Adam'
SLOWLY = 'optim_wrapper.paramwise_cfg.custom_keys.backbone.lr_mult=0.05'
MOVED = 'cluster moved.npz -o out'
EVENTS = 'fit {checkpoint} -o c.pth --labels ms.csv --time-unit ms --video-root {videos}'

# What is refused, what its message advises, and the line that follows the advice. There, + stands
# for the refused line, and alone for that with the advice itself. Lines before && set the scene.
REMEDIES = [
    (
        TRAIN.replace('--videos', '--val-videos {inputs}/some --videos'),
        'val_dataloader.dataset.keep_seen=True',
        '+',
    ),
    (TRAIN + ' val_dataloader.num_workers=0', '--val-videos', '+ --val-videos {inputs}/unseen'),
    (TRAIN.replace('--videos {videos}', ''), '--videos', '+ --videos {videos}'),
    (
        PRETRAIN.replace('{}', '{videos}/spin'),
        'train_dataloader.batch_size=N',
        '+ train_dataloader.batch_size=2',
    ),
    (
        PRETRAIN.replace('{}', 'half_bad.txt'),
        'default_hooks.clustering.max_bad_share',
        '+ default_hooks.clustering.max_bad_share=0.6',
    ),
    (FINE_TUNE.replace('{}', '{videos}'), 'load_from=RUN', '+ load_from={checkpoint}'),
    (FINE_TUNE.replace('{}', '{videos}'), 'default_encoder=', '+ default_encoder=vi2clr_tiny'),
    (TRAIN + ' train_dataloader.batch_size=1', 'batch_size', '+ train_dataloader.batch_size=2'),
    (RESUME + ADAM, 'load_from', TRAIN + ADAM + ' load_from={checkpoint}'),
    (
        RESUME + ' optim_wrapper.optimizer.weight_decay=0.5',
        'raise train_cfg.max_epochs',
        '+ train_cfg.max_epochs=2',
    ),
    (
        TRAIN + ' model.head.out_channels=4 load_from={checkpoint}',
        'model.video_weights',
        TRAIN + ' model.head.out_channels=4 model.video_weights={checkpoint} ' + SLOWLY,
    ),
    (TRAIN + ' max_epochs=1', 'train_cfg.max_epochs', TRAIN),
    (
        TUNED + ' model.cls_head.num_classes=3',
        'Set it to None',
        '+ model.cls_head.num_classes=None',
    ),
    (
        FIT + ' && test c.pth --keep-seen --videos {videos}',
        '--videos FILE.npz',
        '+ --videos {inputs}/whole.npz',
    ),
    (FIT + ' && test c.pth --videos {videos} --videos {inputs}/whole.npz', '--keep-seen', '+'),
    (FIT + ' --only-events', '--window', EVENTS + ' --only-events --window 0.25'),
    (EVENTS + ' --window 0.25 --recall 0.5', 'Leave them out', EVENTS + ' --window 0.25'),
    (
        EVENTS + ' --window 0.25 && timeline c.pth {videos}/spin -o out -k 2',
        'Leave out -k',
        'timeline c.pth {videos}/spin -o out',
    ),
    (
        EVENTS + ' --window 0.25 && timeline c.pth {videos}/spin -o out --window 1',
        'Leave out --window',
        'timeline c.pth {videos}/spin -o out',
    ),
    (
        'cluster {inputs}/whole.npz -o out --window 1',
        '--window to `embed`',
        'cluster {inputs}/windows.npz -o out',
    ),
    (TRAIN + ' model.video_weights={checkpoint}', SLOWLY, '+'),
    (
        TRAIN + ' model.pooling.type=MotionPooling',
        "type='MeanPooling'",
        '+ model.pooling.type=MeanPooling',
    ),
    (MOVED + ' --video-root {videos} && ' + MOVED, '--video-root', '+ --video-root {videos}'),
    (
        RESUME.replace('--resume --videos {videos}', '--resume --videos {inputs}/some'),
        'To go on instead',
        '+ train_cfg.max_epochs=2',
    ),
    (
        FINE_TUNE.replace('--videos {}', '') + ' load_from={checkpoint}',
        'a list with --videos',
        '+ --videos {videos}',
    ),
    (FIT + ' --video-share 2', 'from 0 to 1', FIT + ' --video-share 0.5'),
    (
        FIT + ' --event spin --recall 0.5 --false-alarms 0.2',
        'Give one.',
        FIT + ' --event spin --recall 0.5',
    ),
    (
        FIT + ' && test c.pth --videos {videos} --dump d.pkl',
        'predict --all-scores',
        'predict c.pth {inputs}/whole.npz -o p.csv --all-scores',
    ),
    ('export {checkpoint} --hub hub', 'Use --video', 'export {checkpoint} --video v.pth'),
    (
        'export {checkpoint} --video v.pth --weights fp16 --check-on {videos}',
        'Drop it and --check-on',
        'export {checkpoint} --video v.pth',
    ),
    ('export {checkpoint}', '--video', '+ --video v.pth'),
    ('evaluate {checkpoint} --videos {videos} --val-videos {inputs}/some', '--keep-seen', '+'),
    ('predict {inputs}/whole.npz -o p.csv', '--labels', '+ --labels {videos}'),
    (FIT + ' --recall 0.5', '--event', '+ --event spin'),
    (FIT + ' --event spin', '--false-alarms', '+ --false-alarms 0.2'),
    ('timeline {inputs}/whole.npz -o out', '--window', 'timeline {inputs}/windows.npz -o out'),
    ('scan {videos}/spin --out out --hop 1', '--window', '+ --window 1'),
    ('split bare.txt -o out', '--video-root', '+ --video-root {videos}'),
    (
        'fit {checkpoint} -o c.pth --labels two.csv --video-root {videos}',
        '--label-column',
        '+ --label-column kind',
    ),
    ('split cut.csv -o out --video-root {videos}', '--time-unit none', '+'),
    (
        'split cut.csv -o out --video-root {videos}',
        '--start-column',
        '+ --start-column a --end-column b',
    ),
    ('split ms.csv -o out --video-root {videos}', '--time-unit', '+ --time-unit ms'),
    ('split pairs.csv -o out --video-root {videos}', '--path-column', '+ --path-column 2'),
    (
        'fit {checkpoint} -o c.pth --labels tiers.txt --video-root {videos}',
        '--select',
        '+ --select legs',
    ),
]


@pytest.fixture(scope='module')
def checkpoint(finished_run):
    return f'{finished_run.work_dir}/epoch_3.pth'


@pytest.fixture(scope='module')
def inputs(checkpoint, videos, tmp_path_factory):
    folder = tmp_path_factory.mktemp('inputs')
    embed(checkpoint, videos).save(folder / 'whole.npz')
    embed(checkpoint, Videos(videos / 'spin', window=0.5)).save(folder / 'windows.npz')
    names = [str(path.relative_to(videos)) for path in sorted(videos.glob('*/*.mp4'))]
    lists = {
        'bare.txt': ('', '{name} {kind}'),
        'two.csv': ('video,kind,place', '{name},{kind},here'),
        'cut.csv': ('video,a,b,label', '{name},0,1,{kind}'),
        'ms.csv': ('video,start,end,label', '{name},200,900,{kind}'),
        'pairs.csv': ('left,right,label', names[0] + ',{name},{kind}'),
        'tiers.txt': (
            'Begin Time - msec\tEnd Time - msec\tarms\tlegs\tFile',
            '0\t900\tup\t{kind}\t{stem}.eaf',
        ),
        'half_bad.txt': ('', f'{videos}/{{name}}\nmissing/{{name}}'),
    }
    write_collection(folder / 'unseen', per_class=1, seed=5)
    shutil.copytree(videos, folder / 'some', ignore=shutil.ignore_patterns('*0.mp4'))
    (folder / 'lists').mkdir()
    for file, (header, row) in lists.items():
        rows = [row.format(name=n, kind=Path(n).parent, stem=Path(n).stem) for n in names]
        (folder / 'lists' / file).write_text('\n'.join([header, *rows]))
    embed(checkpoint, shutil.copytree(videos, folder / 'gone')).save(folder / 'lists/moved.npz')
    shutil.rmtree(folder / 'gone')
    return folder


@pytest.mark.parametrize('line, advice, remedy', REMEDIES, ids=[each[1] for each in REMEDIES])
def test_a_remedy_works(
    line, advice, remedy, inputs, checkpoint, videos, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(shutil.copytree(inputs / 'lists', tmp_path / 'here'))
    places = dict(inputs=inputs, videos=videos, checkpoint=checkpoint)

    def run(text):
        return main(shlex.split(text.format(name=uuid.uuid4().hex, **places)))

    *scene, line = line.split(' && ')
    assert not any(map(run, scene)), capsys.readouterr().err
    assert run(line) == 1
    assert advice in capsys.readouterr().err.rpartition(': error: ')[2]
    if remedy == '+':
        remedy = f'+ {advice}'
    assert run(remedy.replace('+', line, 1)) == 0, capsys.readouterr().err


def test_one_file_gives_both_sides_of_a_run(videos, tmp_path):
    subsets = {
        'spin': 'validation',
        'sway': 'validation',
        'pulse': 'training',
        'bounce': 'training',
    }
    database = {
        path.stem: {
            'subset': subsets[path.parent.name],
            'annotations': [{'segment': [0, 1], 'label': path.stem[-1]}],
        }
        for path in videos.glob('*/*.mp4')
    }
    (file := tmp_path / 'all.json').write_text(json.dumps({'database': database}))
    flags = f'--val-videos {file} --video-root {videos} --select training --val-select validation'
    line = f'{PRETRAIN} {flags} --work-dir {tmp_path}/run'.format(file, name=uuid.uuid4().hex)
    assert main(line.split()) == 0
    saved = Config.fromfile(tmp_path / 'run/vi2clr_tiny.py').val_dataloader.dataset
    assert (saved.select, saved.gallery_select) == ('validation', 'training')


def test_every_flag_that_a_message_names_exists():
    commands = build_parser()._subparsers._group_actions[0].choices
    flags = {name: set(command._option_string_actions) for name, command in commands.items()}
    known = OF_OTHER_PROGRAMS.union(*flags.values(), ['--version'])
    for file in (ROOT / 'mmvi2clr').rglob('*.py'):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Constant) and ' ' in str(node.value):
                text = str(node.value)
                assert set(re.findall(r'(?<![\w-])--[a-z][a-z-]*[a-z]', text)) <= known, file
                for command, rest in re.findall(r'`(?:mmvi2clr )?(\w+) (-[^`]*)`', text):
                    named = set(re.findall(r'--[a-z-]+', rest))
                    assert command not in flags or named <= flags[command], file
