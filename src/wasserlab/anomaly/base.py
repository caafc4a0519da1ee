"""What the detectors share: p-values, and cautions about them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._checks import Floats, Ints, as_floats, group_codes, integer_seed
from .._remarks import Remarks, caution
from .._screening.extremes import describe_extremes
from ..clouds import Clouds
from ..transport.sizes import wants_matching
from .calibration import Calibration
from .items import ItemForm, points_of
from .own_scale import own_moments


class Detector(BaseEstimator, ABC):
    """A fitted detector has ``anomaly_scores_``, each item judged by the others; higher is odder."""

    anomaly_scores_: Floats
    offset_: float
    match_sizes: bool | None
    n_jobs: int | None

    def anomaly_score(self, new: Any) -> Floats:
        """Score items that were not in the fit. Higher is more anomalous."""
        return self._score(self._accept(new))

    def score_samples(self, new: Any) -> Floats:
        """Return minus :meth:`anomaly_score`, since in scikit-learn lower is more anomalous."""
        return -self.anomaly_score(new)

    def decision_function(self, new: Any) -> Floats:
        """Return :meth:`score_samples` minus ``offset_``, which is negative for outliers."""
        return self.score_samples(new) - self.offset_

    def predict(self, new: Any) -> Ints:
        """Return −1 for outliers and 1 for the rest. For a test, use :meth:`p_values`."""
        return np.where(self.decision_function(new) < 0, -1, 1)

    def p_values(self, new: Any) -> Floats:
        """Return (1 + fitted leave-one-out scores at least as high)/(n + 1) for new items.

        This is a calibrated p-value for the claim that an item comes from the same population as
        the fitted sample. It cannot fall below 1/(n + 1). For this comparison the fitted items are
        scored as the new one was: at its size (see ``match_sizes``), with no help from their
        duplicates, and in the scale of the others if the sample set its own scale.
        """
        items = self._accept(new)
        sizes = items.sizes if isinstance(items, Clouds) else None
        return self.p_values_from_scores(self._score(items), sizes=sizes)

    def p_values_from_scores(self, scores: Floats, *, sizes: ArrayLike | None = None) -> Floats:
        """Return :meth:`p_values` from scores that :meth:`anomaly_score` has already given.

        ``sizes`` are the scored clouds' numbers of points. Without them, sizes are not matched.
        """
        check_is_fitted(self)
        values, counts = np.asarray(scores, dtype=np.float64), None
        if sizes is not None and self.match_sizes_:
            counts = as_floats(sizes, "sizes").astype(np.int64).ravel()
            if len(counts) != values.size or counts.min() < 1:
                raise ValueError("`sizes` must hold one number of points for each score")
        return self._calibration.p_values(values.ravel(), counts).reshape(values.shape)[()]

    @property
    def p_values_(self) -> Floats:
        """The share of the fitted sample that scores at least as high as each of its items.

        These are ranks. Some item always gets 1/n, so they are no evidence of an anomaly.
        """
        sample = self._calibration.sample
        sizes = sample.sizes if isinstance(sample, Clouds) and self.match_sizes_ else None
        return self._calibration.ranks(sizes)

    @property
    def references_(self) -> int:
        """The n of :meth:`p_values`: the fitted items, with copies and each subject counted once."""
        return len(self._calibration.counted)

    @property
    def cautions_(self) -> Remarks:
        """Sentences on whatever in the fitted sample could change the scores or the p-values."""
        calibration = self._calibration
        n, distinct = len(calibration.sample), len(calibration.counted)
        cautions = self._on_extremes(calibration.sample, "The fitted data")
        if calibration.subjects is None and distinct <= 0.95 * n:
            cautions += (
                caution(
                    "copies",
                    f"Only {distinct:,} of the {n:,} fitted items are distinct, and the rest are "
                    "duplicates. Duplicates lower each other's scores, and they count once in the "
                    "p-values of new items.",
                ),
            )
        return cautions

    def cautions(self, new: Any) -> Remarks:
        """Return ``cautions_``, followed by those that concern the p-values of ``new``."""
        return self.cautions_ + self._on_extremes(self._accept(new), "The new data")

    def _begin_calibration(
        self, sample: Any, form: ItemForm, rng: np.random.Generator, subjects: ArrayLike | None
    ) -> None:
        """Finish a fit. The calibration itself is put off until a p-value is asked for."""
        self._form, self.n_features_in_ = form, len(form.columns)
        self.match_sizes_ = isinstance(sample, Clouds) and wants_matching(self.match_sizes, sample)
        coordinates = form.metric != "precomputed"
        if not coordinates:  # Copies are at distance 0, and a few distances tell the rest apart.
            sample = sample[np.argmax(sample <= sample.diagonal()[:, None], axis=1), :4]
        codes = None if subjects is None else group_codes(subjects, len(sample), "`subjects`")
        self._calibration = Calibration(
            self, sample, integer_seed(rng), coordinates=coordinates, subjects=codes
        )
        if codes is not None and self.references_ < 2:
            raise ValueError("all samples come from one subject, and two or more are needed")

    def _accept(self, new: Any) -> Clouds | Floats:
        check_is_fitted(self)
        items = self._form.accept(new)
        if self._scaled_apart(items):
            raise ValueError(
                "the new data and the reference were each standardised by their own means and "
                "deviations, which erases real differences and creates false ones; give both "
                "unscaled, or both on the reference's scale, as `read_clouds(path, like=reference)` does"
            )
        return items

    def _scaled_apart(self, items: Clouds | Floats) -> bool:
        if not self._calibration.coordinates or own_moments(items) is None:
            return False
        # The fitted items themselves may come back, in any order.
        new, fitted = (np.sort(points_of(x), axis=0) for x in (items, self._calibration.sample))
        return not np.array_equal(new, fitted) and self._calibration.own_moments is not None

    def _on_extremes(self, items: Clouds | Floats, what: str) -> Remarks:
        # In normal scores no value is far away, and a pile of zeros only looks like a placeholder.
        scored = getattr(getattr(items, "recipe", None), "scores", ())
        if not self._calibration.coordinates or (scored and all(scored)):
            return ()
        found = describe_extremes(points_of(items), self._form.columns.names)
        sentence = (
            f"{what} hold values far from all others: {found}. Such a value decides its item's "
            "score, so remove it if it is a placeholder."
        )
        return (caution("extreme-values", sentence),) if found else ()

    @abstractmethod
    def _score(self, items: Any) -> Floats:
        """Score new items that have been checked."""

    @abstractmethod
    def _held_out(self, stand_ins: Clouds | None, originals: Ints) -> Floats:
        """Score each fitted item, or a stand-in for each, with it and its copies left out."""

    @abstractmethod
    def _squared(self, scores: Floats) -> Floats:
        """Apply a rising function that makes scores behave like squared distances."""

    @abstractmethod
    def _squared_at(self, squares: Floats) -> Floats:
        """Return that function for items with these squared distances to the fitted ones."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "outlier_detector"
        tags.input_tags.pairwise = self.get_params()["metric"] == "precomputed"
        return tags
