import csv
import os
import shutil

import pytest
import torch

from mmvi2clr.cli import main
from mmvi2clr.clustering import finch
from mmvi2clr.report import gallery
from mmvi2clr.report.gallery import write_gallery
from tests.report.pages import copy_of, data_of, report
from tests.runs import micro_config, train

AWKWARD = [
    '<script>alert(1)<.mp4',
    '<img src=x onerror=alert(2)>.mp4',
    '"double" and \'single\' {{ 7*7 }} &amp;.mp4',
    '=1+1.mp4',
    '<!--<script>.mp4',
]


def names_in(locator):
    return locator.locator('.preview').evaluate_all('all => all.map((each) => each.title)')


@pytest.mark.parametrize('width', [1280, 360])
def test_a_report_can_be_explored_offline(finished_run, opened, tmp_path, width):
    file = report(copy_of(finished_run, tmp_path))
    videos = data_of(file)['gallery']['videos']
    with opened(file, width) as page:
        assert page.locator('#charts figure').count() == 6
        assert page.locator('#views .preview img').count() == 6 * 5
        assert page.evaluate('document.documentElement.scrollWidth') <= width

        page.locator('.cluster').first.click()
        page.wait_for_selector('#trail strong')
        level, cluster = (int(part.split('=')[1]) for part in page.url.split('#')[1].split('&'))
        members = [video for video in videos if video['clusters'][level] == cluster]
        members.sort(key=lambda video: -video['typicality'][level])
        assert names_in(page.locator('.members')) == [video['name'] for video in members]
        page.wait_for_function('() => [...document.images].every((image) => image.naturalWidth)')
        assert page.evaluate('document.getAnimations().length') >= len(members)

        page.locator('#map circle').nth(7).hover(force=True)
        assert names_in(page.locator('#picked')) == [videos[7]['name']]
        page.select_option('#colouring', 'label')
        fills = [circle.get_attribute('fill') for circle in page.locator('#map [fill]').all()]
        pairs = set(zip(fills, (video['name'].split('/')[0] for video in videos), strict=True))
        assert len(pairs) == len(set(fills)) == 4


def test_a_sampled_hierarchy_is_walked_from_coarse_to_fine(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, 'MAX_VIDEOS', 80)
    features = torch.randn(2000, 8, generator=torch.Generator().manual_seed(0))
    features = torch.nn.functional.normalize(features)
    partitions = finch(features)
    names = [str(row) for row in range(2000)]
    file = tmp_path / 'gallery.html'
    write_gallery(gallery.Clustered(names, partitions, features), file, {}, None)
    with opened(file) as page:
        assert 'a sample of 80 of the 2,000 videos' in page.inner_text('#sampled')
        page.locator('#levels a').first.click()
        shown, steps = set(names), 0
        while page.locator('.cluster').count():
            address = page.locator('.cluster').first.get_attribute('href')
            page.locator('.cluster').first.click()
            level, cluster = (int(part.split('=')[1]) for part in address.split('&'))
            page.wait_for_selector(f'#trail strong:text-is("Cluster {cluster} at level {level}")')
            inside = {str(row) for row in (partitions[level] == cluster).nonzero()[:, 0].tolist()}
            assert set(names_in(page.locator('#view'))) <= inside < shown
            assert page.inner_text('#view p').startswith(f'{len(inside):,} videos')
            shown, steps = inside, steps + 1
        assert steps >= 3
        page.go_back()
        page.wait_for_selector('.cluster')


def test_awkward_names_stay_text(videos, opened, tmp_path):
    # A slash can only come from a folder, which is also a label.
    folder = tmp_path / '<b>videos'
    for label in ('<', '<i>"label"'):
        (folder / label).mkdir(parents=True)
    names = [f'<i>"label"/{name}' for name in AWKWARD] + ['</script><script>alert(3).mp4']
    for name, source in zip(names, sorted(videos.glob('*/*.mp4')), strict=False):
        shutil.copy(source, folder / name)
    broken = folder / '<' / 'script><h1>broken.mp4'
    broken.write_bytes(b'')
    options = {'train_cfg.max_epochs': 1, 'default_hooks.clustering.max_bad_share': 0.5}
    work_dir = tmp_path / '<u>run'
    train(micro_config(folder, work_dir, options))
    shutil.copy(folder / names[0], os.fsencode(folder) + b'/not utf-8 \xff.mp4')
    assert main(['cluster', str(work_dir / 'epoch_1.pth'), str(folder), '-o', str(tmp_path)]) == 0

    for file in (report(work_dir), tmp_path / 'gallery.html'):
        with opened(file) as page:
            page.fill('#find', 'mp4')
            assert set(names) <= set(names_in(page.locator('#view')))
            page.click('#tabs a')
            page.locator('.cluster').first.click()
            page.wait_for_selector('.members')
            assert page.locator('#skipped td').first.inner_text() == str(broken)
            assert page.locator('script').count() == 2
            assert page.locator('b, u, i:not(.dot), img[src=x], td *').count() == 0
    with open(tmp_path / 'clusters.csv', encoding='utf-8-sig', errors='replace') as table:
        assert {f'{folder.name}/{name}' for name in names} <= {row[0] for row in csv.reader(table)}
