"""Showing figures in Jupyter with nothing fetched from the network.

This is the only file that touches a private member of Panel. When a cell ends in a bare figure,
HoloViews ignores ``inline`` for Panel's style sheets and asks a CDN for them, and neither library
has a public switch for that. ``test_jupyterlab.py`` fails on any outside request.
"""

from __future__ import annotations

from typing import Any

from . import _holoviews as hv


def use_notebook() -> None:
    """Let a Jupyter notebook show figures and explorers, with nothing fetched from the network."""
    import panel as pn

    pn.extension(inline=True)
    hv.extension("bokeh", logo=False, inline=True)
    if _inline_styles not in pn.viewable.Viewable._preprocessing_hooks:
        pn.viewable.Viewable._preprocessing_hooks.append(_inline_styles)


def _inline_styles(_view: Any, root: Any) -> None:
    from bokeh.models import UIElement
    from panel.io.notebook import patch_inline_stylesheets

    for model in root.select({"type": UIElement}):
        patch_inline_stylesheets(model)
