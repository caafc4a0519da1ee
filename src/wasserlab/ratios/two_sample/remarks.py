"""All that a two-sample test says beside its verdict."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from ..._checks import Floats
from ..._remarks import Remarks, caution, note, objection
from ..._screening.extremes import CONTINUOUS, describe_extremes, extremes
from ..weights import effective_size
from .design import Design
from .samples import EventSample
from .variations import Uncertainties

SMALL_REFERENCE = 3
#: Samples that share fewer of their events than this are as good as independent.
NOTABLE_SHARING = 0.1
#: Data whose events repeat this many times as often as the reference's have collapsed.
COLLAPSED = 5
LARGE_PULL = 3.0
#: The variance of a weighted sum is poorly known if fewer events than this carry it.
FEWEST_HEAVY = 10


class SmallReferenceWarning(UserWarning):
    """The reference is so small that its own fluctuations cost the test much of its power."""


def small_reference(reference_size: float, data_size: float) -> Remarks:
    """Warn if the reference is too small, and return that as a note for the result."""
    if reference_size >= SMALL_REFERENCE * data_size:
        return ()
    said = note(
        "small-reference",
        f"The reference is too small for the test's full power: its effective size is "
        f"{reference_size:,.0f}, under {SMALL_REFERENCE} times the {data_size:,.0f} that it is "
        "compared with. The toys allow for that. If it is simulated, simulate more.",
    )
    warnings.warn(said, SmallReferenceWarning, stacklevel=5)
    return (said,)


def copies(inflation: float, clouds: bool) -> Remarks:
    """Say that t was divided by the ``inflation`` that copies cause."""
    events = "clouds" if clouds else "rows"
    return (
        note(
            "copies",
            f"Some {events} are duplicated within one sample, exactly or nearly, more often than "
            "chance explains. Copies are not independent evidence, so the statistic was divided by "
            f"{inflation:.2f}. If they are a mistake, keep one of each.",
        ),
    )


def shared_events(share: float, found: bool) -> Remarks:
    """Shared events only hide a difference, so they spoil no evidence that was ``found``."""
    if share < NOTABLE_SHARING:
        return ()
    say = note if found else objection
    return (
        say(
            "shared-events",
            f"About {share:.0%} of the smaller sample repeats events of the other, exactly or nearly, "
            "as when one is a part of the other or a generator has memorised it. Such samples agree "
            "too well. Compare with a reference that holds none of the data's events.",
        ),
    )


def collapsed(repeats: float, found: bool) -> Remarks:
    """Object to calling data ordinary, if they are a few events over and over."""
    if found or repeats < COLLAPSED:
        return ()
    return (
        objection(
            "collapsed",
            f"The data's events are repeated about {repeats:.0f} times as often as the reference's, as "
            "when a generator has collapsed, a readout is stuck or a column is rounded in the data "
            "alone. Round both samples alike or, if the copies are intended, keep one of each.",
        ),
    )


def swapped_blocks(correlation: float, length: int) -> Remarks:
    """Say that toys moved blocks of rows."""
    return (
        note(
            "rows-in-time",
            f"Neighbouring rows are correlated (by {correlation:.2f}), as measurements in time are, "
            f"so toys swapped blocks of about {length:,} rows. If their order means nothing, shuffle "
            "them.",
        ),
    )


def thinned(in_reference: int, in_data: int) -> Remarks:
    """Say that only rows far enough apart were tested."""
    return tuple(
        note(
            "rows-in-time",
            f"Neighbouring rows of the {side} are correlated, as measurements in time are, so only one "
            f"in {stride:,} was tested. If their order means nothing, shuffle them.",
        )
        for side, stride in (("reference", in_reference), ("data", in_data))
        if stride > 1
    )


def dimmed(columns: Sequence[str], found: bool) -> Remarks:
    """Object to a verdict that misses a plain difference, because other columns change slowly."""
    if found or not columns:
        return ()
    return (
        objection(
            "slow-columns",
            f"The samples seem to differ in {', '.join(columns)}. But other columns change slowly from "
            "row to row, which leaves the test too few independent stretches to see it. Test without "
            "the slow columns.",
        ),
    )


def steps(reference: EventSample, data: EventSample) -> Remarks:
    """Object to a difference between two samples that may both be a few runs, and not many events."""
    if not (reference.memory.stepwise and data.memory.stepwise):
        return ()
    return (
        objection(
            "steps",
            "In both samples the rows come in stretches that differ from each other. If those are "
            "runs or days, they may differ by chance, so name them as subjects. If the files are "
            "only sorted by kind, shuffle their rows.",
        ),
    )


def drift(in_reference: bool, in_data: bool) -> Remarks:
    """Object to a sample that changes too slowly to show how much it can fluctuate."""
    return tuple(
        objection(
            "drift",
            f"The rows of the {side} change so slowly, from first to last, that they hold too few "
            "independent stretches to tell a difference from a fluctuation. Give a longer record or, "
            "if their order means nothing, shuffle them.",
        )
        for side, drifts in (("reference", in_reference), ("data", in_data))
        if drifts
    )


def extreme_values(reference: EventSample, data: EventSample, differ: bool) -> Remarks:
    """Name extreme values, such as placeholders, if they may be why the samples ``differ``."""
    # Only values that are frequent enough to occur among ten times the data can matter.
    some = reference.points[:: max(len(reference.points) // (10 * len(data.points)), 1)]
    if not differ or not extremes(np.concatenate([some, data.points])).any():
        return ()
    values = np.concatenate([reference.points, data.points])
    marked = extremes(values) & ~_are_codes(values)
    in_reference, in_data = np.split(marked.any(axis=1), [len(reference.points)])
    if max(in_data.sum(), in_reference.mean() * len(in_data)) < 1:
        return ()
    named = describe_extremes(values, data.form.columns.names)
    what = "points" if data.form.clouds else "rows"
    # A placeholder that one sample has more often is a difference, but says nothing of the events.
    repeated = np.unique(values[marked], return_counts=True)[1].max() > marked.sum() / 4 > 1
    unequal = stats.binomtest(
        int(in_data.sum()), int(marked.any(axis=1).sum()), len(in_data) / len(values)
    )
    say = objection if repeated and unequal.pvalue < 0.05 else caution
    return (
        say(
            "extreme-values",
            f"Some values lie far from all others: {named}. They occur in {in_reference.sum():,} of "
            f"the reference's {len(in_reference):,} {what} and in {in_data.sum():,} of the data's "
            f"{len(in_data):,}, and may be the cause of the difference. If they stand for missing "
            f"values, drop those {what}.",
        ),
    )


def _are_codes(values: Floats) -> NDArray[np.bool_]:
    """Mark entries of columns with a few whole numbers, but for ones like −999 or 100000."""
    few = [len(np.unique(column)) < CONTINUOUS and not np.any(column % 1) for column in values.T]
    powers = 10.0 ** np.arange(2, 16)
    return np.array(few) & ~np.isin(np.abs(values), [powers, powers - 1])


def pulled_in(limited: bool) -> Remarks:
    """Say that extreme values in clouds were moved."""
    said = (
        "Some points have values far from all others, as placeholders do. Those were moved to the edge "
        "of the ordinary values, so that they hide no other difference."
    )
    return (note("pulled-in", said),) if limited else ()


def heavy_weights(reference: EventSample, data: EventSample) -> Remarks:
    """Say so if a few heavy events carry the variance, which costs power but fakes nothing."""
    shares = [(side.weights / side.weights.sum()) ** 2 for side in (reference, data)]
    if effective_size(np.concatenate(shares)) >= FEWEST_HEAVY:
        return ()
    side = "reference" if shares[0].max() > shares[1].max() else "data"
    return (
        note(
            "heavy-weights",
            f"A few events of the {side} have such large weights that they carry most of the noise. "
            "The toys allow for that. For more power, simulate more events where the weights are "
            "largest.",
        ),
    )


def spiky_variations(declared: Uncertainties, reference: EventSample, may_hide: bool) -> Remarks:
    """Name variations that a few heavy events make far noisier than the reference is.

    That is an objection if they ``may_hide`` what is evidence without them.
    """
    say = objection if may_hide else note
    return tuple(
        say(
            "spiky-variation",
            f"At {sign}1σ a few outlying weights lower the effective size of the variation {name!r} to "
            f"{side.effective_size:,.0f}, from the reference's {reference.effective_size:,.0f}. Their "
            "noise can hide a signal, so cap them.",
        )
        for name, each in declared.variations.items()
        for sign, side in zip("−+", (each.down, each.up), strict=True)
        if side.effective_size < reference.effective_size / 2
        and effective_size(side.weights**2) < FEWEST_HEAVY
    )


def large_pulls(pulls: Mapping[str, float]) -> Remarks:
    """Name each nuisance parameter that the data push far from its nominal value."""
    return tuple(
        caution(
            "large-pull",
            f"The data pull {name!r} to {pull:+.1f}σ. Either that uncertainty was declared too small, "
            "or it is imitating another difference. Z counts the pull as a difference.",
        )
        for name, pull in pulls.items()
        if abs(pull) > LARGE_PULL
    )


def large_variations(names: Sequence[str]) -> Remarks:
    """Object to variations that can neither be followed event by event nor be approximated."""
    return tuple(
        objection(
            "large-variation",
            f"The variation {name!r} is too large to be interpolated between its three samples, and "
            "cannot be followed event by event, as one can that moves or reweights every event of "
            "the reference. Give it in that form, or correct the reference first, so that a smaller "
            "uncertainty remains.",
        )
        for name in names
    )


def one_sided_yields(declared: Uncertainties, reference: EventSample) -> Remarks:
    """Name variations whose two ends change the yield alike, as a slip of units would."""
    found = []
    for name, each in declared.variations.items():
        down, up = (side.weights.sum() / reference.weights.sum() for side in (each.down, each.up))
        if min(down, up) > 1.05 or max(down, up) < 0.95:
            found.append(
                caution(
                    "one-sided-yield",
                    f"The variation {name!r} multiplies the yield by {down:.3g} at −1σ and by {up:.3g} "
                    "at +1σ. If that only reflects the size of its samples or the unit of their "
                    "weights, scale those weights to the reference's luminosity.",
                )
            )
    return tuple(found)


def idle_variations(declared: Uncertainties, reference: EventSample) -> Remarks:
    """Name variations whose two sides are the same, or are both the reference itself."""

    def same(a: EventSample, b: EventSample) -> bool:
        return np.array_equal(a.points, b.points) and np.array_equal(a.weights, b.weights)

    return tuple(
        caution(
            "idle-variation",
            f"The variation {name!r} equals the reference in all that was compared, so it allows for "
            "nothing. Check that it changes the columns or weights that are used."
            if same(each.down, reference)
            else f"The variation {name!r} is the same at −1σ and +1σ, so the sign of its pull means "
            "nothing. For a one-sided variation, give the reference itself as the other side.",
        )
        for name, each in declared.variations.items()
        if same(each.down, each.up)
    )


def expected_as_rows(data: EventSample, expected: float | None) -> Remarks:
    """Say so if ``expected`` looks like the data's number of rows, and not their total weight."""
    total, noise = data.weights.sum(), np.linalg.norm(data.weights)
    if expected is None or abs(total - expected) < 2 * noise:
        return ()
    if abs(np.log(len(data) / expected)) >= abs(np.log(total / expected)) / 2:
        return ()
    return (
        caution(
            "expected-as-rows",
            f"`expected` must predict the data's total weight, {total:,.6g}, but is much nearer to "
            f"their number of events, {len(data):,}. That alone may be the difference. Give it in "
            "the unit of the data's weights, or leave it out to test only the shape.",
        ),
    )


def noisy_variations(noisy: Sequence[str], pulls: Mapping[str, float], differ: bool) -> Remarks:
    """Say what the variations' own noise costs, and where the fit follows it too far."""
    said = [
        note(
            "noisy-variation",
            f"The variation {name!r} has sampling noise of its own. The toys allow for that, which "
            "costs power. It is best made from the reference's own events, in the same order.",
        )
        for name in noisy
    ]
    said += [
        objection(
            "noisy-pull",
            f"The variation {name!r} is too noisy to be followed reliably to its pull of "
            f"{pulls[name]:+.1f}σ, so Z may be too high. Make it from the reference's own events.",
        )
        for name in noisy
        if differ and abs(pulls[name]) > 1.5
    ]
    return tuple(said)


def convergence(converged: bool) -> Remarks:
    """Say so if a fit that should have converged did not."""
    if converged:
        return ()
    return (caution("not-converged", "Some fits did not converge; raise `ridge`."),)


def swapped_subjects(design: Design, clouds: bool) -> Remarks:
    """Say what the toys did."""
    swapped, paired = sum(map(len, design.strata)), len(design.pairs)
    fixed = len(design.side) - swapped - paired
    within = " and only with others from the same batches" if design.batches.any() else ""
    who = "subjects" if design.has_replicates else "clouds" if clouds else "rows"
    said = {
        f"Toys swapped the groups of {swapped:,} {who}, each as a whole{within}.": swapped,
        f"{paired:,} subjects are in both groups, and were treated as paired.": paired,
        f"{fixed:,} {who} have no counterpart in the other group to swap with, so they add "
        "no evidence.": fixed,
        f"{design.left_out:,} rows or clouds were left out at random, so that subjects have like "
        "numbers of them in both groups.": design.left_out,
        "The p-value and the findings allow for the batches. The log-ratio does not, so "
        "it may show a batch effect too.": design.mixes_batches,
    }
    return tuple(note("subjects", text) for text, count in said.items() if count)


def matched_sizes(before: tuple[EventSample, ...], after: tuple[EventSample, ...]) -> Remarks:
    """Say how many points were kept, if any were left out."""
    if before == after:
        return ()
    kept = [len(new.points) / len(old.points) for old, new in zip(before, after, strict=True)]
    return (
        note(
            "matched-sizes",
            "Small clouds are noisier than large ones, so clouds were subsampled until both samples had "
            f"the same sizes. That kept {kept[0]:.0%} of the reference's points and {kept[1]:.0%} of "
            "the data's. If the number of points is itself a measurement, pass `match_sizes=False`.",
        ),
    )
