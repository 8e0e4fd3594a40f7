from pathlib import Path

import pytest
from support.needs import need_program

DESKTOP = {"width": 1280, "height": 720}


@pytest.fixture(scope="package")
def browser():
    from playwright.sync_api import sync_playwright

    program = need_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser):
    """Opens a page with no network. The test fails if a script does, or if the page asks for a URL."""
    pages, trouble = [], []

    def logged(message):
        if message.type == "error" and "ERR_FILE_NOT_FOUND" not in message.text:  # a mailed copy's captures
            trouble.append(message.text)

    def visit(path="out/report.html", viewport=DESKTOP, **settings):
        pages.append(page := browser.new_page(viewport=viewport, offline=True, **settings))
        page.set_default_timeout(10_000)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", logged)
        page.on("request", lambda each: each.url.startswith(("file:", "data:")) or trouble.append(each.url))
        page.goto(Path(path).resolve().as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert not trouble
