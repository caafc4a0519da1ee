"""A view of the Two-sample page: columns of noise blind the kernel, but not the test's other views."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from .._checks import Floats
from ..datasets import nplm
from ..plots import two_sample as plots
from ..plots.style import GREY, curves, line, styled
from ..ratios import PreparedReference, TwoSampleResult
from .figures import still_limit
from .scheduling import Frame
from .views import View

COUNTS = (0, 1, 3, 10, 30)
_REFERENCE, _DATA, _TOYS = 8000, 1500, 100
# Any setting of the kernel, even its usual one, leaves the views out of the p-value.
_TESTS: dict[str, dict[str, Any]] = {"Kernel alone": {"landmarks": 120}, "With the views": {}}
_EDGES = np.linspace(0, 0.6, 31)

_CODE = """\
import numpy as np
import pandas as pd
import wasserlab as wl
from wasserlab.datasets import nplm

def with_noise(x, seed):
    noise = np.random.default_rng(seed).normal(size=({noise}, len(x)))
    return pd.DataFrame(noise.T).add_prefix("noise").assign(x=x[:, 0])

reference = with_noise(nplm.benchmark_reference({size}, random_state=0), 100)
events = nplm.EXPECTED * {fraction} / (1 - {fraction})
x = nplm.benchmark_data("bulk", events=events, random_state={experiment})
data = with_noise(np.random.default_rng(0).permutation(x)[:{events}], 100 + {experiment})

for kernel_settings in {{"landmarks": 120}}, {{}}:
    test = wl.ratios.PreparedReference(reference, toys={toys}, random_state=0, **kernel_settings)
    result = test.test(data)
    print(f"Z = {{result.z:.1f}}")

print(*result.findings[:1])
"""


def _with_noise(x: Floats, columns: int, seed: int) -> pd.DataFrame:
    """A further column of noise leaves the earlier ones as they were."""
    noise = np.random.default_rng(100 + seed).normal(size=(columns, len(x)))
    return pd.DataFrame(noise.T).add_prefix("noise").assign(x=x[:, 0])


@cache
def _reference() -> Floats:
    return nplm.benchmark_reference(_REFERENCE, random_state=0)


@lru_cache(maxsize=256)
def _data(fraction: float, experiment: int) -> Floats:
    """All experiments have one size, and so share their toys."""
    events = nplm.EXPECTED * fraction / (1 - fraction)
    x = nplm.benchmark_data("bulk", events=events, random_state=experiment)
    return np.random.default_rng(0).permutation(x)[:_DATA]


@cache
def _prepared(test: str, columns: int) -> PreparedReference:
    reference = _with_noise(_reference(), columns, 0)
    return PreparedReference(reference, toys=_TOYS, random_state=0, n_jobs=1, **_TESTS[test])


@lru_cache(maxsize=512)
def _result(test: str, columns: int, fraction: float, experiment: int) -> TwoSampleResult:
    data = _with_noise(_data(fraction, experiment), columns, experiment)
    return _prepared(test, columns).test(data)


def _histogram(data: Floats, result: TwoSampleResult) -> hv.Overlay:
    ranges = [
        f.limits[f.columns.index("x")] for f in result.findings if f.limits and "x" in f.columns
    ]
    left, right = np.clip(ranges[0], _EDGES[0], _EDGES[-1]) if ranges else (0, 0)
    layers = plots.shade(left, right, 0, 300) * plots.counts(_reference(), data, _EDGES)
    look = {"xlabel": "x", "ylabel": "events per bin", "xlim": (0, 0.6), "ylim": (0, 300)}
    return styled(layers, "The one synthetic column that can differ", **look)


def _toys(test: str, result: TwoSampleResult, other: TwoSampleResult) -> hv.Overlay:
    """Draw one test's toys on an axis that suits the ``other`` too."""
    right = still_limit(20, 1.05 * max(max(r.statistic, r.toys.max()) for r in (result, other)))
    return plots.verdict(result, f"{test}: Z = {result.z:.1f}", xlim=(0, right))


def _fading(z: dict[str, list[float]], columns: int) -> hv.Overlay:
    places, top = np.arange(len(COUNTS)), still_limit(8, 1.05 * max(map(max, z.values())))
    here = line([COUNTS.index(columns)] * 2, [-3, top], color=GREY, line_dash="dotted")
    lines = {test.lower(): (places, values) for test, values in z.items()}
    look = {"xticks": list(enumerate(map(str, COUNTS))), "xlim": (-0.2, 4.2), "ylim": (-3, top)}
    look |= {"xlabel": "columns of noise", "ylabel": "significance Z"}
    return styled(
        curves(lines, "", "", markers=True) * here, "The same data among more noise", **look
    )


def _compute(state: Any) -> Iterator[Frame]:
    given = state.fraction, state.experiment
    alone, combined = (_result(test, state.noise, *given) for test in _TESTS)
    columns = "1 column" if state.noise == 1 else f"{state.noise} columns"
    reading = (
        f"With {columns} of noise, the kernel alone gives Z = {alone.z:.1f}. "
        f"Adding views, which look at one column or a few at a time, gives Z = {combined.z:.1f}."
    )
    if combined.verdict == "no evidence":
        reading += f" That is no evidence from these {_DATA:,} events; raise the signal fraction."
    if combined.findings:
        reading += f" The clearest difference is {combined.findings[0]}."
    figures: dict[str, partial[Any]] = {
        "data": partial(_histogram, _data(*given), combined),
        "null": partial(_toys, "Kernel alone", alone, combined),
        "evidence": partial(_toys, "With the views", combined, alone),
    }
    yield Frame(figures, reading, ("Trying other numbers of columns", 0.2))
    z: dict[str, list[float]] = {test: [] for test in _TESTS}
    for done, count in enumerate(COUNTS, 1):
        computed = _result.cache_info().misses
        for test, values in z.items():
            values.append(_result(test, count, *given).z)
        if _result.cache_info().misses > computed:  # Needless frames would slow the noise slider.
            yield Frame(progress=("Trying other numbers of columns", done / len(COUNTS)))
    yield Frame({"ratio": partial(_fading, z, state.noise)})


def _code(state: Any) -> str:
    return _CODE.format(**vars(state) | {"size": _REFERENCE, "events": _DATA, "toys": _TOYS})


VIEW = View(
    controls=("noise", "fraction", "experiment"),
    compute=_compute,
    code=_code,
    formula=r"\text{combined statistic} = \ln \frac{1}{J} \sum_{j=1}^{J} \frac{1}{p_j}"
    r"\qquad \text{over the } J \text{ kernel widths and views}",
    guides={
        "data": "Orange points are the data, and blue is what the reference predicts. The shading is "
        "the range that the test names, if any. It was not told which column to look at.",
        "ratio": "The kernel measures distance over all columns, so each column of noise blurs it. A "
        "view looks at one column or a few, and pays only a little for having more to choose from.",
        "null": "The kernel's statistic for the data, among those of toys, which have no signal.",
        "evidence": "The same once the views have joined. Each toy is searched in every view too, "
        "so the p-value allows for the whole search.",
    },
)
