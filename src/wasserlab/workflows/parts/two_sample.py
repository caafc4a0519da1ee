"""A two-sample test's verdict, its evidence and its uncertainties."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...plots import two_sample as plots
from ...ratios import TwoSampleResult
from ..prediction import Prediction
from ..report import Figure, Part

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
    compared = [(f"the kernel, at γ = {w.gamma:.3g}", w.t, w.toys) for w in result.widths]
    compared += [(view.name, view.t, view.toys) for view in result.views]
    table = pd.DataFrame(
        [(name, t, toys.mean(), int(np.sum(toys >= t - 1e-3))) for name, t, toys in compared],
        columns=[
            "what is compared",
            "t",
            "toys' mean t",
            "toys with as large a t",
        ],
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
