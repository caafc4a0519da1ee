"""A two-sample test's verdict, the events that it picks, its evidence and its uncertainties."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._significance import HINT_Z
from ...plots import two_sample as plots
from ...plots.axes import Axis
from ...plots.spectra import spectrum
from ...ratios import TwoSampleResult
from ..inputs import with_kept
from ..prediction import Prediction
from ..report import Figure, Part
from .findings import SPECTRUM_GUIDE, has_lead

_LISTED, _FEWEST_TO_COUNT, _BINS = 10, 100, 24
TOYS_GUIDE = (
    "A toy is a pretend data set that is known not to differ from the reference. The p-value is the "
    "share of toys that lie beyond the data's orange line."
)


def verdict(result: TwoSampleResult, drawn: Prediction) -> Part:
    """Give the headline, and the numbers behind it."""
    counts = {
        "reference_events": len(drawn.reference.weights),
        "data_events": len(drawn.data.weights),
    }
    return Part(
        sentence=f"{result.headline}.",
        numbers=numbers(result) | counts | {"verdict": result.verdict},
        remarks=result.remarks,
    )


def scope(result: TwoSampleResult, drawn: Prediction, expected: float | None, members: str) -> Part:
    """Say what was tested. ``members`` is what to call rows or clouds."""
    tested = f"Only the shape of the distribution was tested, not the number of {members}."
    if expected is not None:
        weights = drawn.data.weights
        seen = f"{len(weights):,} {members}"
        if (weights != 1).any():
            seen += f" of total weight {weights.sum():,.6g}"
        tested = f"Shape and yield were tested: {seen} against {expected:,.6g} expected."
    if result.asymptotic:
        sizes = result.effective_sizes
        tested += (
            f" With their weights, the reference is worth {sizes[0]:,.0f} unweighted events and "
            f"the data {sizes[1]:,.0f}."
        )
    allowed = (
        result.systematics or "No systematic uncertainty was declared, so none was allowed for."
    )
    return Part(sentence=f"{tested} {allowed}")


def numbers(result: TwoSampleResult) -> dict[str, Any]:
    """Return the test's numbers for result.json."""
    widths = [{"gamma": w.gamma, "t": w.t, "z": w.z, "chi2": asdict(w.chi2)} for w in result.widths]
    return {
        "statistic": result.statistic,
        "p_value": result.p_value,
        "z": result.z,
        "extrapolated": result.extrapolated,
        "resolution": result.resolution,
        "converged": result.converged,
        "toys": len(result.toys),
        "widths": widths,
        "views": [{"name": v.name, "t": v.t, "z": v.z} for v in result.views],
        "column_shares": result.columns,
        "effective_sizes": dict(zip(("reference", "data"), result.effective_sizes, strict=True)),
        "asymptotic": result.asymptotic,
        "z_without_uncertainties": result.z_without_uncertainties,
        "pulls": result.pulls,
        "pull_errors": result.pull_errors,
    }


def evidence(result: TwoSampleResult) -> Part:
    """Explain the test, and show the data's statistic among the toys."""
    words = (
        "A toy is a pretend data set that is known not to differ from the reference, and is "
        "analysed just as the data are. The p-value is the share of toys that look at least as "
        "different as the data. Z is the same probability in standard deviations of a normal "
        "distribution. Any difference counts, so a flaw in the reference is found just as a signal "
        "is, unless it is declared as an uncertainty."
    )
    if result.asymptotic:
        words += (
            " With these weights, toys cannot be made of events. So t is taken in its quadratic "
            "approximation, and each toy is Gaussian noise with the covariance that the weights imply."
        )
    rows = (
        "Each row of the table is one way of comparing the samples, whose statistic t is large if "
        "they differ in that way. The kernel is a classifier that looks at all columns at once, and "
        "a larger γ sees finer detail. Among many rows, some beat most toys by chance. The p-value "
        "combines the rows, and allows for that."
    )
    if result.extrapolated:
        rows += (
            " Too few toys reach the data for Z to be counted, so it is extrapolated from how far t "
            "lies beyond theirs, and can be higher than these counts suggest."
        )
    compared = [(f"the kernel, at γ = {w.gamma:.3g}", w.t, w.toys) for w in result.widths]
    compared += [(view.name, view.t, view.toys) for view in result.views]
    table = pd.DataFrame(
        [(name, t, toys.mean(), int(np.sum(toys >= t - 1e-3))) for name, t, toys in compared],
        columns=["what is compared", "t", "toys' mean t", "toys with as large a t"],
    )
    figure = Figure(partial(plots.verdict, result), TOYS_GUIDE)
    return Part("The evidence", [words, [figure], rows, table.round(1)])


def uncertainties(result: TwoSampleResult, drawn: Prediction) -> Part:
    """Show the fit of the nuisance parameters, if there are any."""
    if result.z_without_uncertainties is None:
        return Part()
    words = (
        "Each declared uncertainty is a nuisance parameter, which moves the reference towards its "
        "variation at −1σ or +1σ. It is fitted to the data and to every toy, and its square is added "
        "to t. Its pull is the fitted value, in units of the declared σ. An error well below 1 means "
        "that the data measure it better than it was declared. A signal that looks like a variation "
        f"is absorbed by it. With the uncertainties Z is {result.z:.1f}, and without them it is "
        f"{result.z_without_uncertainties:.1f}."
    )
    table = pd.DataFrame(
        {"uncertainty": list(result.pulls), "pull": result.pulls.values()}
        | {"error of the pull": result.pull_errors.values()}
    )
    if drawn.counted:
        total = drawn.reference.weights.sum()
        for j, side in enumerate(("−1σ", "+1σ")):
            changes = [drawn.variations[name][j].weights.sum() / total for name in result.pulls]
            table[f"factor on the yield at {side}"] = changes
    return Part("Systematic uncertainties", [words, table.round(2)])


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
