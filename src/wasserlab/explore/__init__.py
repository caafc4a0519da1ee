"""Live explorers, one a chapter. Each is a dashboard page, and shows itself in a notebook cell."""

from __future__ import annotations

from typing import Any

from .base import Explorer
from .dashboard import PAGES, dashboard, warm_up

__all__ = ["dashboard", "explorer", "warm_up"]


def explorer(page: str, **settings: Any) -> Explorer:
    """Return the explorer of a page, such as "anomalies", with any controls set by name."""
    if page not in PAGES:
        raise ValueError(f"page must be one of {', '.join(PAGES)}, not {page!r}")
    return PAGES[page].load()(**settings)
