"""A page in Chromium, held to what every page of rulekit's promises."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def opened(path, pictures, scripts=0, visits=1):
    """It has no stray script, error or request, its pictures load, and it fits a phone."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and os.environ.get("CI") != "true":
        pytest.skip("needs chromium")
    assert chromium, "CI must install chromium"
    address, events = path.as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            page.on(event, lambda what: events.append(str(what)))
        page.on("request", lambda request: events.append(request.url))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        yield page
        assert page.locator("script").count() == scripts
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == pictures and all(widths)
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [event for event in events if not event.startswith("data:")] == [address] * visits
