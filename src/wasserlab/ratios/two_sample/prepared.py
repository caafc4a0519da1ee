"""A reference whose features and toys are computed once, to test many batches against it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import joblib
import numpy as np
from numpy.typing import ArrayLike

from ..._checks import Floats, Seed, count, integer_seed
from ...clouds import Clouds
from ...parallel import Progress
from ..divergence import Distance, Divergence
from .choice import choose_toys, fitted_to, random_rows
from .conclusion import ROUNDS, Comparison, log_ratios
from .model import Model
from .repair import Samples
from .result import LogRatio, TwoSampleResult
from .samples import EventSample
from .settings import Settings
from .store import ToyStore
from .toys import run_toys
from .variations import Uncertainties, Variations

CLOUD_COMPONENTS = 20


class PreparedReference:
    """Test many batches against one reference, as data-quality monitoring does.

    It takes the arguments of :func:`two_sample_test`. Toys are drawn at a few round sizes, such as
    2,000, 3,000 and 5,000, when a batch first needs them, and are interpolated in between. Later
    batches of any length cost a single fit. For a series of files, use ``wasserlab monitor``.

    >>> rng = np.random.default_rng(0)
    >>> monitor = PreparedReference(rng.normal(size=(5000, 2)), toys=99, random_state=0)
    >>> [monitor.test(rng.normal(shift, size=(300, 2))).z > 3 for shift in (0.0, 0.5)]
    [False, True]

    A batch is treated exactly as a toy is. Scales, widths and landmarks come from 15% of the
    reference, which toys never draw on. Each toy's events are taken out of the reference, so as
    many are left out for each batch. All batches share the reference's fluctuations, so their
    p-values are correlated.

    With negative weights or weighted data, the toys are Gaussian and are drawn anew for each batch.

    If a batch's clouds are smaller than the reference's, the reference is subsampled to match and
    prepared again. To avoid that cost, subsample all clouds to one size beforehand.
    """

    def __init__(
        self,
        reference: ArrayLike | Clouds,
        *,
        expected: float | None = None,
        toys: int | None = None,
        max_toys: int | None = None,
        reference_weight: ArrayLike | None = None,
        variations: Variations | None = None,
        expected_uncertainty: float = 0.0,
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
    ) -> None:
        self.store = ToyStore()
        self._settings = Settings(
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
            store=self.store,
        )
        nominal = EventSample.reference(reference, reference_weight)
        self._declared = Uncertainties.of(variations, expected_uncertainty, expected, nominal)
        self._reference = nominal.without_zero_weights()
        rng = np.random.default_rng(random_state)
        self._seed = integer_seed(rng)
        self._model = self._latest = Model.of_reference(
            self._reference, self._declared, self._settings, self._seed, rng
        )
        self._divergence: tuple[Model, Divergence] | None = None
        self._screened: tuple[str, Samples] | None = None

    @property
    def gammas(self) -> tuple[float, ...]:
        """γ of each kernel width."""
        return tuple(kernel.gamma for kernel in self._model.kernels)

    def test(
        self, data: ArrayLike | Clouds, *, data_weight: ArrayLike | None = None
    ) -> TwoSampleResult:
        """Return the significance of one batch."""
        observed = EventSample.data(data, data_weight, self._reference.form)
        return Comparison(*self._matched(observed), observed).result()

    def distance(
        self, data: ArrayLike | Clouds, *, data_weight: ArrayLike | None = None
    ) -> Distance:
        """Return a batch's χ² divergence from the nominal reference, and its standard error.

        Z grows with the number of events, and this does not, so it can rank batches of any sizes.
        """
        model, samples = self._matched(EventSample.data(data, data_weight, self._reference.form))
        if self._divergence is None or self._divergence[0] is not model:
            x, rng = model.space(model.reference.members), np.random.default_rng([self._seed, 0, 6])
            components = CLOUD_COMPONENTS if self._reference.form.clouds else None
            self._divergence = model, Divergence(x, model.reference.weights, rng, components)
        x = model.space(samples.data.members)
        return self._divergence[1](x, samples.data.weights, samples.inflation.overall)

    def learn(
        self, data: ArrayLike | Clouds, *, data_weight: ArrayLike | None = None
    ) -> list[LogRatio]:
        """Return the learned log-ratio and its t at each width, without running any toy."""
        observed = EventSample.data(data, data_weight, self._reference.form)
        model, samples = self._matched(observed)
        if self._declared.names:
            return log_ratios(*fitted_to(model, samples.data))
        return log_ratios(model, choose_toys(model, samples.data))

    def toys(self, size: int | None = None) -> Iterator[Floats]:
        """Yield the toys' t as they finish, in arrays of shape (some toys, widths).

        ``size`` is the number of events in a batch. It is not needed with ``expected``.
        """
        if self._declared.names or self._reference.weights.min() < 0:
            raise ValueError(
                "with uncertainties or negative weights the toys depend on the batch; "
                "take them from the `widths` of its result"
            )
        expected = self._settings.expected
        sampler = random_rows(self._model, 1 if expected else count(size, "size"), expected)
        numbers, widths = range(self._settings.toys or ROUNDS[1]), len(self._model.kernels)
        return (t[:, :widths] for t, _ in run_toys(self._model, sampler, numbers))

    def _matched(self, data: EventSample) -> tuple[Model, Samples]:
        """Repair the samples, and prepare the reference again if that has changed it."""
        # A batch's test and its distance share one screening.
        content = joblib.hash((data.points, data.summaries, data.weights, data.form))
        if (screened := self._screened) is None or screened[0] != content:
            given = Samples(self._reference, data.without_zero_weights(), self._declared)
            repaired = given.repaired(self._settings, self._seed, pooled=False)
            screened = self._screened = content, repaired
        samples, model = screened[1], self._latest
        if samples.reference is self._reference:
            return self._model, samples
        if not np.array_equal(samples.reference.points, model.reference.points):
            rng = np.random.default_rng([self._seed, 0, 3])
            model = self._latest = Model.of_reference(
                samples.reference, samples.declared, self._settings, self._seed, rng
            )
        return model, samples
