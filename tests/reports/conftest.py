from pathlib import Path

import pytest
from support.needs import need_program

DESKTOP = {"width": 1280, "height": 720}


@pytest.fixture(scope="package")
def tab():
    """With no network. One serves all tests, since each new one costs a process."""
    from playwright.sync_api import sync_playwright

    program = need_program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program,
            args=["--disable-background-networking", "--disable-gpu", "--disable-software-rasterizer"],
        )
        page = browser.new_page(offline=True)
        page.set_default_timeout(10_000)
        yield page


@pytest.fixture
def visit(tab):
    """Opens a page in that tab. The test fails if a script does, or if the page asks for a URL."""
    trouble = []

    def logged(message):
        if message.type == "error" and "ERR_FILE_NOT_FOUND" not in message.text:  # a mailed copy's captures
            trouble.append(message.text)

    def visit(path="out/report.html", viewport=DESKTOP):
        tab.set_viewport_size(viewport)
        tab.emulate_media(media="null", color_scheme="light")
        tab.goto(Path(path).resolve().as_uri())
        return tab

    listeners = {
        "pageerror": lambda error: trouble.append(error),
        "console": logged,
        "request": lambda each: each.url.startswith(("file:", "data:")) or trouble.append(each.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not trouble
