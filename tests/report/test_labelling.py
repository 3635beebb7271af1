"""Hours in the gallery: labelling, finding, going back, and the keyboard."""

import numpy as np
import pytest
import torch

from mmvi2clr.apis import Embeddings, cluster
from mmvi2clr.cli import main
from mmvi2clr.datasets.videos import Videos
from mmvi2clr.report import gallery
from mmvi2clr.report import run_report as pages
from mmvi2clr.report.verdict import judge
from tests.apis.test_cluster import blobs, table
from tests.downstream.classifiers import SHORT, command
from tests.report.pages import copy_of, data_of, report
from tests.report.test_verdict import VERDICTS
from tests.runs import load


def without_previews(patch):
    patch.setattr(gallery, 'previews', lambda paths: [{} for _ in paths])


@pytest.fixture(scope='module')
def sorted_page(tmp_path_factory):
    """300 videos in 30 classes, of which the last is a copy of the first."""
    folder = tmp_path_factory.mktemp('sorted')
    embeddings, _ = blobs([f'/videos/cam {row:03}.mp4' for row in range(300)], classes=30)
    embeddings.video[299], embeddings.image[299] = embeddings.video[0], embeddings.image[0]
    with pytest.MonkeyPatch.context() as patch:
        without_previews(patch)
        cluster(embeddings).save(folder)
    return folder / 'gallery.html'


def download(page, target):
    with page.expect_download() as pending:
        page.click('#download')
    pending.value.save_as(target)
    return target


def test_labels_survive_a_reload_and_train_a_classifier(finished_run, videos, opened, tmp_path):
    paths = sorted(map(str, videos.glob('*/*.mp4')))
    kinds = np.unique([path.split('/')[-2] for path in paths], return_inverse=True)[1]
    features = np.eye(4)[kinds] + np.random.default_rng(0).normal(0, 0.05, (13, 4))
    np.savez(tmp_path / 'own.npz', paths=paths, features=features)
    assert main(['cluster', str(tmp_path / 'own.npz'), '-o', str(tmp_path), '-k', '4']) == 0
    names = ['=1+1', 'a, "b" <i>', 'über']
    with opened(tmp_path / 'gallery.html') as page:
        page.locator('#view .name-box').first.focus()
        for name in names:
            page.keyboard.type(name)
            page.keyboard.press('Enter')
        page.locator('.cluster').first.press('Enter')
        page.wait_for_selector('.members')
        odd = page.locator('.members figure').first
        assert odd.locator('input').get_attribute('placeholder') == names[0]
        odd_path = odd.locator('.copy').get_attribute('title')
        odd.locator('input').fill(names[2])
        page.keyboard.press('Enter')
        page.keyboard.type('-')
        page.keyboard.press('Enter')
        assert page.inner_text('#tally').startswith('9 videos')
        page.reload()
        assert page.inner_text('#tally').startswith('9 videos labelled, with 3 names')
        listed = Videos(download(page, tmp_path / 'labels.csv')).read()
    assert not any(row['label'][0] == '=' for row in table(listed.origin))
    label_of = {listed.address(row): listed.label(row) for row in range(len(listed))}
    assert label_of.pop(odd_path) == names[2]
    assert len({(path.split('/')[-2], label) for path, label in label_of.items()}) == 3

    arguments = ['--videos', listed.origin, '--work-dir', tmp_path / 'run']
    assert (
        command('train', 'finetune_videos', *arguments, load_from=finished_run.work_dir, **SHORT)
        == 0
    )
    assert load(tmp_path / 'run/epoch_1.pth')['mmvi2clr']['config']['classes'] == names


def test_labels_survive_a_reload_that_finds_the_storage_empty(sorted_page, opened):
    with opened(sorted_page) as page:
        page.locator('#view .name-box').first.fill('run')
        page.keyboard.press('Enter')
        page.locator('.cluster').first.press('Enter')
        page.wait_for_selector('.members')
        before = page.inner_text('#tally')
        page.evaluate('localStorage.clear()')
        page.reload()
        assert 'with 1 name' in before and page.inner_text('#tally') == before
        page.locator('.members input').first.fill('walk')
        page.keyboard.press('Enter')
        assert 'with 2 names' in page.inner_text('#tally')


def test_a_clusters_name_goes_to_the_windows_outside_the_sample(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, 'MAX_VIDEOS', 40)
    without_previews(monkeypatch)
    rows, truth = blobs(['/videos/day.mp4'] * 1500)
    starts = np.arange(1500) * 2.5
    windows = Embeddings(
        rows.paths, rows.video, rows.image, rows.joint, starts=starts, ends=starts + 2
    )
    cluster(windows, k=5).save(tmp_path)
    with opened(tmp_path / 'gallery.html') as page:
        assert 'goes to all of its videos' in page.inner_text('#sampled')
        page.locator('#view .name-box').first.fill('run')
        page.keyboard.press('Enter')
        labelled = table(download(page, tmp_path / 'labels.csv'))
        page.fill('#find', 't=3742.5,')
        assert page.locator('.members figure').count() == 1
    assert [float(row['start']) for row in labelled] == starts[truth == 0].tolist()
    assert labelled[1] == {
        'video': '/videos/day.mp4',
        'start': '12.5',
        'end': '14.5',
        'label': 'run',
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
        assert titles == page.locator('#colouring option').all_inner_texts()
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


def test_every_verdict_is_shown_and_learning_says_what_to_do(
    finished_run, opened, tmp_path, monkeypatch
):
    without_previews(monkeypatch)
    folder = copy_of(finished_run, tmp_path)
    for headline, (history, max_epochs) in {name: rest for *rest, name in VERDICTS}.items():
        monkeypatch.setattr(pages, 'judge', lambda *_, h=history, n=max_epochs: judge(h, n))
        with opened(report(folder)) as page:
            assert page.inner_text('#verdict h2') == headline
            assert page.locator('#next').count() == (headline == 'Learning')
            if headline == 'Learning':
                assert 'best video R@1 on such clips was 35.1% after epoch 60' in page.inner_text(
                    '#verdict'
                )
                sorting, tuning = page.inner_text('#next').splitlines()
    assert tuning.endswith('.pth') and str(folder) in tuning
    monkeypatch.chdir(tmp_path)
    assert main(sorting.split()[1:]) == 0
