"""How quickly the largest pages open and answer in Chromium.

    python benchmarks/pages.py VIDEO

The gallery lists 100,000 videos, and the timeline has 5,000 stretches in 24 hours. All their
previews are those of VIDEO. Each figure is the time until the next frame is drawn, and beside it
the CPU time of the page's main thread, which a busy machine hardly changes.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from measure import hardware
from playwright.sync_api import Browser, Page, sync_playwright

from mmvi2clr.report import gallery, previews, timeline

NEXT_FRAME = '() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))'


def write_pages(folder: Path, video: str) -> None:
    (picture,) = previews.previews([video])
    previews.previews = timeline.previews = lambda paths: [picture] * len(paths)
    torch.manual_seed(0)
    finest = torch.randperm(100_000) // 5
    partitions = torch.stack([finest, finest // 5, finest // 25, finest // 200, finest // 2500])
    features = torch.randn(100_000, 16) + 2 * torch.randn(8, 16)[partitions[-1]]
    addresses = [f'{folder}/camera_{row % 40}/recording_{row:06}.mp4' for row in range(100_000)]
    clustered = gallery.Clustered(addresses, partitions, torch.nn.functional.normalize(features))
    gallery.write_gallery(clustered, folder / 'gallery.html', {}, 8)

    random = np.random.default_rng(0)
    borders = [0, *np.sort(random.uniform(0, 86_400, 4999)).tolist(), 86_400]
    stretches = [(borders[n], borders[n + 1], n % 12) for n in range(5000)]
    timeline.write_timeline({video: stretches}, folder / 'timeline.html', {})


def timer(browser: Browser) -> tuple[Page, Callable]:
    page = browser.new_page(viewport={'width': 1440, 'height': 900})
    session = page.context.new_cdp_session(page)
    session.send('Performance.enable', {'timeDomain': 'threadTicks'})

    def cpu_seconds() -> float:
        metrics = session.send('Performance.getMetrics')['metrics']
        return next(each['value'] for each in metrics if each['name'] == 'TaskDuration')

    def measure(what: str, action: Callable, *arguments: str) -> None:
        page.evaluate(NEXT_FRAME)
        cpu_before = 0 if action in (page.goto, page.reload) else cpu_seconds()
        started = time.perf_counter()
        action(*arguments)
        page.evaluate(NEXT_FRAME)
        seconds = time.perf_counter() - started
        print(f'{what}: {1000 * seconds:.0f} ms ({1000 * (cpu_seconds() - cpu_before):.0f} ms CPU)')

    return page, measure


def name_clusters(page: Page, measure: Callable, box: str, count: int, what: str) -> None:
    page.locator(box).first.focus()
    for number in range(count):
        page.keyboard.type(f'class {number}')
        if number in (0, count - 1):
            measure(f'  Enter names {what}', page.keyboard.press, 'Enter')
        else:
            page.keyboard.press('Enter')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('video')
    video = parser.parse_args().video
    print(hardware())
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_pages(Path(folder), video)
        browser = playwright.chromium.launch(executable_path=shutil.which('chromium'))
        page, measure = timer(browser)
        measure('The gallery opens', page.goto, Path(folder, 'gallery.html').as_uri())
        name_clusters(page, measure, '#view .name-box', 8, 'a cluster of 12,500')
        measure('It opens with every video labelled', page.reload)
        page.focus('#find')
        measure('  A letter in "Find a file"', page.keyboard.press, '7')
        page.click('#start')
        keys = {'A class': '2', 'No label': 'Delete', 'Undo': 'Control+z', 'Next': 'ArrowRight'}
        for what, key in keys.items():
            measure(f'  {what} in the viewer', page.keyboard.press, key)
        page.close()

        page, measure = timer(browser)
        measure('The timeline opens', page.goto, Path(folder, 'timeline.html').as_uri())
        name_clusters(page, measure, '#clusters .name-box', 12, 'a cluster')
        page.focus('#zoomed')
        for what, key in (('Zoom', '+'), ('Next stretch', 'ArrowRight'), ('Undo', 'Control+z')):
            measure(f'  {what}', page.keyboard.press, key)


if __name__ == '__main__':
    main()
