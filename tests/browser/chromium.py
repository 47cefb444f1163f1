"""The installed Chromium, kept off the network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from webapp.auth import COOKIE

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]


@contextmanager
def chromium():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    with sync_playwright() as playwright:  # With no path, Playwright looks for its own build.
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


def log_in(page, server, token):
    page.context.add_cookies([{"name": COOKIE, "value": token, "url": server.url}])


def on_screen(page):
    """The film in the reading room, once it is painted."""
    return page.locator("#lb-stage[data-film]").get_attribute("data-film")
