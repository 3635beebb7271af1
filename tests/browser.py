"""Fixtures that open a page in Chromium."""

import shutil
from contextlib import contextmanager

import pytest

QUIET = ['--disable-background-networking', '--disable-component-update', '--disable-breakpad']


@pytest.fixture(scope='module')
def browser():
    chromium = shutil.which('chromium') or shutil.which('chromium-browser')
    if not chromium:
        pytest.skip('needs Chromium on the PATH')
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def opened(browser):
    """Opens a file in a fresh profile, in which `page.context.new_page()` is a second tab.

    Afterwards no tab may have raised anything, or asked for anything but local files.
    """

    @contextmanager
    def open_page(file, width=1280, height=900, **options):
        context = browser.new_context(viewport={'width': width, 'height': height}, **options)
        context.set_default_timeout(20_000)
        complaints, requests = [], []
        for event in ('console', 'weberror', 'dialog'):
            context.on(event, lambda each: complaints.append(str(getattr(each, 'error', each))))
        context.on('request', lambda request: requests.append(request.url))
        page = context.new_page()
        address = file if isinstance(file, str) else file.as_uri()
        page.goto(address)
        try:
            yield page
        finally:
            context.close()
            assert [each for each in complaints if 'ERR_FILE_NOT_FOUND' not in each] == []
        origin = '/'.join(address.split('/')[:3])
        assert all(url.startswith(('data:', 'blob:', origin)) for url in requests)

    return open_page
