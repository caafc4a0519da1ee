"""A resonance search in dijets, its scan of the dijet mass, and the topics of the jets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd

from ..._remarks import codes
from ...plots import topics as plots
from ...topics import DijetTopics, ResonanceResult
from ..report import Figure, Part

_SEARCH_FIELDS = (
    *("verdict", "p_value", "z", "peaks", "windows"),
    *("observed", "expected", "assumption", "converged"),
    *("spread", "count_z", "tries"),
)


def verdict(search: ResonanceResult, events: int) -> Part:
    """Say what the search found among so many ``events``."""
    numbers = {name: getattr(search, name) for name in _SEARCH_FIELDS} | {"events": events}
    return Part(sentence=str(replace(search, remarks=())), remarks=search.remarks, numbers=numbers)


def mass_scan(search: ResonanceResult, label: str) -> Part:
    """Show the significance in each window of the dijet mass, if that was scanned."""
    if (scan := search.mjj_scan) is None:
        return Part()
    words = (
        "A resonance is narrow in the dijet mass too, so the search was repeated in overlapping "
        "windows of it. Each point is one window's local significance, which ignores that others "
        f"were tried. The best of {scan.trials} searches is high by chance alone, and the global "
        "significance allows for that. Quote the global one. The outermost windows reach the ends of "
        "the sample."
    )
    facts = {
        "Best range of the dijet mass": "{:.4g} to {:.4g}".format(*search.mjj_window or ()),
        "Events in it": round(search.histogram.sum()),
        "Its local Z": round(scan.best_z, 1),
        "Global Z": round(search.z, 1),
        "Local Z of all events together": round(scan.inclusive_z, 1),
    }
    figure = Figure(partial(plots.mjj_scan, search, label, ""), "Each point is one window's Z.")
    return Part("The scan of the dijet mass", [words, facts, [figure]])


def mass_scan_numbers(search: ResonanceResult) -> Part:
    """Give the best window and every window's significance for result.json."""
    if (scan := search.mjj_scan) is None:
        return Part()
    best = {"mjj_window": search.mjj_window, "local_z": scan.best_z}
    return Part(numbers=best | {"mjj_scan": asdict(scan)})


def resonance(search: ResonanceResult, names: Sequence[str]) -> Part:
    """Show the events, and their excess over mixed events."""
    axes = {"xlabel": names[0], "ylabel": names[1]}
    which = "events" if search.mjj_scan is None else "events in the best range of the dijet mass"
    words = (
        f"The {which} were counted in each of {search.tries:,} pairs of windows, and compared with "
        "mixed events, whose jets come from different collisions. The pair with the largest excess is "
        "boxed. Some pair is always the best, so only the Z that allows for all of them says whether "
        "it matters. The outermost bins also hold whatever lies beyond them."
    )
    events = partial(plots.histogram, search.histogram, search.edges, "", "Events", **axes)
    figures = [
        Figure(events, "The number of events at each pair of values."),
        Figure(partial(plots.excess, search, "", **axes), "Their excess over mixed events."),
    ]
    label = " or ".join(names)
    guide = "The jets whose partner lies in the other window. The shaded bins were counted."
    distinct = len(set(search.windows))
    spectra = [Figure(partial(plots.masses, search, label, w), guide) for w in range(distinct)]
    reading = (
        "Below, each plot takes the events with one jet in a window, and shows the other jet. The "
        "shaded bins hold the events that were counted. The background is made from the same events, "
        "so a large signal raises it, and the data then fall short of it beside the peak."
    )
    peaks = []
    if search.verdict in ("evidence", "strong evidence"):
        draw = partial(plots.search_topics, search, label)
        peaks.append(Figure(draw, "The two fitted peaks, and the background."))
    return Part("Is there a resonance?", [words, figures, reading, spectra, peaks])


def topic_model(model: DijetTopics, label: str, group_label: str) -> Part:
    """Show the topics, and their shares if there are groups to determine them."""
    report = model.report_
    table = pd.DataFrame(
        {"topic": np.arange(model.n_topics) + 1, "share of jets": model.fractions_}
    )
    if model.fractions_band_ is not None:
        table["68% band from"], table["to"] = model.fractions_band_
    for b, column in enumerate(model.mixing_.T, 1):
        table[f"events with the other jet in topic {b}"] = column
    draw = partial(plots.shapes, model.edges_, model.topics_, label, band=model.topics_band_)
    spikes = (
        "Topics are subtracted from each other until each has bins to itself, which magnifies noise "
        "where they overlap. A spike in a topic is therefore no sign of a resonance."
    )
    figures = [Figure(draw, f"Each curve is the distribution of one kind of jet. {spikes}")]
    fitted = ["cautions", "edges", "topics", "topics_band", "mixing", "fractions", "fractions_band"]
    if group_label:
        draw = partial(plots.fractions, model, group_label)
        figures.append(Figure(draw, "Each topic's share of the jets in each group."))
        fitted += ["groups", "group_fractions", "group_fractions_band"]
    numbers = {"report": asdict(report)} | {name: getattr(model, f"{name}_") for name in fitted}
    solver = {
        "Solver": report.solver,
        "Converged": report.converged,
        "Rounds": report.rounds,
        "Fits from other starting points that agree": f"{report.agreeing} of {len(report.losses)}",
    }
    introduction = (
        "A topic is the distribution of one kind of jet. The fit assumes that each kind has a "
        "range of values to itself. It returns topics for any sample, so they are no evidence "
        "of a signal, and a topic's share is not a signal fraction."
    )
    # These concern the topics alone, so they do not stand beside the search's verdict.
    doubts = [text for text in model.cautions_ if text.level != "note"]
    blocks = [introduction, *(f"Caution: {text}" for text in doubts), spikes, figures]
    highlights = [f"Caution on the topics: {text}" for text in doubts]
    # Without groups, the shares would only be taken for a signal fraction.
    if group_label and "not-identifiable" not in codes(doubts):
        guide = (
            "The table gives each topic's share of all jets, the range that holds 68% of the fits to "
            "resampled events, and the share of events with each pair of topics."
        )
        blocks += [guide, table.round(3)]
        shares = ", ".join(f"{fraction:.1%}" for fraction in model.fractions_)
        highlights.insert(
            0, f"The shares of the kinds of jet, which are no signal fraction: {shares}."
        )
    return Part(
        "Topics", [*blocks, solver], highlights=highlights, numbers={"topic_model": numbers}
    )
