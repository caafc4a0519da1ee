"""The factorized topic model of dijets, as an estimator."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._checks import MAX_REPEATS, Floats, Ints, Seed, choice, count, integer_seed, positive
from .._columns import Columns
from .._remarks import Remark, Remarks, caution
from ..parallel import Progress, T, parallel_map
from .histograms import as_pairs, bin_edges, bin_index, fittable_pairs, jet_groups, pair_counts
from .identify import IdentifiabilityWarning, jet_fractions, make_irreducible, supported_topics
from .screening import pile_cautions, without_extremes
from .solvers import (
    SOLVERS,
    TINY,
    Factorization,
    deviance,
    product,
    random_start,
    solve,
    squared_error,
    unit_sum,
)

BAND = (0.16, 0.84)
_SAME_LOSS = 1e-3  # Restarts this close to the best loss, as a share of it, found the same optimum.


@dataclass(frozen=True)
class FitReport:
    """How the solver fared, before the topics were subtracted from each other."""

    solver: str
    converged: bool
    #: Rounds of the best restart: three EM steps, 100 multiplicative updates or two conic programs.
    rounds: int
    #: Each restart's final loss, best first: the deviance for EM, otherwise the squared error.
    losses: tuple[float, ...]
    #: How many restarts came within 0.1% of the best loss.
    agreeing: int
    deviance: float
    squared_error: float


@dataclass(frozen=True)
class _Grouping:
    """The groups that hold events, and how to forget which jet came first."""

    labels: Ints  # (groups, 2): the label of each group's first and second jet.
    mirror: Ints | None  # The group that an event joins when its jets are swapped.

    def fold(self, counts: Floats) -> Floats:
        return counts if self.mirror is None else (counts + counts[self.mirror].mT) / 2

    def fractions(self, counts: Floats, mixing: Floats) -> Floats:
        """Return each topic's share of the jets that carry each label."""
        events = counts.sum((1, 2), keepdims=True) * mixing
        jets = np.zeros((self.labels.max() + 1, mixing.shape[1]))
        np.add.at(jets, self.labels[:, 0], events.sum(2))
        np.add.at(jets, self.labels[:, 1], events.sum(1))
        return jets / jets.sum(1, keepdims=True)


class DijetTopics(BaseEstimator):
    """Learn the kinds of jet in a sample of dijets, with no labels.

    If the two jets of an event are independent once their kinds are known, the histogram of an
    observable's pairs is D = P F Pᵀ. Column a of P, a *topic*, is the observable's distribution
    for kind a, and F[a, b] is the share of events with kinds a and b. Groups of events share P and
    each have their own F. (Sarda, "On anomaly detection in particle accelerators", 2020, ch. 7.)

    Parameters
    ----------
    n_topics : the number of kinds, k.
    bins : the largest number of bins to use, or their edges. The first and last bin also hold the
        values beyond them. Events with placeholders such as −999 are left out, with a caution.
    solver : "em" (Poisson likelihood), or the thesis's "multiplicative" or "cvxpy" (least squares).
    restarts : how many times to fit from a random start. The best fit is kept.
    irreducible : subtract the topics from each other until each has bins where the others vanish.
        Without that, the fit is an arbitrary one among many that are equally good.
    keep_order : False counts each event half in each order. Ordering jets by pT gives the two
        columns different shapes, which the model would mistake for topics.
    bootstrap : how many fits to resampled events to make for the 68% bands; 0 gives no bands.
    max_iter, tol : the solver stops after ``max_iter`` rounds, or once three rounds together lower
        the loss by less than the share ``tol``.
    warn : with False, cautions are kept in ``cautions_`` but are not raised as warnings.

    Attributes
    ----------
    edges_ : (bins + 1,) bin edges.
    histogram_ : (bins, bins) events in all groups together, D.
    topics_ : (bins, k) P, with the most common topic first.
    mixing_, fractions_ : (k, k) F and (k,) the topics' shares of jets, over the whole sample.
    groups_, group_fractions_ : the distinct labels, and (labels, k) the shares for each.
    topics_band_, fractions_band_, group_fractions_band_ : lower and upper limits along a new
        first axis, or None. They cover statistical noise, but not a failure of the model.
    report_, converged_ : see :class:`FitReport`.
    cautions_ : sentences on what should not be trusted; empty if nothing was found.

    Examples
    --------
    >>> from wasserlab.topics import planted_dijets
    >>> topics = [[0.5, 0], [0.3, 0.1], [0.2, 0.3], [0, 0.6]]
    >>> pairs = planted_dijets(topics, [[0.6, 0.1], [0.1, 0.2]], 100_000, random_state=0)
    >>> DijetTopics(random_state=0).fit(pairs).fractions_.round(1).tolist()
    [0.7, 0.3]
    """

    def __init__(
        self,
        n_topics: int = 2,
        *,
        bins: int | ArrayLike = 50,
        solver: str = "em",
        restarts: int = 8,
        irreducible: bool = True,
        keep_order: bool = False,
        bootstrap: int = 0,
        max_iter: int = 2000,
        tol: float = 1e-6,
        warn: bool = True,
        n_jobs: int | None = -1,
        progress: Progress = False,
        random_state: Seed = None,
    ) -> None:
        self.n_topics = n_topics
        self.bins = bins
        self.solver = solver
        self.restarts = restarts
        self.irreducible = irreducible
        self.keep_order = keep_order
        self.bootstrap = bootstrap
        self.max_iter = max_iter
        self.tol = tol
        self.warn = warn
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(self, pairs: ArrayLike, groups: ArrayLike | None = None) -> DijetTopics:
        """Fit to (N, 2) values of one observable.

        ``groups`` labels each event, shape (N,), or each jet, shape (N, 2). It should change how
        common the topics are and leave their shapes alone, as rapidity does for quarks and gluons.
        """
        given = as_pairs(pairs)
        screening = without_extremes(given)
        values = fittable_pairs(given, screening.kept, least=20)
        edges = bin_edges(values, self.bins)
        k = count(self.n_topics, "n_topics", least=2, most=min(len(edges) - 1, 20))
        solver = choice(self.solver, "solver", SOLVERS)
        limits = count(self.max_iter, "max_iter"), positive(self.tol, "tol")
        restarts = count(self.restarts, "restarts", most=MAX_REPEATS)
        resamples = count(self.bootstrap, "bootstrap", least=0, most=MAX_REPEATS)
        names, codes = jet_groups(groups, screening.kept)
        grouping, ordered = _count(values, edges, codes, self.keep_order)
        counts = grouping.fold(ordered)
        rng = np.random.default_rng(self.random_state)

        tasks = [(solver, counts, random_start(counts, k, rng), *limits) for _ in range(restarts)]
        fits = sorted(self._map(solve, tasks, "Restarts"), key=lambda fit: fit.loss)
        best = fits[0]
        self.report_ = FitReport(
            solver,
            best.converged,
            best.rounds,
            tuple(fit.loss for fit in fits),
            sum(fit.loss - best.loss <= _SAME_LOSS * abs(best.loss) for fit in fits),
            deviance(counts, best.topics, best.mixing),
            squared_error(counts, best.topics, best.mixing),
        )

        supported = supported_topics(counts)
        # Anchors found in topics that are only noise would make them look sharply distinct.
        subtract = self.irreducible and supported >= k
        topics, mixing, errors = _settle(counts, best, subtract)
        order = np.argsort(-jet_fractions(counts, mixing), kind="stable")
        topics, mixing = topics[:, order], mixing[:, order][:, :, order]

        self.edges_, self.histogram_, self.groups_ = edges, counts.sum(0), names
        self._columns = Columns.of(pairs)
        self.topics_, self.converged_ = topics, best.converged
        self.mixing_ = np.average(mixing, axis=0, weights=counts.sum((1, 2)))
        self.fractions_ = jet_fractions(counts, mixing)
        self.group_fractions_ = grouping.fractions(counts, mixing)

        resampling = (solver, ordered, grouping, best, topics, subtract, limits)
        seeds = [(*resampling, integer_seed(rng)) for _ in range(resamples)]
        refits = list(self._map(_refit, seeds, "Bootstrap"))
        self.topics_band_, self.fractions_band_, self.group_fractions_band_ = (
            np.quantile([refit[part] for refit in refits], BAND, axis=0) if refits else None
            for part in range(3)
        )
        unsettled = sum(not converged for *_, converged in refits)

        on_input = (*screening.remarks, *pile_cautions(values))
        self._caution(on_input, supported, errors[order], unsettled)
        return self

    def anomaly_score(self, pairs: ArrayLike) -> Floats:
        """Return the log of the ratio of signal to background for (N, 2) pairs.

        This is the likelihood ratio of Sarda (2020), equation 7.24. The most common topic is the
        background. Signal is an event that pairs two different topics among the rest, or the second
        topic with itself if there are only two. Pure background yields such a score too, so it is
        no evidence of a signal: see :func:`resonance_search`. The columns of a data frame are
        matched by name with those that were fitted.
        """
        check_is_fitted(self)
        light = self.mixing_[1:, 1:]
        if len(light) > 1:
            light = light - np.diag(light.diagonal())
        signal = product(self.topics_[:, 1:], light)
        # Subtraction leaves holes in the background topic, so all other pairings count as well.
        rest = product(self.topics_, self.mixing_) - signal + 0.5 / self.histogram_.sum()
        first, second = bin_index(as_pairs(pairs, self._columns), self.edges_).T
        return np.log((np.maximum(signal, 0) + TINY) / np.maximum(rest, TINY))[first, second]

    def _map(self, function: Callable[..., T], tasks: list, label: str) -> Iterator[T]:
        return parallel_map(
            function, tasks, n_jobs=self.n_jobs, label=label, progress=self.progress
        )

    def _caution(self, on_input: Remarks, supported: int, errors: Floats, unsettled: int) -> None:
        found: list[tuple[Remark, type[Warning]]] = [(text, UserWarning) for text in on_input]
        if not self.converged_ or unsettled:
            which = f"{unsettled} bootstrap fits" if self.converged_ else "The solver"
            text = f"{which} stopped unconverged after {self.max_iter} rounds; raise `max_iter`."
            found.append((caution("not-converged", text), ConvergenceWarning))
        found += [
            (caution("not-identifiable", text), IdentifiabilityWarning)
            for text in self._doubts(supported, errors)
        ]
        self.cautions_ = tuple(text for text, _ in found)
        if self.warn:
            for text, category in found:
                warnings.warn(text, category, stacklevel=3)

    def _doubts(self, supported: int, errors: Floats) -> Iterator[str]:
        if supported < self.n_topics:
            rank = "one" if supported == 1 else supported
            yield (
                f"F is close to rank {rank}, so these data cannot tell {self.n_topics} topics "
                "apart, and the topics and fractions found are arbitrary. Give groups in which "
                "the fractions differ, more events, or ask for fewer topics."
            )
            return
        # The errors take F and the choice of anchors as known, which about halves them.
        for a in np.flatnonzero(2 * errors > np.minimum(0.1, self.fractions_)):
            yield (
                f"The share of jets in topic {a + 1} cannot be identified: "
                "no range of bins is surely pure enough to fix it. Give more events, or an "
                "observable in which the topics overlap less."
            )
        if self.mixing_.min() < -1e-6:
            yield "F has negative entries, which are no fractions. Pass `irreducible=True`."


def _count(
    values: Floats, edges: Floats, codes: Ints, keep_order: bool
) -> tuple[_Grouping, Floats]:
    """Histogram the events, in their given order, for each pair of labels that occurs."""
    size = codes.max() + 1
    keys, swapped = codes @ [size, 1], codes @ [1, size]
    present = np.flatnonzero(np.bincount(keys if keep_order else np.concatenate([keys, swapped])))
    labels = np.column_stack(np.divmod(present, size))
    mirror = None if keep_order else np.searchsorted(present, labels @ [1, size])
    group = np.searchsorted(present, keys)
    counts = pair_counts(bin_index(values, edges), len(edges) - 1, group, len(present))
    return _Grouping(labels, mirror), counts


def _settle(counts: Floats, fit: Factorization, subtract: bool) -> tuple[Floats, Floats, Floats]:
    if subtract:
        return make_irreducible(counts, fit.topics, fit.mixing)
    return fit.topics, fit.mixing, np.zeros(fit.topics.shape[1])


def _refit(
    solver: str,
    ordered: Floats,
    grouping: _Grouping,
    best: Factorization,
    topics: Floats,
    subtract: bool,
    limits: tuple[int, float],
    seed: int,
) -> tuple[Floats, Floats, Floats, bool]:
    """Fit to events resampled within each group, and list the new topics in the old order."""
    rng = np.random.default_rng(seed)
    flat = ordered.reshape(len(ordered), -1)
    sizes = flat.sum(1, keepdims=True)
    drawn = rng.multinomial(sizes[:, 0].astype(np.int64), flat / np.maximum(sizes, 1))
    counts = grouping.fold(drawn.reshape(ordered.shape).astype(np.float64))
    # A multiplicative step cannot leave zero, so the old fit is blurred before it is reused.
    start = (
        0.95 * best.topics + 0.05 * best.topics.mean(1, keepdims=True),
        unit_sum(np.maximum(best.mixing, 1e-4)),
    )
    fit = solve(solver, counts, start, *limits)
    new, mixing, _ = _settle(counts, fit, subtract)
    _, order = linear_sum_assignment(np.abs(topics[:, :, None] - new[:, None, :]).sum(0))
    by_group = grouping.fractions(counts, mixing)
    return new[:, order], jet_fractions(counts, mixing)[order], by_group[:, order], fit.converged
