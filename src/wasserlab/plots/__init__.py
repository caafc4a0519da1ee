"""HoloViews figures of results, shared by reports, notebooks and dashboard pages."""

from .style import curves, row, use_notebook

__all__ = ["curves", "row", "use_notebook"]
