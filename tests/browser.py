"""Fixtures that open a page in Chromium."""

import shutil
from contextlib import contextmanager

import pytest


@pytest.fixture(scope='module')
def browser():
    chromium = shutil.which('chromium') or shutil.which('chromium-browser')
    if not chromium:
        pytest.skip('needs Chromium on the PATH')
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    """Opens a file, and afterwards requires that it raised nothing and fetched nothing."""

    @contextmanager
    def open_page(file, width=1280, media=None):
        page = browser.new_page(viewport={'width': width, 'height': 900}, offline=True)
        page.set_default_timeout(20_000)
        complaints, requests = [], []
        for event in ('console', 'pageerror', 'dialog'):
            page.on(event, lambda complaint: complaints.append(str(complaint)))
        page.on('request', lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        yield page
        page.close()
        assert complaints == []
        allowed = ('data:', 'blob:', media.as_uri()) if media else ('data:', 'blob:')
        assert {url.split('#')[0] for url in requests if not url.startswith(allowed)} == {
            file.as_uri()
        }

    return open_page
