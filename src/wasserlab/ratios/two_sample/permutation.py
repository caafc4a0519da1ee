"""Do the data follow the reference? The kernel test of Letizia et al., on tables and on clouds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..._checks import Seed, integer_seed
from ...clouds import Clouds
from ...parallel import Progress
from .choice import can_pool, refuse_weighted_subjects
from .conclusion import Comparison
from .design import Design
from .model import Model
from .repair import Samples
from .result import TwoSampleResult
from .samples import EventSample
from .settings import Settings
from .variations import Uncertainties, Variations


def two_sample_test(
    reference: ArrayLike | Clouds,
    data: ArrayLike | Clouds,
    *,
    expected: float | None = None,
    toys: int | None = None,
    max_toys: int | None = None,
    reference_weight: ArrayLike | None = None,
    data_weight: ArrayLike | None = None,
    variations: Variations | None = None,
    expected_uncertainty: float = 0.0,
    reference_subjects: ArrayLike | None = None,
    data_subjects: ArrayLike | None = None,
    reference_batches: ArrayLike | None = None,
    data_batches: ArrayLike | None = None,
    gamma: float | Sequence[float] | None = None,
    landmarks: int | ArrayLike | None = None,
    landmark_method: str = "k-means++",
    ridge: float | None = None,
    newton_steps: int | None = 1,
    standardize: bool = True,
    slices: int | None = None,
    match_sizes: bool | None = None,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    progress: Progress = False,
) -> TwoSampleResult:
    """Test whether ``data`` follow the distribution of ``reference``, with no model of a signal.

    A classifier (kernel logistic regression) learns f, the logarithm of the data's density over the
    reference's. With the reference weighted by w to the expected count, the statistic is

        t = 2 [Σ_data f − Σ_reference w (eᶠ − 1)].

    It is compared with the t of *toys*, in each of which a random choice of events plays the data.
    The model is built from both samples together, blind to which is which, so without weights this
    is a permutation test. Print the result to read the verdict and any cautions.

    On tables, simple *views* are judged on the same toys: the largest change of a mean, a spread or a
    correlation, and the range, box or code with the largest excess or deficit. They see what lies in
    a few of many columns, and give the result's ``findings``. Setting ``gamma``, ``landmarks``,
    ``landmark_method``, ``ridge`` or ``newton_steps`` leaves them out of the p-value.

    Its core is :func:`wasserlab.plain.newton_step`, :func:`wasserlab.plain.t_statistic` and
    :func:`wasserlab.plain.toy_p_value`. It adds several kernel widths, weights, nuisance parameters,
    a fitted tail, and repairs for events that are not independent.

    >>> rng = np.random.default_rng(0)
    >>> reference, data = rng.normal(size=(4000, 2)), rng.normal(size=(500, 2)) * [1, 1.4]
    >>> result = two_sample_test(reference, data, toys=99, random_state=0)
    >>> result.p_value, result.findings[0].columns
    (0.01, ('x1',))

    Parameters
    ----------
    reference, data : two (n, d) arrays or data frames, or two Clouds
        Named columns are matched by name. Each row or cloud is one independent event. Clouds are
        compared through sliced-Wasserstein features, in their own units.
    expected : float, optional
        How many events the reference predicts. With it the number of events is tested too, and
        without it only the shape of the distribution.
    toys : int, optional
        By default 100 are drawn, and more while the verdict is in doubt: up to 3,000. A number of
        your own must be at least 10. A verdict of evidence needs 99, and one of strong evidence 999.
    max_toys : int, optional
        The most toys that the default may draw. Beside ``toys``, it is the number to go on to if no
        toy is as extreme as the data.
    reference_weight, data_weight : (n,) arrays, optional
        Of either sign and in any unit, except that ``expected`` predicts the data's total weight.
        Negative weights, or unequal ones in the data, make this a score test with Gaussian toys,
        which needs an effective sample size of 100 on each side.
    variations : dict, optional
        Systematic uncertainties, as ``{"scale": (down, up)}``: the reference at −1σ and at +1σ.
        Each is other rows or clouds, a 1-D array of other weights for the reference's events, or
        a tuple (rows, weights). With ``expected``, a change of total weight changes the yield.
        Each variation is a nuisance parameter, which is fitted to the data and to every toy.
    expected_uncertainty : float
        The relative uncertainty of ``expected``, such as 0.1 for 10%. Its prior is log-normal.
    reference_subjects, data_subjects : one label for each row or cloud, optional
        Who each event comes from. A subject is one unit of evidence, so toys swap whole subjects.
        A subject in both samples is paired: toys swap that subject's own two sides.
    reference_batches, data_batches : one label for each row or cloud, optional
        Toys then swap only within a batch, so a difference between batches fakes nothing.
    gamma : float or sequence of floats, optional
        The kernel is exp(−γ·distance²), after any standardisation, so a width σ is γ = 1/(2σ²).
        By default up to four widths are chosen from the samples and combined.
    landmarks, landmark_method
        How many centres the kernel has (120 by default), and how
        :func:`wasserlab.kernels.choose_landmarks` picks them. For a table the centres may be given
        as rows, which must not have been picked to suit the data.
    ridge : float, optional
        The penalty λ on f, against a loss averaged over all n events of both samples. By default
        it is 0.25/n.
    newton_steps : int or None
        Steps of Newton's method from f = 0. The published code takes one. None runs to convergence.
    standardize : bool
        Whether a table's columns are scaled to unit variance. Extreme values do not set the scale.
    slices : int, optional
        The number of directions on which clouds are projected.
    match_sizes : bool, optional
        Whether clouds are subsampled until both samples have the same distribution of sizes. By
        default all are but jets, which are weighted clouds whose second column is named as φ.

    References
    ----------
    Letizia et al., "Learning new physics efficiently with nonparametric methods", 2022.
    d'Agnolo et al., "Learning new physics from an imperfect machine", 2022.
    """
    settings = Settings(
        expected=expected,
        toys=toys,
        max_toys=max_toys,
        gamma=gamma,
        landmarks=landmarks,
        landmark_method=landmark_method,
        ridge=ridge,
        newton_steps=newton_steps,
        standardize=standardize,
        slices=slices,
        match_sizes=match_sizes,
        n_jobs=n_jobs,
        progress=progress,
    )
    nominal = EventSample.reference(reference, reference_weight)
    observed = EventSample.data(data, data_weight, nominal.form)
    declared = Uncertainties.of(variations, expected_uncertainty, expected, nominal)
    subjects, batches = (reference_subjects, data_subjects), (reference_batches, data_batches)
    design = Design.of((len(nominal), len(observed)), subjects, batches)
    rng = np.random.default_rng(random_state)
    seed = integer_seed(rng)
    given = Samples(
        nominal.without_zero_weights(), observed.without_zero_weights(), declared, design
    )
    refuse_weighted_subjects(given, settings)
    samples = given.repaired(settings, seed, pooled=True)
    arguments = samples.declared, settings, seed, rng
    if can_pool(samples.reference, samples.data):
        model = Model.pooled(samples.reference, samples.data, *arguments)
    else:
        model = Model.of_reference(samples.reference, *arguments)
    return Comparison(model, samples, observed).result()
