"""Fixtures for all tests: real data, a browser, and a running dashboard."""

import os
import runpy
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

STARTUP = Path(__file__).with_name("startup")
runpy.run_path(str(STARTUP / "sitecustomize.py"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), os.getenv("PYTHONPATH")]))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Browser tests share one process and its server, and start first because they take longest."""
    items.sort(key=lambda item: "browser" not in getattr(item, "fixturenames", ()))
    for item in items:
        if "browser" in getattr(item, "fixturenames", ()) and not item.get_closest_marker(
            "xdist_group"
        ):
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data, which is not part of the repository."""
    folder = os.environ.get("WASSERLAB_TEST_DATA")
    if not folder:
        pytest.skip("WASSERLAB_TEST_DATA is unset, so the public data are not at hand")
    return Path(folder)


@pytest.fixture
def undrawn(monkeypatch):
    """Write a report's text without its figures, which take a second or two to draw."""
    monkeypatch.setattr("wasserlab.workflows.report.Report.html", lambda report: str(report))


@pytest.fixture(scope="session")
def browser():
    from live import chromium

    if not shutil.which(os.environ.get("WASSERLAB_BROWSER", "chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on the PATH")
    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def dashboard(browser):
    """A dashboard on loopback, which warms up each page on its first visit."""
    from live import serving

    with serving("--no-warm-up", "--allow-origin", "hub.example") as server:
        yield server


@pytest.fixture
def visit(browser, dashboard):
    """Open `?page=slug&query` as a new visitor, and fail on any error or outside request."""
    from live import Visitor

    visitors = []

    def open_page(slug, query="", phone=False):
        visitors.append(Visitor(browser, f"{dashboard.url}/?page={slug}&{query}", phone))
        return visitors[-1]

    yield open_page
    faults = [fault for visitor in visitors for fault in visitor.faults]
    for visitor in visitors:
        visitor.close()
    assert not faults
    assert not dashboard.complaints()
