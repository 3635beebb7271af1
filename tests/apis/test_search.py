import json
import shutil

import pytest
from PIL import Image

from mmvi2clr.apis import cluster, embed, load_pretrained, search
from mmvi2clr.cli import main
from mmvi2clr.datasets.clips import ClipReader, ClipSpec
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.process import run
from mmvi2clr.video.writing import write_smaller


@pytest.fixture
def checkpoint(finished_run):
    return f'{finished_run.work_dir}/epoch_3.pth'


@pytest.fixture(params=['generated', 'real'])
def originals(request, videos):
    if request.param == 'generated':
        return sorted(videos.glob('*/*.mp4')), 48
    return sorted(request.getfixturevalue('real_data').glob('ucf10/*/*/*_c01.mp4'))[::12], 90


def test_a_smaller_copy_is_the_first_hit_and_the_only_duplicate(
    checkpoint, originals, tmp_path, capsys
):
    files, short_side = originals
    for file in files:
        shutil.copy(file, tmp_path)
    original, copy = str(tmp_path / files[5].name), str(tmp_path / 'z_copy.mp4')
    run(write_smaller, original, copy, short_side, 24, timeout=60, decoder='pyav')

    capsys.readouterr()
    assert main(['search', checkpoint, str(tmp_path), original, '--top', '3', '--json']) == 0
    hits = json.loads(capsys.readouterr().out)
    assert len(hits) == 3 and hits[0]['path'] == copy
    assert hits[0]['similarity'] > hits[1]['similarity'] > hits[2]['similarity']
    embeddings = embed(checkpoint, tmp_path)
    (duplicate,) = cluster(embeddings).duplicates
    assert embeddings.paths[list(duplicate[:2])].tolist() == [copy, original]


def test_a_still_finds_its_video_by_the_image_encoder_alone(checkpoint, videos, tmp_path):
    pretrained = load_pretrained(checkpoint)
    stored = embed(pretrained, videos, num_clips=1)
    stored.video[1:] = stored.video[:0:-1].copy()
    reader = ClipReader(ClipSpec(**pretrained.clip))
    for path in stored.paths[[2, 9]]:
        (clip,) = reader.read(path, None)
        Image.fromarray(clip[len(clip) // 2]).save(tmp_path / 'still.png')
        best = search(pretrained, stored, tmp_path / 'still.png', num_clips=1)[0]
        assert best.path == path and best.similarity > 0.99


@pytest.mark.parametrize('has_record', [True, False])
def test_features_of_another_image_encoder_are_refused(checkpoint, videos, has_record):
    other = load_pretrained(checkpoint)
    next(other.model.image_backbone.parameters()).data.neg_()
    stored = embed(other, videos / 'spin')
    if not has_record:
        stored.made_by.clear()
    with pytest.raises(InputError, match='other features than those stored'):
        search(checkpoint, stored, videos / 'sway/sway_000.mp4')


def test_an_unreadable_query_is_one_line(checkpoint, videos, capsys):
    capsys.readouterr()
    assert main(['search', checkpoint, str(videos), 'absent.png']) == 1
    assert capsys.readouterr().err.endswith('error: absent.png: it is missing; check the path\n')
