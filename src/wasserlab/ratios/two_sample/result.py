"""What a two-sample test found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._checks import Floats
from ..._remarks import Remarked, Remarks, codes, objects
from ..._significance import Verdict, z_in_words
from ...clouds import Clouds
from ...kernels.feature_map import FeatureMap
from ..views.finding import Finding
from .null import ChiSquareFit
from .samples import Space


def verdict_of(z: float, toys: int, ceiling: float, remarks: Remarks = ()) -> Verdict:
    """Put the test's Z into words. Any objection among the ``remarks`` makes it inconclusive."""
    claim = "that the data differ from the reference"
    return z_in_words(z, claim, toys=toys, ceiling=ceiling, inconclusive=objects(remarks))


@dataclass(frozen=True, eq=False)
class WidthResult:
    """The test at one kernel width: γ, the statistic t, the toys' t and the χ² fitted to them.

    If events are duplicated, ``t`` has been corrected for that, as the result's notes say.
    """

    gamma: float
    t: float
    toys: Floats = field(repr=False)
    chi2: ChiSquareFit

    @property
    def z(self) -> float:
        """The significance of t under the fitted χ², with no correction for trying other widths."""
        return float(self.chi2.z(self.t))


@dataclass(frozen=True, eq=False)
class ViewResult:
    """The test in one view: its statistic t, and the toys' t.

    ``z`` is the significance under the law fitted to those toys, with no correction for other views.
    """

    name: str
    t: float
    z: float
    toys: Floats = field(repr=False)


@dataclass(frozen=True, eq=False)
class LogRatio:
    """A learned f = ln(data density / reference density); call it on rows or clouds.

    ``t`` is the test statistic that it gave. With declared uncertainties, f is what remains once the
    reference has been moved by the ``pulls``, which are in the order of their declaration.
    """

    gamma: float
    t: float
    converged: bool
    _space: Space = field(repr=False)
    _features: FeatureMap = field(repr=False)
    _beta: Floats = field(repr=False)
    pulls: tuple[float, ...] = ()

    def __call__(self, x: ArrayLike | Clouds) -> Floats:
        return self._on_vectors(self._space(self._space.form.read(x, "the events")))

    def _on_vectors(self, vectors: Floats) -> Floats:
        return self._features.evaluate(vectors, self._beta)


@dataclass(frozen=True, eq=False)
class TwoSampleResult(Remarked):
    """The outcome of :func:`two_sample_test`. Print it to read the finding and its cautions.

    Attributes
    ----------
    verdict
        "no evidence" below Z = 3, "evidence" from there, and "strong evidence" from Z = 5. Evidence
        needs at least 99 toys, and strong evidence 999. The verdict is "inconclusive" if the toys
        or the samples are too few to support a claim.
    cautions
        Sentences, each of which names something that could change the verdict.
    p_value
        (1 + the number of toys at least as extreme as the data)/(toys + 1). It is never below
        ``resolution``.
    z, extrapolated
        The one-sided significance, in standard deviations. If fewer than ten toys are as extreme
        as the data, Z comes from a fit to the toys' tail, and ``extrapolated`` is true.
    largest_z
        The most that samples of these sizes can give, which ``z`` never exceeds. Ten events against
        ten can be split in 184,756 ways, and that allows Z = 4.4.
    statistic, toys
        The statistic of the data and of each toy. With one kernel width alone it is t. Otherwise it
        is ln mean(1/p) over the widths and views, each p from a law that was fitted to the toys.
    widths
        A :class:`WidthResult` for each kernel width. ``best`` is the most significant of them.
    log_ratio, score
        The learned log-ratio f at the best width, on each data event and as a function. High f
        marks an excess. It is fitted to these very events, so it shows structure even in noise.
    views
        A :class:`ViewResult` for each view, such as the largest change of one column's mean.
        There are none for clouds, or if the kernel was set by hand.
    findings
        Where the samples differ, strongest first. Each :class:`Finding` has ``columns``, and reads
        as a sentence. There are none below Z = 2, or if the toys support no single place.
        If placeholders make the test inconclusive, the findings may only show those.
    columns
        Each column's share of the findings' evidence, which is 0 unless a finding names it.
    chosen
        The γ, landmarks, ridge, slices and views that were used, whether given or not.
    converged
        False if any fit that should have run to convergence did not.
    notes
        Remarks that leave the verdict standing: a small reference, or clouds that were subsampled.
    remarks
        The cautions and the notes together. Each is a string, whose ``code`` names its cause.
    effective_sizes
        The number of unweighted events that the reference and the data are each worth.
    asymptotic
        True if the weights ruled out toys made of events, so that the toys were Gaussian.
    z_without_uncertainties
        The Z at the same kernel widths without ``variations`` and ``expected_uncertainty``, or None
        if there were none. All other fields allow for them, and f is what they leave unexplained.
    pulls, pull_errors
        Each nuisance parameter's fitted value and standard error, in units of its declared σ. That
        of ``expected_uncertainty`` is called "normalisation".
    """

    statistic: float
    p_value: float
    z: float
    extrapolated: bool
    converged: bool
    columns: dict[str, float]
    widths: tuple[WidthResult, ...] = field(repr=False)
    toys: Floats = field(repr=False)
    log_ratio: Floats = field(repr=False)
    score: LogRatio = field(repr=False)
    findings: tuple[Finding, ...] = ()
    views: tuple[ViewResult, ...] = field(default=(), repr=False)
    chosen: dict[str, Any] = field(default_factory=dict, repr=False)
    remarks: Remarks = ()
    largest_z: float = field(default=np.inf, repr=False)
    effective_sizes: tuple[float, float] = field(default=(np.nan, np.nan), repr=False)
    asymptotic: bool = field(default=False, repr=False)
    z_without_uncertainties: float | None = None
    pulls: dict[str, float] = field(default_factory=dict)
    pull_errors: dict[str, float] = field(default_factory=dict, repr=False)

    @property
    def approximation_fails(self) -> bool:
        """Whether a variation is too large to be interpolated, which makes the test inconclusive."""
        return "large-variation" in codes(self.remarks)

    @property
    def verdict(self) -> str:
        """One of "no evidence", "evidence", "strong evidence" and "inconclusive"."""
        return verdict_of(self.z, len(self.toys), self.largest_z, self.remarks).verdict

    @property
    def resolution(self) -> float:
        """The smallest p-value that this many toys can give."""
        return 1 / (len(self.toys) + 1)

    @property
    def best(self) -> WidthResult:
        """The kernel width at which the data are most significant."""
        return self.widths[int(np.argmax([width.z for width in self.widths]))]

    @property
    def headline(self) -> str:
        """The finding in words, with no full stop. A verdict comes with its Z and p-value."""
        words = verdict_of(self.z, len(self.toys), self.largest_z, self.remarks).headline
        if self.verdict == "inconclusive":
            return words
        if self.z >= self.largest_z:
            words += ", the most that samples of this size allow"
        elif self.extrapolated:
            words += ", extrapolated from the toys' tail"
        bound = "≤" if self.p_value == self.resolution else "="
        return f"{words} (p {bound} {self.p_value:.2g} from {len(self.toys):,} toys)"

    @property
    def systematics(self) -> str:
        """A sentence on what the declared uncertainties did, which is empty if there were none."""
        if self.z_without_uncertainties is None:
            return ""
        pulls = ", ".join(f"{name} {v:+z.1f}σ" for name, v in self.pulls.items())
        return (
            f"This allows for the declared uncertainties (fitted pulls: {pulls}); without them, "
            f"Z = {self.z_without_uncertainties:z.1f}."
        )

    def __str__(self) -> str:
        where = ""
        if self.findings and not objects(self.remarks):
            where = f"The clearest difference: {self.findings[0]}."
        sentences = [f"{self.headline}.", where, self.systematics, *self.cautions]
        return " ".join(filter(None, sentences))
