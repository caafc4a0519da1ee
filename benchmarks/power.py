"""Power of the default two-sample test on tables, beside its kernel alone and three peers.

python benchmarks/power.py [--problems NAME ...] [--methods NAME ...] [--runs 9] [--keep FILE.csv]

Each problem has about 1,000 events of data and 5,000 of reference. Its strength was set so that the
best peer has a Z of 2.5 to 5, and never from our own results. Where no peer comes near the ideal test,
or the strength is a published one, its description says so. Every method's Z is cut to 0 to 6.
The real problems read the public data in the folder that WASSERLAB_TEST_DATA names.
"""

import argparse
import os
import warnings
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from _tools import cpu_seconds
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.ensemble import HistGradientBoostingClassifier

import wasserlab as wl
from wasserlab.io import read_table
from wasserlab.ratios import SmallReferenceWarning
from wasserlab.ratios.two_sample.null import Null

REFERENCE, DATA, TOYS, LARGEST_Z = 5000, 1000, 150, 6.0


class Problem(NamedTuple):
    """`change(data, strength, rng)` alters the `planted` columns of events from `source(rng)`."""

    source: Callable
    change: Callable
    strength: float
    planted: tuple[str, ...]

    def samples(self, rng):
        events = self.source(rng)
        reference, data = events[DATA:][:REFERENCE], events[:DATA].copy()
        changed = self.change(data, self.strength, rng)
        return reference, data if changed is None else changed


PROBLEMS: dict[str, Problem] = {}


def problem(source, strength, *planted):
    """Add a problem. Its function changes the data in place, or returns other data."""

    def add(change):
        PROBLEMS[change.__name__.replace("_", "-")] = Problem(source, change, strength, planted)
        return change

    return add


def gaussian(columns, rng):
    return pd.DataFrame(rng.normal(size=(REFERENCE + DATA, columns))).add_prefix("x")


def noise(columns):
    return partial(gaussian, columns)


@problem(noise(28), 0.19, "x7")
def one_shift(data, shift, rng):
    """One of 28 columns is shifted."""
    data["x7"] += shift


@problem(noise(28), 0.04)
def all_shift(data, shift, rng):
    """All 28 columns are shifted."""
    data += shift


@problem(noise(28), 0.27, "x7")
def one_wider(data, more, rng):
    """One of 28 columns is wider."""
    data["x7"] *= 1 + more


@problem(noise(20), 40, "x3", "x9", "x14")
def clump(data, events, rng):
    """A clump lies in 3 of 20 columns."""
    data.iloc[: round(events), [3, 9, 14]] = rng.normal(1.5, 0.15, (round(events), 3))


@problem(noise(5), 260, "x1", "x3")
def ring(data, events, rng):
    """A thin ring lies in 2 of 5 columns, at the radius that keeps their variance."""
    n = round(events)
    radius, angle = rng.normal(2**0.5, 0.07, n), rng.uniform(0, 2 * np.pi, n)
    data.iloc[:n, [1, 3]] = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


@problem(noise(4), 0.55, "x1", "x3")
def checkerboard(data, share, rng):
    """Events move to the black squares of a 4 × 4 board, and no single column changes."""
    squares = np.floor(4 * stats.norm.cdf(data[["x1", "x3"]])).sum(axis=1)
    data.loc[(squares % 2 == 1) & (rng.random(DATA) < share), "x3"] *= -1


@problem(noise(5), 0.5, "x1", "x3")
def hole(data, radius, rng):
    """The events of a disc in 2 of 5 columns are lost."""
    return data[np.hypot(data.x1 - 0.5, data.x3 + 0.3) > radius]


@problem(noise(10), 1.6, "x7")
def long_tail(data, stretch, rng):
    """The highest 5% of one of 10 columns reach further.

    No peer sees it. A count beyond 3.5 at either end of each column has Z = 4.2.
    """
    data["x7"] += stretch * np.maximum(data.x7 - 1.645, 0)


@problem(noise(10), 0.32, "x7")
def skew(data, sigma, rng):
    """One of 10 columns becomes log-normal, with the same mean and variance."""
    law = stats.lognorm(sigma)
    data["x7"] = (np.exp(sigma * data.x7) - law.mean()) / law.std()


@problem(noise(6), 120, "x1", "x2", "x4")
def rotated_clump(data, events, rng):
    """A needle lies along a diagonal of 3 of 6 columns."""
    n = round(events)
    along = rng.normal(0, 0.7, (n, 1)) * [1, -1, 1]
    data.iloc[:n, [1, 2, 4]] = along + rng.normal([0.5, 0.5, 0], 0.1, (n, 3))


def twins(rng):
    events = gaussian(6, rng)
    return events.assign(x3=events.x1 + 0.02 * events.x3)


@problem(twins, 0.0035, "x1", "x3")
def collinear(data, shift, rng):
    """One of two nearly equal columns is shifted by 5 standard errors of their difference.

    No peer sees it. The ideal test among shifts, Hotelling's, has Z = 4.
    """
    data["x3"] += shift


def channels(rng):
    return gaussian(4, rng).assign(channel=rng.integers(0, 50, REFERENCE + DATA))


@problem(channels, 1, "channel")
def dead_channel(data, share, rng):
    """One of 50 channels is silent. No peer sees it; a test of each channel's count has Z = 4.7."""
    return data[(data.channel != 17) | (rng.random(DATA) > share)]


@problem(noise(200), 0.21, "x31", "x150")
def correlation(data, rho, rng):
    """Two of 200 columns are correlated. No peer sees it; a test of each pair has Z = 4."""
    data["x150"] = rho * data.x31 + np.sqrt(1 - rho**2) * data.x150


def public(*parts):
    return Path(os.environ["WASSERLAB_TEST_DATA"], *parts)


def real(load, *arguments):
    """Return a source that shuffles the rows of a table."""
    return lambda rng: load(*arguments).sample(frac=1, random_state=rng, ignore_index=True)


def mixed(data, others, events, rng):
    """Put some of the `others` in the place of as many events of the data."""
    return pd.concat([data[round(events) :], others.sample(round(events), random_state=rng)])


@cache
def dijets(label):
    events = pd.read_parquet(public("lhco", "dijets_100k.parquet"))
    events = events[events.mjj.between(3300, 3700) & (events.label == label)]
    lighter, heavier = np.sort(events[["mass_1", "mass_2"]]).T
    return events[["pt_1", "pt_2", "eta_1", "eta_2"]].assign(m1=heavier, m2=lighter)


@problem(real(dijets, 0), 1.5, "m1", "m2")
def lhc_olympics(data, significance, rng):
    """The signal region of the LHC Olympics, at the customary S/√B = 1.5."""
    signal = dijets(1).sample(round(significance * DATA**0.5), random_state=rng)
    return pd.concat([data, signal])


@cache
def higgs_events(label):
    events = pd.read_csv(public("higgs", "higgs_7000.tsv"), sep="\t", header=None)
    return events[events[0] == label].drop(columns=0).add_prefix("x")


@problem(real(higgs_events, 0), 430)
def higgs(data, events, rng):
    """Higgs signal among background in 28 columns. The reference has 2,300 events."""
    return mixed(data, higgs_events(1), events, rng)


@cache
def dimuons():
    events = pd.read_csv(public("dimuon", "Zmumu_Run2011A_masses.csv"))
    return events[["M", "pt1", "pt2", "eta1", "eta2", "phi1", "phi2"]]


@problem(real(dimuons), 0.005, "M", "pt1", "pt2")
def dimuon_scale(data, more, rng):
    """CMS's Z → μμ events with a wrong momentum scale."""
    data[["M", "pt1", "pt2"]] *= 1 + more


@problem(real(dimuons), 1.45, "eta1", "phi1")
def dimuon_dead_sector(data, size, rng):
    """The same events lose their first muon in a square of η and φ."""
    return data[~(data.eta1.between(-1.6, size - 1.6) & data.phi1.between(-2, size - 2))]


@cache
def cells(label):
    sheet = pd.read_csv(public("aml", "fcs_info.csv"))
    tubes = pd.concat(
        read_table(public("aml", name)) for name in sheet.fcsName[sheet.Label == label]
    )
    return tubes.apply(lambda column: np.log10(column) if "Log" in column.name else column)


@problem(real(cells, "normal"), 120)
def aml_cells(data, events, rng):
    """Cells of leukaemia patients among 5,000 pooled cells of healthy people."""
    return mixed(data, cells("aml"), events, rng)


@cache
def tube():
    return read_table(public("formats", "flowcap_tube1.FCS"))


@problem(real(tube), 0.0003, "FL4 Log", "FL3 Log")
def spillover(data, leak, rng):
    """In a raw FlowCAP tube, one dye of the brightest cells leaks into the next channel."""
    bright = data["FL3 Log"] > 50
    data.loc[bright, "FL4 Log"] += leak * data["FL3 Log"][bright]


@cache
def leptons():
    """Return the leading charged lepton of each simulated Z event."""
    path = public("negative-weights", "pylhe-testfile-madgraph-2.2.1-Z-mlm.lhe.gz")
    lists = read_table(path)[["pt", "y", "phi", "pid"]]
    particles = pd.DataFrame({name: lists[name].map(list).explode() for name in lists}).astype(
        float
    )
    charged = particles[particles.pid.abs().isin([11, 13, 15])]
    return charged.groupby(level=0).first().rename(columns={"pid": "pdg"})


@problem(real(leptons), 0.2, "pdg")
def electrons_as_muons(data, share, rng):
    """Some electrons of a MadGraph sample have the particle code of a muon."""
    data.loc[(data.pdg.abs() == 11) & (rng.random(DATA) < share), "pdg"] *= 13 / 11
    data["pdg"] = data.pdg.round()


def ours(reference, data, rng, **settings):
    result = wl.two_sample_test(reference, data, toys=TOYS, random_state=rng, n_jobs=1, **settings)
    if not result.findings:
        return {"z": result.z}
    return {"z": result.z, "named": result.findings[0].columns[0], "said": str(result.findings[0])}


def bonferroni(p_values):
    return {"z": stats.norm.isf(min(1, len(p_values) * min(p_values)))}


def ks(reference, data, rng):
    """Kolmogorov–Smirnov on each column, with Bonferroni's correction."""
    return bonferroni(stats.ks_2samp(reference, data, method="asymp").pvalue)


def mmd(reference, data, rng, widths=(1, 1 / 2, 1 / 4, 1 / 8), block=500):
    """The exact maximum mean discrepancy of standardised columns, under permutation.

    The widths are multiples of the median distance. They are combined, and the toys' tail is
    extrapolated, by the code that does so for our kernel.
    """
    x = stats.zscore(np.concatenate([reference, data])).astype(np.float32)
    median = float(np.median(pdist(rng.permutation(x)[:500])))
    signs = (np.arange(len(x)) >= len(reference)) - len(data) / len(x)
    splits = np.array([signs, *(rng.permutation(signs) for _ in range(TOYS))], np.float32).T.copy()
    t, norms = np.zeros((TOYS + 1, len(widths))), np.sum(x**2, axis=1)
    for start in range(0, len(x), block):
        rows, later = slice(start, start + block), slice(start, None)
        squares = norms[rows, None] + norms[later] - 2 * x[rows] @ x[later].T
        for j, width in enumerate(widths):
            kernel = np.exp(np.maximum(squares / (-2 * (width * median) ** 2), -30))
            kernel[:, block:] *= 2  # These pairs stand for their mirror images too.
            t[:, j] += np.sum(splits[rows] * (kernel @ splits[later]), axis=0)
    return {"z": Null([t[1:]]).judge(t[0]).z}


def trees(reference, data, rng):
    """Boosted trees are trained on half of the events, and judged on the other half.

    The ranks of all scores find a broad difference, and the 2% at either end a rare one.
    """
    x = np.concatenate([reference, data])
    is_data = np.arange(len(x)) >= len(reference)
    train, test = np.array_split(rng.permutation(len(x)), 2)
    model = HistGradientBoostingClassifier(
        max_iter=60, max_leaf_nodes=8, max_bins=64, l2_regularization=1, random_state=0
    )
    score = model.fit(x[train], is_data[train]).decision_function(x[test])
    ranked, few = is_data[test][np.argsort(score)], len(test) // 50
    count = stats.hypergeom(len(test), ranked.sum(), few)
    ranks = stats.mannwhitneyu(score[is_data[test]], score[~is_data[test]], alternative="greater")
    return bonferroni(
        [ranks.pvalue, count.sf(ranked[-few:].sum() - 1), count.cdf(ranked[:few].sum())]
    )


PEERS = {"ks": ks, "mmd": mmd, "trees": trees}
# A kernel setting, even at its usual value, leaves the views out.
METHODS = {"default": ours, "kernel": partial(ours, landmarks=120), **PEERS}


def measure(name, method, runs):
    """Yield a row for each run. Every method meets the same samples."""
    for run in range(runs):
        rng = np.random.default_rng([zlib.crc32(name.encode()), run])
        found, seconds = cpu_seconds(partial(METHODS[method], *PROBLEMS[name].samples(rng), rng))
        yield {"problem": name, "method": method, "run": run, "seconds": seconds} | found


def summarise(runs):
    z = runs.assign(z=runs.z.clip(0, LARGEST_Z)).pivot_table("z", "problem", "method", "median")
    z = z.reindex([n for n in PROBLEMS if n in z.index], columns=[m for m in METHODS if m in z])
    peers = [name for name in PEERS if name in z]
    if peers and "default" in z:
        z["lead"] = z["default"] - z[peers].max(axis=1)
    print(f"Median Z\n{z.round(1).to_string()}\n")
    whole = z.dropna()
    means = {"mean Z": whole.mean(), "CPU seconds": runs.groupby("method").seconds.mean()}
    print(pd.DataFrame(means).T.reindex(columns=z.columns).round(2).to_string(na_rep=""))
    if "lead" in whole and len(whole):
        print(
            f"\nOn {len(whole)} problems our mean Z is "
            f"{whole['default'].mean() / whole[peers].mean().max():.2f} times the best single peer's. "
            f"Our least lead over the best peer is {whole.lead.min():.1f}, on {whole.lead.idxmin()}."
        )
    planted = runs.problem.map(lambda name: PROBLEMS[name].planted)
    clear = runs[(runs.method == "default") & (runs.z >= 4) & planted.map(bool)]
    wrong = [run for run in clear.itertuples() if run.named not in PROBLEMS[run.problem].planted]
    print(
        f"A planted column is named first in {len(clear) - len(wrong)} of {len(clear)} runs at Z ≥ 4."
    )
    for run in wrong:
        print(f"  {run.problem}, run {run.run}: {'no finding' if pd.isna(run.said) else run.said}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=PROBLEMS)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=METHODS)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--keep", type=Path, help="a CSV file of runs, which new runs replace")
    asked = parser.parse_args()
    rows = pd.read_csv(asked.keep).to_dict("records") if asked.keep and asked.keep.exists() else []
    columns = ["problem", "method", "run", "z", "seconds", "named", "said"]
    for name in asked.problems:
        for method in asked.methods:
            rows = [row for row in rows if (row["problem"], row["method"]) != (name, method)]
            rows += measure(name, method, asked.runs)
            if asked.keep:
                pd.DataFrame(rows, columns=columns).to_csv(asked.keep, index=False)
    summarise(
        pd.DataFrame([row for row in rows if row["problem"] in asked.problems], columns=columns)
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", SmallReferenceWarning)  # The samples are small to be quick.
    main()
