"""HoloViews with its Bokeh backend, loaded when the first figure is made.

The backend brings in all of Panel, which takes longer than a small analysis. A command names its
figures before it prints its verdict, and one that writes no report never draws them.
"""

from typing import Any


def __getattr__(name: str) -> Any:
    import holoviews.plotting.bokeh

    return getattr(holoviews, name)
