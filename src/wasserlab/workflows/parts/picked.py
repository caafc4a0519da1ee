"""The events that a two-sample test picks as the excess, set against the prediction."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from ..._significance import HINT_Z
from ...plots.axes import Axis
from ...plots.spectra import spectrum
from ...ratios import TwoSampleResult
from ..inputs import with_kept
from ..prediction import Prediction
from ..report import Figure, Part
from .findings import SPECTRUM_GUIDE, has_lead

_LISTED, _FEWEST_TO_COUNT, _BINS = 10, 100, 24


def picked(
    result: TwoSampleResult,
    drawn: Prediction,
    events: pd.DataFrame,
    members: str,
    axes: Mapping[str, Axis],
) -> Part:
    """List the ``events`` of highest f. Unless the kernel itself saw a difference, f is noise."""
    if not has_lead(result) or result.best.z < HINT_Z:
        return Part()
    words = (
        "The kernel classifier learns f, the logarithm of the data's density over the reference's. "
        f"So high f marks {members} that are more common in the data. The table lists the highest."
    )
    listed, data = events.head(_LISTED), drawn.data.members
    if isinstance(data, pd.DataFrame):
        words += " Rows are numbered as in the data's file, from 0."
        values = data.iloc[listed.index][[name for name in data if name not in listed]]
        values = values.apply(lambda column: axes[column.name].in_units(column.to_numpy()))
        listed = with_kept(listed.rename(columns={"name": "row"}).astype({"row": str}), values)
    excess = Part()
    if len(data) >= _FEWEST_TO_COUNT:
        excess = _above_the_best_cut(result, drawn.mapped(result.score), members)
    blocks = [words, listed, *excess.blocks]
    return Part(f"The {members} that the kernel picks", blocks, numbers=excess.numbers)


def _above_the_best_cut(result: TwoSampleResult, f: Prediction, members: str) -> Part:
    """Count the members of high ``f`` against the prediction, and draw all."""
    shares = np.geomspace(3 / len(result.log_ratio), 0.5, 40)
    cuts = np.unique(np.quantile(result.log_ratio, 1 - shares, method="midpoint"))
    above = [f.spectrum(np.asarray, [cut, np.inf], result.pulls) for cut in cuts]
    counts = np.array([(s.data, s.error, s.reference, s.band, s.best) for s in above])[..., 0]
    seen, error, nominal, band, predicted = counts.T
    best = int(np.argmax((seen - predicted) / np.maximum(np.hypot(error, band), 1e-300)))
    if seen[best] <= predicted[best]:
        return Part()
    cut, found = float(cuts[best]), f"{_rounded(seen[best])} {members}"
    if (f.data.weights != 1).any():
        found = f"a weight of {_rounded(seen[best])} in {members}"
    prediction = f"{_rounded(nominal[best])} ± {_rounded(band[best])}"
    if result.pulls:
        prediction += f", or {_rounded(predicted[best])} at the fitted pulls"
    words = (
        f"The data have {found} with f of at least {cut:.2f}, where the reference predicts "
        f"{prediction}. Both f and this threshold were chosen to make the excess large, so its size "
        "is overstated. Only Z allows for that choice."
    )
    edges = np.histogram_bin_edges(np.concatenate([f.reference.members, f.data.members]), _BINS)
    binned = f.spectrum(np.asarray, edges, result.pulls)
    title = f"f on the {members} that it was fitted to"
    draw = partial(spectrum, binned, "log-ratio f", title, marked=(cut, edges[-1]))
    numbers = {"log_ratio": cut, "data": seen[best], "reference": nominal[best]}
    numbers |= {"reference_error": band[best], "fitted": predicted[best]}
    return Part(blocks=[words, [Figure(draw, SPECTRUM_GUIDE)]], numbers={"picked": numbers})


def _rounded(weight: float) -> str:
    return f"{weight:,.0f}" if abs(weight) >= 100 else f"{weight:.3g}"
