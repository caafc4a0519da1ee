"""Tables and clouds as one kind of thing: samples of events, each of which becomes a vector."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..._checks import Floats, as_rows, integer_seed
from ..._columns import Columns, warn_of_other_order
from ..._screening.extremes import ordinary_range
from ..._screening.repeats import signatures
from ...clouds import Clouds, as_clouds
from ...transport.embedding import QuantileEmbedding
from ..solvers.basis import Coordinates
from ..views.moments import summaries
from ..weights import effective_size, event_weights
from .copies import Repeats
from .memory import Memory
from .settings import Settings

#: The events of a sample: the rows of a table, or clouds.
Members: TypeAlias = "Floats | Clouds"

BINS = 16
FAR_AWAY = 1e3  # In standard deviations.


@dataclass(frozen=True)
class Form:
    """What the reference is made of. Every other input is checked against it."""

    clouds: bool
    columns: Columns

    def read(self, given: ArrayLike | Clouds, what: str) -> Members:
        """Check a table or clouds, and put the columns in the reference's order."""
        if isinstance(given, Clouds) != self.clouds:
            ours, theirs = ("clouds", "a table") if self.clouds else ("a table", "clouds")
            raise ValueError(
                f"the reference is {ours}, but {what} are {theirs}; give both in the same form"
            )
        if isinstance(given, Clouds):
            return as_clouds(given, self.columns, what)
        return self.columns.rows(given, what)


@dataclass(frozen=True, eq=False)
class EventSample:
    """One side of the test: its events, and all that is known of each.

    ``labels`` tell which events a variation shares with the reference.
    """

    members: Members
    weights: Floats
    form: Form
    labels: NDArray[Any]
    #: The reference's pandas index, if it has one.
    index: Any = None

    @classmethod
    def reference(cls, given: ArrayLike | Clouds, weights: ArrayLike | None) -> EventSample:
        """Check the reference."""
        members = given if isinstance(given, Clouds) else as_rows(given, "reference")
        w = event_weights(weights, len(members), "reference_weight")
        warn_of_other_order(given, reference_weight=weights)
        form = Form(isinstance(given, Clouds), Columns.of(given))
        return cls(members, w, form, labels_of(given), getattr(given, "index", None))

    @classmethod
    def data(cls, given: ArrayLike | Clouds, weights: ArrayLike | None, form: Form) -> EventSample:
        """Check the data against the reference's ``form``. They lend their names if it has none."""
        members = form.read(given, "the data")
        own = Columns.of(given)
        named = Form(form.clouds, own) if own.named and not form.columns.named else form
        w = event_weights(weights, len(members), "data_weight")
        warn_of_other_order(given, data_weight=weights)
        return cls(members, w, named, labels_of(given))

    def without_zero_weights(self) -> EventSample:
        """Leave out the events that weigh nothing."""
        return self.only(self.weights != 0)

    def __len__(self) -> int:
        return len(self.members)

    @property
    def uneven(self) -> bool:
        """Whether the weights differ."""
        return bool(np.ptp(self.weights))

    @property
    def effective_size(self) -> float:
        return effective_size(self.weights)

    @property
    def points(self) -> Floats:
        """The table's rows, or the points of all clouds end to end."""
        return self.members.all_points if isinstance(self.members, Clouds) else self.members

    def with_points(self, points: Floats) -> EventSample:
        """Return the same events with other :attr:`points`."""
        if isinstance(self.members, Clouds):
            return replace(self, members=self.members.with_points(points))
        return replace(self, members=points)

    @cached_property
    def summaries(self) -> Floats:
        """One row for each event, by which it can be recognised."""
        return signatures(self.members)

    @cached_property
    def repeats(self) -> Repeats:
        """What finds the copies among these events and any others."""
        return Repeats(self.summaries)

    @cached_property
    def memory(self) -> Memory:
        """How long each row stays like those before it. Clouds have no order."""
        return Memory() if self.form.clouds else Memory.of(self.summaries)

    def only(self, kept: NDArray[np.bool_]) -> EventSample:
        """Leave out the other events."""
        # Indexing copies a table, which the caller may change later. Clouds are immutable.
        members = self.members if self.form.clouds and kept.all() else self.members[kept]
        return EventSample(members, self.weights[kept], self.form, self.labels[kept])

    def every(self, stride: int) -> EventSample:
        """Keep one event in ``stride``, which then carries the weight of the others too."""
        if stride == 1:
            return self
        return self.only(np.arange(len(self)) % stride == 0).with_total(self.weights.sum())

    def with_total(self, total: float) -> EventSample:
        """Return the same events with their weights in another unit."""
        return replace(self, weights=self.weights * (total / self.weights.sum()))


def labels_of(given: Any, like: EventSample | None = None) -> NDArray[Any]:
    """Return a data frame's index if that tells its rows apart, and else each event's position.

    Events without such an index are taken to be those of a sample that is as long, if it is ``like``.
    """
    if isinstance(given, pd.DataFrame | pd.Series) and given.index.is_unique:
        return given.index.to_numpy(dtype=None if given.index.dtype.kind == "i" else object)
    return like.labels if like is not None and len(like) == len(given) else np.arange(len(given))


def join(reference: Members, data: Members) -> Members:
    """Return the reference's members, then the data's."""
    if isinstance(reference, Clouds) and isinstance(data, Clouds):
        return Clouds.concatenate([reference, data])
    return np.concatenate([reference, data])


@dataclass(frozen=True, eq=False)
class Space:
    """Turns rows into scaled rows, and clouds into vectors whose distances are about SW₂."""

    encoder: Any
    form: Form
    #: Columns that had no spread to standardise by, so that any other value in them is far away.
    fixed: tuple[int, ...] = ()
    #: For clouds with extreme values, the lowest and the highest value that each column may have.
    limits: tuple[Floats, Floats] | None = None

    @classmethod
    def fit(
        cls, members: Members, form: Form, settings: Settings, rng: np.random.Generator
    ) -> Space:
        if not isinstance(members, Clouds):
            coordinates = Coordinates.of(members, settings.standardize)
            fixed = np.flatnonzero(coordinates.constant & settings.standardize)
            return cls(coordinates, form, tuple(fixed))
        embedding = QuantileEmbedding(
            slices=settings.slices,
            bins=BINS,
            random_state=integer_seed(rng),
            n_jobs=settings.n_jobs,
        )
        limits = _limits(members)
        embedding.set_output(transform="default").fit(_within(members, limits))
        return cls(embedding, form, limits=limits)

    def __call__(self, members: Members) -> Floats:
        if isinstance(members, Clouds):
            members = _within(members, self.limits)
        vectors = self.encoder.transform(members)
        vectors[:, self.fixed] = FAR_AWAY * np.sign(vectors[:, self.fixed])
        return vectors

    @property
    def slices(self) -> int | None:
        """The number of directions on which clouds are projected."""
        return len(self.encoder.directions_) if self.form.clouds else None

    def table(self, members: Members) -> Floats:
        """Return the rows that the views see, which are in the user's units."""
        if isinstance(members, Clouds):
            return summaries(_within(members, self.limits))
        return self.encoder.cleaned(members)


def _limits(clouds: Clouds) -> tuple[Floats, Floats] | None:
    """Return the range of the ordinary values, on each side that has extreme ones.

    One far point moves its whole cloud, which hides any other difference. At the edge of the others
    it still counts, so a sample that has more such points is still seen to differ.
    """
    points = clouds.weighted.all_points
    low, high = ordinary_range(points)
    below, above = points.min(axis=0) < low, points.max(axis=0) > high
    if not (below.any() or above.any()):
        return None
    return np.where(below, low, -np.inf), np.where(above, high, np.inf)


def _within(clouds: Clouds, limits: tuple[Floats, Floats] | None) -> Clouds:
    return clouds if limits is None else clouds.with_points(clouds.all_points.clip(*limits))
