"""The yardstick for liveness: one slider and one curve, in Panel and HoloViews."""

import sys

import holoviews as hv
import numpy as np
import panel as pn

hv.extension("bokeh")
hv.renderer("bokeh").webgl = False


def page():
    x = np.linspace(0, 6, 200)
    slider = pn.widgets.IntSlider(start=1, end=30, value=15, css_classes=["control-frequency"])
    curve = hv.DynamicMap(pn.bind(lambda f: hv.Curve((x, np.sin(f * x))), slider))
    return pn.Column(slider, curve)


pn.serve(page, address="localhost", port=int(sys.argv[1]), show=False)
