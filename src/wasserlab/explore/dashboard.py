"""The dashboard: an overview and one page a chapter, chosen by ``?page=``."""

from __future__ import annotations

import gc
from importlib import import_module
from typing import Any, NamedTuple

import panel as pn

from ..parallel import Progress, tracked
from .base import Explorer
from .overview import navigation, overview


class Page(NamedTuple):
    """Where a page's explorer is defined."""

    label: str
    module: str
    explorer: str

    def load(self) -> type[Explorer]:
        """Import the explorer."""
        explorer: type[Explorer] = getattr(import_module(self.module, __package__), self.explorer)
        return explorer


PAGES = {
    "transport": Page("Transport", ".transport", "TransportExplorer"),
    "estimators": Page("Estimators", ".estimators", "EstimatorsExplorer"),
    "landmarks": Page("Landmarks", ".landmarks", "LandmarksExplorer"),
    "anomalies": Page("Anomalies", ".anomalies", "AnomaliesExplorer"),
    "topics": Page("Topics", ".topics", "TopicsExplorer"),
    "two-sample": Page("Two-sample", ".two_sample", "TwoSampleExplorer"),
    "negative-weights": Page("Negative weights", ".signed", "SignedExplorer"),
    "your-data": Page("Your data", ".your_data", "YourDataExplorer"),
}


def dashboard() -> Any:
    """Build the page that the current visitor's address asks for."""
    query = {k: v[-1].decode(errors="replace") for k, v in pn.state.session_args.items()}
    query = {key: value for key, value in query.items() if not key.startswith("bokeh-")}
    slug = query.pop("page", "")
    if slug in PAGES:
        body = PAGES[slug].load()()
        body.read_query(query)
        body.follow(pn.state.location, slug)
    else:
        body = overview(unknown=slug)
    links = {name: page.label for name, page in PAGES.items()}
    return pn.Column(navigation(links, slug), body, sizing_mode="stretch_width")


def warm_up(progress: Progress = False) -> None:
    """Do every page's slow first work before any visitor comes."""
    for page in tracked(PAGES.values(), len(PAGES), "Preparing pages", progress):
        page.load().warm_up()
    gc.collect()
    gc.freeze()  # Otherwise each full collection walks every library, and stalls a redraw.
