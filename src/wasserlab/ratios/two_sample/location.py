"""Where the samples differ: the views' leads that the toys support, each said once."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ..views.base import MOST_LEADS, Lead, Sides, View
from ..views.finding import Finding
from ..views.moments import MEAN, SPREAD
from ..views.regions import BOXES, GRID, RANGE
from .copies import Inflation
from .design import Design
from .model import Model
from .null import TAIL_TOYS, Null
from .result import ViewResult
from .samples import EventSample
from .toys import Toys
from .viewing import Seen, batch_factors

#: A lead is supported if at most this share of the toys has one as strong, in any view.
SUPPORT = 0.05
#: Each further column must raise a lead's −ln p by this much, to rank it above a simpler one.
PENALTY_A_COLUMN = 3.0


class Supported(NamedTuple):
    """A lead with its −ln p and its Z, both of which allow for every other lead."""

    lead: Lead
    strength: float
    z: float


def view_results(toys: Toys, null: Null, inflation: Inflation) -> tuple[ViewResult, ...]:
    """Return the test in each view."""
    views, t = toys.model.views, toys.t(inflation)
    z = -special.ndtri_exp(-np.maximum(null.surprise(t), 1 / len(null.t)))
    return tuple(
        ViewResult(view.name, float(t[k]), float(z[k]), null.t[:, k])
        for k, view in enumerate(views.views, null.widths)
    )


def sides_of(model: Model, data: EventSample, design: Design | None) -> Sides:
    """Return the ``data`` beside what the model's reference predicts for them."""
    counts = data.weights if data.uneven else np.ones(len(data))
    weights = model.reference.weights
    if design is not None and design.batches.any():
        weights = -batch_factors(np.flatnonzero(design.in_data), design.batches)[: len(weights)]
    predicted = model.views.table[: len(weights)], weights * (counts.sum() / weights.sum())
    share, declared = 1.0, model.declared
    if model.settings.expected and not declared.normalisation:  # An uncertain one follows the data.
        share = model.settings.expected * np.exp(declared.log_yield) / data.weights.sum()
    observed = model.space.table(data.members), counts
    return Sides(data.form.columns.names, observed, predicted, float(share))


def locate(
    seen: Seen, null: Null, sides: Sides, most_z: float
) -> tuple[tuple[Finding, ...], dict[str, float]]:
    """Return the findings, strongest first, and each column's share of their evidence."""
    findings: list[Finding] = []
    evidence = dict.fromkeys(sides.names, 0.0)
    views = [view for family in seen.families for view in family.views]
    # What a search for a range gains by chance alone, four times in five at most.
    gain = (
        np.quantile(null.t[:, null.widths + views.index(RANGE)], 0.8) if RANGE in views else np.inf
    )
    supported = _supported(seen.leads(), views, null)
    supported = [each for each in supported if not _holds_most(each.lead, sides)]
    for lead, strength, z in _distinct(supported, gain)[:MOST_LEADS]:
        found = replace(lead.describe(sides), z=min(z, most_z))
        if any(_is_copy(found, other) for other in findings) or _is_as_expected(found, sides):
            continue
        findings.append(found)
        for name in found.columns:
            evidence[name] = max(evidence[name], strength)
    total = sum(evidence.values()) or 1.0
    return tuple(findings), {name: value / total for name, value in evidence.items()}


def _holds_most(lead: Lead, sides: Sides) -> bool:
    """A box around most of the reference only mirrors what lies outside it, in any of its columns."""
    half = sides.expected_share * sides.reference[1].sum() / 2
    return lead.view in (*BOXES, GRID) and lead.describe(sides).expected > half


def _is_copy(found: Finding, other: Finding) -> bool:
    """Leads can come to one finding once their idle limits are dropped. Only another code is news."""
    own, known = ({low for low, high in each.limits if low == high} for each in (found, other))
    alike = found.kind == other.kind and set(found.columns) == set(other.columns)
    return alike and (own == known or not own or not known)


def _is_as_expected(found: Finding, sides: Sides) -> bool:
    """Whether a region's share of the events differs mostly because the others' number does."""
    by_yield = found.observed - found.expected
    by_shape = found.observed - found.expected / sides.expected_share
    return found.kind == "region" and by_yield * by_shape < by_shape**2 / 2


def _supported(leads: list[Lead], views: list[View], null: Null) -> list[Supported]:
    """Return the leads that few toys can match."""
    naming = [k for k, view in enumerate(views, null.widths) if view.largest]
    if not naming:
        return []
    log_shares = np.log(null.weights / null.weights[naming].sum())
    strongest_in_toys = (null.surprises + log_shares)[:, naming].max(axis=1)
    supported = []
    for lead in leads:
        k = null.widths + views.index(lead.view)
        t = np.full(len(null.weights), lead.t)
        strength = float(null.surprise(t)[k] + log_shares[k])
        beyond = np.sum((strongest_in_toys >= strength) | (null.t[:, k] >= t[k] - 1e-3))
        log_p = np.log((1 + beyond) / (1 + len(null.t)))
        if log_p <= np.log(SUPPORT):
            log_p = min(log_p, -strength) if beyond < TAIL_TOYS else log_p
            supported.append(Supported(lead, max(strength, 1.0), -float(special.ndtri_exp(log_p))))
    return supported


def _distinct(leads: list[Supported], gain: float) -> list[Supported]:
    """Rank the leads, and leave out those that only show a stronger one from another side.

    A lead gives way to a box around it, if each further column raises Z² by more than this ``gain``.
    """
    ranked = sorted(
        leads, key=lambda each: PENALTY_A_COLUMN * len(each.lead.columns) - each.strength
    )
    boxes = [each.lead for view in BOXES for each in leads if each.lead.view is view]
    kept: list[Supported] = []
    for each in ranked:
        if any(_repeats(each, stronger) for stronger in kept):
            continue
        lead = each.lead
        for box in boxes:
            further = len(box.columns) - len(lead.columns)
            is_new = all(other.lead is not box for other in kept)
            if is_new and set(lead.columns) < set(box.columns) and box.t > lead.t + further * gain:
                lead = box
        kept.append(each._replace(lead=lead))
    return kept


def _repeats(weaker: Supported, stronger: Supported) -> bool:
    """Whether two views have seen one thing. A mean or a spread that makes up much of a box is news."""
    lead, other = weaker.lead, stronger.lead
    if lead is not other and (
        lead.view == other.view or set(lead.columns).isdisjoint(other.columns)
    ):
        return False
    is_part = lead.view in (MEAN, SPREAD) and len(other.columns) > 1
    return not (is_part and weaker.strength > stronger.strength / 2)
