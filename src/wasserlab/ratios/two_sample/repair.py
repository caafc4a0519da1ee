"""Make the samples what the toys take them to be: independent events of like kind."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from ..._checks import Ints
from ..._remarks import Remarks
from ...clouds import Clouds
from ...transport.sizes import matched, wants_matching
from . import remarks
from .copies import Inflation, are_categories, design_effect, shared_events
from .design import Design
from .memory import rank_scores
from .samples import EventSample
from .settings import Settings
from .variations import Uncertainties

#: Copies that inflate t by less than this factor are corrected for without remark.
NOTABLE_INFLATION = 1.05
BLOCK_LAGS = 3  # A block is this many times as long as the rows' memory.
PLAIN_DIFFERENCE = 4.5  # In standard errors.
ALIKE = 1.5  # Blocks can swap if both samples' memories inflate a variance alike, to this factor.


@dataclass(frozen=True, eq=False)
class Samples:
    """The two sides of a test, with all that is declared or has been found about them.

    Copies within a sample divide t by an ``inflation``. ``shared`` is the share of the smaller
    sample that repeats events of the other. ``dimmed`` are columns that differ on all rows, but
    were tested on fewer for the sake of other columns' memory.
    """

    reference: EventSample
    data: EventSample
    declared: Uncertainties
    design: Design | None = None
    inflation: Inflation = field(default_factory=Inflation)
    shared: float = 0.0
    dimmed: tuple[str, ...] = ()
    remarks: Remarks = ()

    def repaired(self, settings: Settings, seed: int, *, pooled: bool) -> Samples:
        """Return the samples that are to be tested. Only a ``pooled`` test can swap blocks."""
        if self.design is not None and self.design.has_replicates:
            # Toys that move whole subjects carry their copies and their neighbours along.
            samples = _with_balanced_subjects(self, self.design, seed)
        else:
            samples = _with_copies_counted(self)
            # Copies side by side look like a memory.
            if samples.inflation.overall < NOTABLE_INFLATION:
                samples = _without_memory(samples, pooled and settings.expected is None)
        return _at_matched_sizes(samples, settings.match_sizes, seed)


def _with_balanced_subjects(samples: Samples, design: Design, seed: int) -> Samples:
    design, kept = design.balanced(np.random.default_rng([seed, 0, 3]))
    in_reference, in_data = np.split(kept, [len(samples.reference)])
    return replace(
        samples,
        reference=samples.reference.only(in_reference),
        data=samples.data.only(in_data),
        design=design,
    )


def _with_copies_counted(samples: Samples) -> Samples:
    reference, data = samples.reference, samples.data
    if are_categories(reference.summaries, data.summaries):
        return samples
    tallies = reference.repeats.tallies(data.summaries)
    inflation = design_effect(*tallies, reference.effective_size)
    said: Remarks = ()
    if inflation.overall >= NOTABLE_INFLATION:
        said = remarks.copies(inflation.overall, data.form.clouds)
    return replace(samples, inflation=inflation, shared=shared_events(*tallies), remarks=said)


def _without_memory(samples: Samples, can_swap: bool) -> Samples:
    """Swap blocks of rows where that is possible, and otherwise test only rows far enough apart."""
    reference, data, design = samples.reference, samples.data, samples.design
    first, second = reference.memory.beside(data.memory), data.memory.beside(reference.memory)
    if not (first.lag or second.lag):
        return samples
    said = samples.remarks + remarks.drift(first.endless, second.endless)
    if design is None and not samples.declared.names:
        samples = replace(samples, dimmed=_differing_without_memory(reference, data))
    can_swap &= not (samples.declared.names or reference.uneven or data.uneven)
    if design is not None or (can_swap and 1 / ALIKE < first.inflation / second.inflation < ALIKE):
        length, sizes = BLOCK_LAGS * max(first.lag, second.lag), (len(reference), len(data))
        said += remarks.swapped_blocks(max(first.correlation, second.correlation), length)
        return replace(samples, design=_in_blocks(sizes, length, design), remarks=said)
    thinned = reference.every(first.stride)
    return replace(
        samples,
        reference=thinned,
        data=data.every(second.stride),
        declared=samples.declared if thinned is reference else samples.declared.on(thinned),
        remarks=said + remarks.thinned(first.stride, second.stride),
    )


def _differing_without_memory(reference: EventSample, data: EventSample) -> tuple[str, ...]:
    """Name the columns that have no memory, and whose ranks plainly differ in place or in width."""
    slow, names = {*reference.memory.columns, *data.memory.columns}, data.form.columns.names
    quick = [j for j in range(len(names)) if j not in slow]
    if not quick:
        return ()
    a = np.append(-reference.weights / reference.weights.sum(), data.weights / data.weights.sum())
    z = a @ rank_scores(np.concatenate([reference.points, data.points])[:, quick]) / np.sqrt(a @ a)
    differs = np.abs(z).reshape(2, -1).max(axis=0) > PLAIN_DIFFERENCE
    return tuple(names[j] for j in compress(quick, differs))


def _in_blocks(sizes: tuple[int, int], length: int, design: Design | None) -> Design | None:
    """Return the design whose subjects are blocks of rows. No block spans two batches."""
    first, second = (np.arange(n) * max(n // length, 1) // n for n in sizes)
    batches: Ints = np.zeros(sum(sizes), np.int64) if design is None else design.batches
    blocks = np.append(first, second + sizes[0]) + sum(sizes) * batches
    n = sizes[0]
    return Design.of(sizes, (blocks[:n], blocks[n:]), (batches[:n], batches[n:]))


def _at_matched_sizes(samples: Samples, wanted: bool | None, seed: int) -> Samples:
    """Give two samples of clouds the same distribution of sizes, if that is ``wanted``.

    A cloud of few points is a noisy picture of its distribution. Small clouds therefore lie further
    apart than large ones, and a test would find that difference even if all came from one source.
    A sample that loses no point stays as it is.
    """
    given = reference, data = samples.reference, samples.data
    first, second = reference.members, data.members
    if not isinstance(first, Clouds) or not isinstance(second, Clouds):
        return samples
    if not wants_matching(wanted, first, second):
        return samples
    new_first, new_second = matched(first, second, np.random.default_rng([seed, 0, 2]))
    if new_first is not first:
        if samples.declared.variations:
            raise ValueError(
                "the reference's clouds were subsampled to the data's sizes, and its variations no "
                "longer match it; subsample all to one size first, or pass `match_sizes=False`"
            )
        reference = replace(reference, members=new_first)
    if new_second is not second:
        data = replace(data, members=new_second)
    said = samples.remarks + remarks.matched_sizes(given, (reference, data))
    return replace(samples, reference=reference, data=data, remarks=said)
