"""Moving about in the gallery and the report: finding, going back, and the keyboard."""

import re

import numpy as np
import pytest
import torch

from mmvi2clr.cli import main
from mmvi2clr.clustering import finch
from mmvi2clr.footage.copies import Copy
from mmvi2clr.report import gallery, previews, run_report
from mmvi2clr.report.verdict import judge
from tests.report.pages import copy_of, data_of, download, report, rows_of
from tests.report.test_verdict import VERDICTS


def without_previews(patch):
    patch.setattr(previews, 'previews', lambda paths: [{} for _ in paths])


@pytest.fixture(scope='module')
def sorted_page(tmp_path_factory):
    """300 videos in 30 classes, of which the last is a copy of the first."""
    folder = tmp_path_factory.mktemp('sorted')
    generator = torch.Generator().manual_seed(0)
    centres = torch.randn(30, 16, generator=generator).repeat(10, 1)
    features = centres + 0.1 * torch.randn(300, 16, generator=generator)
    features = torch.nn.functional.normalize(features)
    addresses = [f'/videos/cam {row:03}.mp4' for row in range(300)]
    clustered = gallery.Clustered(addresses, finch(features), features)
    with pytest.MonkeyPatch.context() as patch:
        without_previews(patch)
        gallery.write_gallery(clustered, folder / 'gallery.html', {}, None, [Copy(299, 0, 1)])
    return folder / 'gallery.html'


def test_a_clusters_name_goes_to_the_windows_outside_the_sample(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, 'MAX_VIDEOS', 40)
    without_previews(monkeypatch)
    truth = np.arange(1500) % 5
    starts = np.arange(1500) * 2.5
    addresses = [f'/videos/day.mp4#t={start:g},{start + 2:g}' for start in starts]
    clustered = gallery.Clustered(addresses, torch.from_numpy(truth)[None])
    gallery.write_gallery(clustered, tmp_path / 'gallery.html', {}, 5)
    with opened(tmp_path / 'gallery.html') as page:
        assert 'goes to all of its videos' in page.inner_text('#sampled')
        page.locator('#view .name-box').first.fill('run')
        page.keyboard.press('Enter')
        labelled = rows_of(download(page, tmp_path / 'labels.csv'))
        page.fill('#find', 't=3742.5,')
        assert page.locator('.members figure').count() == 1
    assert [float(row['start']) for row in labelled] == starts[truth == 0].tolist()
    assert labelled[1] == {
        'video': '/videos/day.mp4',
        'start': '12.5',
        'end': '14.5',
        'label': 'run',
        'confirmed': 'yes',
    }


def test_a_file_is_found_its_path_copied_and_its_duplicate_shown(sorted_page, opened):
    with opened(sorted_page) as page:
        assert page.locator('#duplicates figcaption').all_inner_texts() == [
            'cam 299.mp4',
            'cam 000.mp4',
        ]
        page.locator('#find').press_sequentially('CAM 217')
        assert page.locator('#view figure').count() == 1
        page.evaluate(
            '() => { navigator.clipboard.writeText = async (text) => (window.copied = text) }'
        )
        page.click('#view .copy')
        assert page.evaluate('window.copied') == '/videos/cam 217.mp4'
        page.click('#view figure a')
        assert 'cam 217.mp4' in page.inner_text('.wanted')


@pytest.mark.parametrize('width', [1280, 390])
def test_back_returns_to_the_same_place_and_enter_keeps_the_focus(sorted_page, opened, width):
    with opened(sorted_page, width) as page:
        page.locator('#view .more').press('Enter')
        assert (
            page.locator('.cluster').nth(12).evaluate('(card) => card === document.activeElement')
        )
        card = page.locator('.cluster').nth(20)
        card.focus()
        top = page.evaluate('scrollY')
        page.keyboard.press('Enter')
        page.wait_for_selector('#trail strong')
        assert page.evaluate('document.activeElement.id') == 'view'
        assert 0 <= page.locator('#trail').bounding_box()['y'] < 900
        page.go_back()
        page.wait_for_selector('#trail strong', state='detached')
        assert page.locator('.cluster').count() == 24 and page.evaluate('scrollY') == top > 0
        assert card.evaluate('(card) => card === document.activeElement')


def test_the_map_answers_to_keys_and_opens_the_cluster_at_the_picked_video(sorted_page, opened):
    shown = data_of(sorted_page)['gallery']
    with opened(sorted_page) as page:
        coarsest = len(shown['levels']) - 1
        titles = page.locator('#levels a').all_inner_texts()
        assert titles == page.locator('#colouring option').all_inner_texts()[1:]
        assert titles[0].startswith(f'level {coarsest} (')
        page.select_option('#colouring', str(coarsest))
        visited = set()
        for key in ('ArrowUp', 'ArrowLeft', 'ArrowLeft', 'ArrowDown', 'ArrowRight'):
            page.locator('#map').press(key)
            visited.add(page.inner_text('#picked .name'))
        assert len(visited) > 2
        last = min(shown['videos'], key=lambda video: video['typicality'][coarsest])
        page.evaluate('(at) => pick(at)', last['at'])
        page.locator('#map').press('Enter')
        assert last['name'] in page.inner_text('.wanted')
        assert 0 <= page.locator('.wanted').bounding_box()['y'] < 900


def test_neighbouring_clusters_get_unlike_colours(sorted_page, opened):
    shown = data_of(sorted_page)['gallery']['videos']
    with opened(sorted_page) as page:
        page.select_option('#colouring', '0')
        fills = page.locator('#map [fill]').evaluate_all(
            'all => all.map((c) => c.getAttribute("fill"))'
        )
    places = torch.tensor([video['place'] for video in shown]) * torch.tensor([760, 460])
    clusters = torch.tensor([video['clusters'][0] for video in shown])
    assert clusters.max() > 20 and len(set(fills)) <= 10
    for row, near in enumerate(torch.cdist(places, places).argsort(1)[:, 1:7]):
        assert all(fills[other] != fills[row] for other in near[clusters[near] != clusters[row]])


def test_charts_answer_to_keys(finished_run, opened, tmp_path):
    with opened(report(copy_of(finished_run, tmp_path))) as page:
        figure = page.locator('#charts figure').nth(1)
        for key, epoch in (('ArrowLeft', 2), ('Home', 1), ('ArrowLeft', 1), ('End', 3)):
            figure.locator('svg').press(key)
            assert figure.locator('header small').inner_text() == f'epoch {epoch}'


def readouts(figure):
    """What a chart's legend says at each of its epochs."""
    found = {}
    figure.locator('svg').press('Home')
    while (when := figure.locator('header small').inner_text()) not in found:
        found[when] = figure.locator('.legend').inner_text()
        figure.locator('svg').press('ArrowRight')
    return found


def test_the_charts_hold_every_figure_of_the_verdict_at_its_own_epoch(
    finished_run, opened, tmp_path
):
    folder = copy_of(finished_run, tmp_path)
    # As if the motion view had flattered the start, and one stream had an epoch of its own.
    with next(folder.glob('*/vis_data/scalars.json')).open('a') as log:
        print('{"untrained/video_R@1": 1.25, "step": 0}', file=log)
        print('{"retrieval/image_R@1": 77.7, "step": 2}', file=log)
    with opened(report(folder)) as page:
        figures = page.locator('#charts figure').all()
        charts = [readouts(figure) for figure in figures]
        captions = page.locator('#charts figcaption').all_inner_texts()
        verdict = page.inner_text('#verdict')
        assert page.locator('#charts .recommended').count() == 1
    assert re.match(r'joint –\s*video –\s*image 77.7', charts[0]['epoch 2'])
    assert 'joint embedding' in verdict and 'needs no training' in verdict
    assert len(set(re.findall(r'\w+\.pth', verdict))) == 1
    drawn = ' '.join([*captions, *(text for chart in charts for text in chart.values())])
    quoted = re.findall(r'\d+\.\d+', verdict.split('Next,')[0])
    assert len(quoted) > 6 and set(quoted) <= set(re.findall(r'\d+\.\d+', drawn))
    for score, epoch in re.findall(r'([\d.]+)% (?:after epoch (\d+)|before training)', verdict):
        assert score in charts[0][f'epoch {epoch or 0}']


def test_every_verdict_is_shown_and_learning_says_what_to_do(
    finished_run, opened, tmp_path, monkeypatch
):
    without_previews(monkeypatch)
    folder = copy_of(finished_run, tmp_path)
    for headline, (history, max_epochs) in {name: rest for *rest, name in VERDICTS}.items():
        monkeypatch.setattr(run_report, 'judge', lambda *_, h=history, n=max_epochs: judge(h, n))
        with opened(report(folder)) as page:
            assert page.inner_text('#verdict h2') == headline
            assert page.locator('#next').count() == (headline == 'Learning')
            if headline == 'Learning':
                sorting, tuning = page.inner_text('#next').splitlines()
    assert tuning.endswith('.pth') and str(folder) in tuning
    monkeypatch.chdir(tmp_path)
    assert main(sorting.split()[1:]) == 0
