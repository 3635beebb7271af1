"""From a folder to a saved classifier, with every label given in the pages."""

import shlex
import shutil
from pathlib import Path

import numpy as np

from mmvi2clr import apis
from mmvi2clr.video.writing import write_video
from tests.report.pages import command, download, name, rows_of


def shade(kind, frames, random):
    """Frames that any encoder tells apart."""
    colour = {'red': (220, 30, 30), 'blue': (30, 30, 220)}[kind]
    return (colour + random.integers(-25, 25, (frames, 32, 32, 3))).astype(np.uint8)


def test_for_whole_videos(teacher, opened, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    kinds = {f'{number}.mp4': ['red', 'blue'][number % 2] for number in range(10)}
    for file, kind in kinds.items():
        write_video(Path('videos', file), shade(kind, 12, random))
    command('cluster', teacher, 'videos', '-o', 'sorted', '--workers', 0)
    command('suggest', 'sorted/embeddings.npz', '-n', 4, '-o', 'next.csv')

    with opened(tmp_path / 'next.html') as page:
        page.click('#start')
        for _ in range(4):
            page.keyboard.type(kinds[page.inner_text('#watched')])
            page.keyboard.press('Enter')
        page.keyboard.press('Escape')
        assert len(rows_of(download(page, tmp_path / 'labels.csv'))) == 4
        command('fit', 'sorted/embeddings.npz', '--labels', 'labels.csv', '-o', 'first.pth')

        page.goto((tmp_path / 'first.html').as_uri())
        page.click('#start')
        for _ in range(6):
            page.keyboard.press('Enter')
        page.keyboard.press('Escape')
        rows = rows_of(download(page, tmp_path / 'labels.csv'))
    assert {Path(row['video']).name: row['label'] for row in rows} == kinds

    command('fit', teacher, '--labels', 'labels.csv', '-o', 'classifier.pth', '--workers', 0)
    write_video('new.mp4', shade('blue', 12, random))
    assert apis.predict('classifier.pth', 'new.mp4', num_workers=0).rows[0].label == 'blue'


def test_after_fit_with_a_model_the_page_leads_to_predictions_and_doubts_no_right_label(
    teacher, opened, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    for number in range(12):
        write_video(f'videos/{number}.mp4', shade(['red', 'blue'][number % 2], 12, random))
    # Nothing can predict the label of a class of one, which is no reason to doubt it.
    rows = [f'videos/{n}.mp4,{each}' for n, each in enumerate([*['red', 'blue'] * 4, 'crimson'])]
    Path('labels.csv').write_text('\n'.join(['video,label', *rows]))
    command('fit', teacher, '--labels', 'labels.csv', '-o', 'c.pth', '--workers', 0)
    with opened(tmp_path / 'c.html') as page:
        assert 'wrong' not in page.inner_text('#view')
        words = shlex.split(page.inner_text('#command pre'))
        command(*words[1:], '--workers', 0)
        page.goto(Path(words[-1]).absolute().with_suffix('.html').as_uri())
        assert page.inner_text('#tally').startswith('9 videos')
        page.click('#start')
        assert page.inner_text('#watched') in ('9.mp4', '10.mp4', '11.mp4')


def test_for_recordings(teacher, opened, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    for number, kinds in enumerate((['red', 'blue', 'red'], ['blue', 'red'], ['blue', 'red'])):
        frames = np.concatenate([shade(kind, 30, random) for kind in kinds])
        write_video(f'recordings/{number}.mp4', frames, fps=5)
    shutil.move('recordings/2.mp4', 'new.mp4')
    command('timeline', teacher, 'recordings', '-o', 'timeline', '-k', 2, '--workers', 0)

    with opened(tmp_path / 'timeline/timeline.html') as page:
        first = page.inner_text('#stretch-found')
        names = ['red', 'blue'] if first == 'Cluster 0' else ['blue', 'red']
        name(page, page.locator('#clusters .name-box').first, *names)
        download(page, tmp_path / 'stretches.csv')
    options = ['--window', 2, '--workers', 0]
    command('fit', teacher, '--labels', 'stretches.csv', '-o', 'classifier.pth', *options)
    events = apis.timeline('classifier.pth', 'new.mp4', num_workers=0).events
    assert (events[0].label, events[-1].label) == ('blue', 'red')
