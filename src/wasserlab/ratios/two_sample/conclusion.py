"""From the toys to the result: place the data among them, and say where the difference lies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress

import numpy as np
from scipy import special

from ..._remarks import Remarks, codes, objects
from ..._significance import EVIDENCE_Z, HINT_Z, STRONG_TOYS
from . import remarks
from .choice import choose_toys, fitted_to, sharpest
from .gaussian import GaussianToys
from .location import locate, sides_of, view_results
from .model import Model
from .null import TAIL_TOYS, Null, Placement
from .profile import LARGEST_CUBIC, approximation_fails, cubic_terms
from .repair import Samples
from .result import LogRatio, TwoSampleResult, WidthResult, verdict_of
from .samples import EventSample
from .settings import Settings
from .toys import Toys

#: By default the toys come in these rounds, and stop once so many are as extreme as the data.
ROUNDS, ENOUGH_BEYOND = (100, 300, 1000, 3000), 25
LOCATING_TOYS = 200
PLAIN_Z = 3.8  # More than a thousand toys could not make such a Z doubtful.


@dataclass(frozen=True, eq=False)
class Comparison:
    """The repaired ``samples`` under their ``model``, and all the data's ``events`` as given."""

    model: Model
    samples: Samples
    events: EventSample

    def result(self) -> TwoSampleResult:
        """Run the test."""
        if self.model.declared.names:
            result = self._with_uncertainties()
        else:
            toys = choose_toys(self.model, self.samples.data, self.samples.design)
            place, null = self._placed(toys)
            result = self._located(self._described(self.model, toys, place, null), toys, null)
        # Placeholders are judged last. They are a true difference between files, which has a place.
        said = remarks.extreme_values(
            self.samples.reference, self.samples.data, result.p_value <= 0.05
        )
        return replace(result, remarks=result.remarks + said)

    def _located(self, result: TwoSampleResult, toys: Toys, null: Null) -> TwoSampleResult:
        """Say where the samples differ, unless there is no hint of it, or the test is unsound."""
        if round(result.z, 1) < HINT_Z or objects(result.remarks):
            return result
        data, design = self.samples.data, self.samples.design
        if not result.views:
            toys = choose_toys(toys.model.locating, data, design)
            null = toys.null(min(len(null.t), LOCATING_TOYS))
        seen = toys.seen.deflated(self.samples.inflation.local)
        sides = sides_of(toys.model, self.events, design)
        findings, columns = locate(seen, null, sides, result.z)
        return replace(result, findings=findings, columns=columns)

    def _placed(self, toys: Toys) -> tuple[Placement, Null]:
        t = toys.t(self.samples.inflation)
        null = _enough(toys, t, self.model.settings)
        place, design = null.judge(t), self.samples.design
        if design is not None:  # Toys may miss the data's own split, but it is one of so many.
            place = replace(place, p_value=max(place.p_value, float(np.exp(-design.log_splits))))
        return place, null

    def _described(self, model: Model, toys: Toys, place: Placement, null: Null) -> TwoSampleResult:
        reference, data, design = self.samples.reference, self.samples.data, self.samples.design
        if design is None:
            ceiling = largest_z(len(reference), len(data), toys.size)
            on_toys = remarks.small_reference(reference.effective_size, toys.size)
        else:
            ceiling = -float(special.ndtri_exp(-design.log_splits))
            in_time = "rows-in-time" in codes(self.samples.remarks)
            on_toys = () if in_time else remarks.swapped_subjects(design, data.form.clouds)
        learned = log_ratios(model, toys)
        widths = tuple(
            WidthResult(f.gamma, f.t / self.samples.inflation.overall, t, law)
            for f, t, law in zip(learned, null.t.T, null.fits, strict=False)
        )
        best = learned[int(np.argmax([width.z for width in widths]))]
        converged = null.converged and all(f.converged for f in learned)
        return TwoSampleResult(
            **asdict(replace(place, z=min(place.z, ceiling))),
            converged=converged,
            columns=dict.fromkeys(data.form.columns.names, 0.0),
            views=view_results(toys, null, self.samples.inflation),
            chosen=model.chosen,
            widths=widths,
            toys=null.statistics,
            log_ratio=best._on_vectors(model.space(self.events.members)),
            score=best,
            remarks=(
                *verdict_of(place.z, len(null.t), ceiling).cautions,
                *on_toys,
                *model.views.remarks,
                *self._on_the_samples(toys, place),
                *remarks.convergence(converged),
            ),
            largest_z=ceiling,
            effective_sizes=(reference.effective_size, data.effective_size),
            asymptotic=isinstance(toys, GaussianToys),
        )

    def _on_the_samples(self, toys: Toys, place: Placement) -> Remarks:
        reference, data, settings = self.samples.reference, self.samples.data, self.model.settings
        said = self.samples.remarks
        found = round(place.z, 1) >= EVIDENCE_Z
        said += remarks.shared_events(self.samples.shared, found)
        said += remarks.dimmed(self.samples.dimmed, found)
        said += remarks.collapsed(self.samples.inflation.in_data, found)
        said += remarks.pulled_in(self.model.space.limits is not None)
        said += remarks.expected_as_rows(data, settings.expected)
        if place.p_value <= 0.05 and self.samples.design is None:
            said += remarks.steps(reference, data)
        if isinstance(toys, GaussianToys):
            said += remarks.heavy_weights(reference, data)
        return said

    def _with_uncertainties(self) -> TwoSampleResult:
        nominal, declared, names = self.model, self.model.declared, self.model.declared.names
        model, toys = fitted_to(nominal, self.samples.data)
        place, null = self._placed(toys)
        certain = nominal.without_uncertainties
        without = self._placed(choose_toys(certain, self.samples.data))[0]
        if place.z >= EVIDENCE_Z and without.z < place.z:
            # The nominal reference is among those allowed, so the evidence must hold against it too.
            p_value = max(without.p_value, place.p_value)
            place = replace(without, statistic=place.statistic, p_value=p_value)
        result = self._described(model, toys, place, null)

        fit = sharpest(model, toys)
        pulls = dict(zip(names, fit.pulls.tolist(), strict=True))
        cubics = cubic_terms(toys.profiles)
        # Beyond its three points a poor parabola can fake a signal, and in the toys it can hide one.
        may_fake = approximation_fails(cubics, fit.offsets)
        hidden = place.z < EVIDENCE_Z <= without.z
        may_hide = (cubics > LARGEST_CUBIC) & hidden
        unmoved = [name for name, each in declared.variations.items() if not each.can_move]
        failing = [name for name in compress(names, may_fake | may_hide) if name in unmoved]
        said = remarks.large_pulls(pulls) + remarks.large_variations(failing)
        said += remarks.idle_variations(declared, nominal.reference)
        said += remarks.spiky_variations(declared, nominal.reference, hidden)
        said += remarks.noisy_variations(model.nuisances.noisy, pulls, result.p_value <= 0.05)
        if model.settings.expected is not None:
            said += remarks.one_sided_yields(declared, nominal.reference)
        result = replace(
            result,
            z_without_uncertainties=min(without.z, result.largest_z),
            pulls=pulls,
            pull_errors=dict(zip(names, fit.errors.tolist(), strict=True)),
            remarks=result.remarks + said,
        )
        return self._located(result, toys, null)


def log_ratios(model: Model, toys: Toys) -> list[LogRatio]:
    """Return the log-ratio that was learned from the data at each width."""
    return [
        LogRatio(k.gamma, fit.t, fit.converged, model.space, k.features, fit.beta, fit.pulls)
        for k, fit in zip(model.kernels, toys.observed, strict=True)
    ]


def _enough(toys: Toys, t: Sequence[float], settings: Settings) -> Null:
    """Draw the toys that were asked for or, by default, go on while the verdict is in doubt."""
    if settings.toys is not None:
        null = toys.null(settings.toys)
        return null if null.beyond(t) else toys.null(max(settings.toys, settings.max_toys or 0))
    most = max(settings.max_toys or ROUNDS[-1], TAIL_TOYS)
    for count in [each for each in ROUNDS if each < most]:
        null = toys.null(count)
        if null.beyond(t) >= ENOUGH_BEYOND or (count >= STRONG_TOYS and null.judge(t).z > PLAIN_Z):
            return null
    return toys.null(most)


def largest_z(reference_size: int, *data_sizes: float) -> float:
    """Return the Z of p = 1/(the number of ways to split all events into reference and data).

    No test without a model of the data can give more. ``data_sizes`` are the observed size and,
    if the yield is tested, the expected one.

    >>> round(largest_z(10, 10), 1)
    4.4
    """
    total = reference_size + data_sizes[0]
    log_splits = max(
        -np.log(total + 1) - special.betaln(total - size + 1, size + 1) for size in data_sizes
    )
    return -float(special.ndtri_exp(-log_splits))
