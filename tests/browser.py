"""Pages in headless Chromium, with their requests and errors recorded."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

PHONE, DESKTOP = 390, 1280
# Arguments for `open_page`. Zooming to 200% halves a window's width and height, and doubles its pixels.
SCREENS = {
    "desktop": {"width": DESKTOP},
    "phone, dark": {"width": PHONE, "color_scheme": "dark"},
    "small phone": {"width": 320},
    "zoomed, dark": {"width": DESKTOP // 2, "height": 450, "device_scale_factor": 2, "color_scheme": "dark"},
}
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@dataclass
class Visit:
    page: object  # a Playwright page
    requests: list = field(default_factory=list)  # every URL asked for, the page's own included
    errors: list = field(default_factory=list)  # console errors, uncaught exceptions and dialogs

    def overflows(self):
        """Whether the reader would have to scroll sideways."""
        return self.page.evaluate("document.documentElement.scrollWidth > window.innerWidth")

    def accessibility_faults(self):
        """What axe-core finds serious or critical, each with the first element that shows it."""
        from axe_playwright_python.sync_playwright import Axe

        return [
            f"{found['id']}: {found['nodes'][0]['html'][:200]} {found['nodes'][0]['failureSummary']}"
            for found in Axe().run(self.page).response["violations"]
            if found["impact"] in ("serious", "critical")
        ]


@contextmanager
def open_page(target, width=DESKTOP, height=900, **options):
    """Open a file or a URL. `options` go to Playwright's `new_page`, as in `color_scheme="dark"`."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("FHCR_REQUIRE_DATA") else pytest.skip)("Chromium is not on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)
        try:
            page = browser.new_page(viewport={"width": width, "height": height}, **options)
            visit = Visit(page)
            page.on("request", lambda request: visit.requests.append(request.url))
            page.on("console", lambda line: line.type == "error" and visit.errors.append(line.text))
            page.on("pageerror", lambda error: visit.errors.append(str(error)))
            page.on("dialog", lambda dialog: (visit.errors.append(dialog.message), dialog.dismiss()))
            page.goto(target.resolve().as_uri() if isinstance(target, Path) else target)
            yield visit
        finally:
            browser.close()
