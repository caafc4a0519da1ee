"""Which toys a test gets, and of which model. The whole decision is made here, with its refusals."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._checks import Floats
from .design import Design
from .gaussian import LEAST_FOR_GAUSSIAN, GaussianToys
from .model import Model
from .profile import Profile
from .repair import Samples
from .samples import EventSample
from .settings import Settings
from .statistic import Split
from .toys import MAX_CHANCE, EventToys, InterpolatedToys, RandomRows, Sampler, Toys, WithNuisances

#: The leading digits of the sizes at which a prepared reference draws toys. The finer steps are for
#: toys that take a good part of the reference, since t then rises quickly with their size.
COARSE_SIZES, FINE_SIZES = (10, 20, 30, 50, 100), (10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100)
LEAST_INTERPOLATED = 10
MOST_MOVES = 6
KEPT_MODELS = 4
#: No reference is moved beyond this many σ. The pull's own penalty decides the verdict there.
FURTHEST = 6
NEARLY_AS_WELL = 1.25


def choose_toys(model: Model, data: EventSample, design: Design | None = None) -> Toys:
    """Return the toys for these data, which allow for the model's uncertainties.

    ======================================================  =====================================
    The samples                                             Their toys
    ======================================================  =====================================
    have subjects or batches                                swap whole subjects, within batches
    have negative weights, or unequal ones in the data      are Gaussian
    have a reference too uneven to take toys out of         are Gaussian
    are neither                                             are random rows of the model
    ======================================================  =====================================
    """
    reference, declared, settings = model.reference, model.declared, model.settings
    if design is not None:
        return EventToys(model, design.split(design.in_data), design, len(data))

    # Equal weights are a unit, in which `expected` is given too.
    expected = settings.expected and settings.expected / float(data.weights[0])
    too_few = min(reference.effective_size, data.effective_size) < LEAST_FOR_GAUSSIAN
    if _cannot_be_drawn(reference, data) or (_too_uneven(model, data, expected) and not too_few):
        settings.require_one_step("such weights")
        _refuse_too_few(reference, data)
        return GaussianToys(model, data)

    if declared.names:
        settings.require_one_step("uncertainties")
    # An uncertain yield is tested apart from the shape, whose toys then have the data's size.
    mean = None if declared.names else expected
    split = _as_split(model, data, random_rows(model, len(data), mean), mean)
    sizes = [len(data)] if mean or settings.store is None else _sizes_around(model, len(data))
    samplers: list[Sampler] = [random_rows(model, size, mean) for size in sizes]
    if declared.names:
        split = replace(split, outcome=model.nuisances.observed(data.weights, settings.expected))
        samplers = [WithNuisances(s, model.nuisances, s.size if expected else 0) for s in samplers]
    if len(samplers) == 1:
        return EventToys(model, split, samplers[0], expected or len(data))
    return InterpolatedToys(model, split, samplers, len(data), expected or len(data))


def fitted_to(model: Model, data: EventSample) -> tuple[Model, Toys]:
    """Return the model of the reference that suits the data best, and its toys.

    Toys move only the mean of the kernel's features, along a parabola. That is right for a change of
    a few standard errors. A declared uncertainty may be ten times as large, and then changes the
    features' noise too. So the events themselves are moved, until the fit that remains is a small one.
    """
    movable = np.zeros(len(model.declared.names), dtype=bool)
    movable[: len(model.declared.variations)] = [
        each.can_move for each in model.declared.variations.values()
    ]
    current, toys = model, choose_toys(model, data)
    for _ in range(MOST_MOVES):
        fit = sharpest(current, toys)
        settled = (np.abs(fit.offsets) <= 1) & (fit.steps <= 4 * fit.errors)
        # Steps and centres come from a coarse grid, so that batches can share a model and its toys.
        wanted = np.maximum(2 * fit.errors, np.abs(fit.offsets) * fit.steps / 3)
        steps = np.where(movable, np.minimum(2 ** np.round(np.log2(wanted)), 1), 1)
        centres = steps * np.round(np.clip(fit.pulls, -FURTHEST, FURTHEST) / steps)
        anchors = np.array([np.where(movable, centres, 0) + 0.0, steps])
        if settled[movable].all() or np.array_equal(anchors, current.declared.anchors):
            break
        current = _moved(model, anchors, data)
        toys = choose_toys(current, data)
    return current, toys


def sharpest(model: Model, toys: Toys) -> Profile:
    """Return the data's fit by the widest kernel that measures all pulls nearly as well as any.

    A narrow kernel resolves the variations' sampling noise, which shrinks its pulls.
    """
    profiles = toys.profiles
    errors = np.array([profile.errors for profile in profiles])
    loss = np.maximum((errors / errors.min(axis=0)).max(axis=1), NEARLY_AS_WELL)
    return profiles[np.lexsort([[kernel.gamma for kernel in model.kernels], loss])[0]]


def _moved(model: Model, anchors: Floats, data: EventSample) -> Model:
    if (kept := model.moved.get(anchors.tobytes())) is not None:
        return kept
    reference, declared = model.declared.moved(*anchors)
    arguments = declared, model.settings, model.seed, np.random.default_rng([model.seed, 0, 5])
    if model.is_pooled and can_pool(reference, data):
        return Model.pooled(reference, data, *arguments)
    moved = Model.of_reference(reference, *arguments)
    model.moved = dict([*model.moved.items(), (anchors.tobytes(), moved)][-KEPT_MODELS:])
    return moved


def refuse_weighted_subjects(samples: Samples, settings: Settings) -> None:
    """Refuse subjects and batches beside anything that rules out toys that swap events."""
    reference, data, design = samples.reference, samples.data, samples.design
    if design is None:
        return
    weighted = reference.uneven or data.uneven or len(reference) + len(data) < len(design.in_data)
    if weighted or samples.declared.names or settings.expected:
        raise ValueError(
            "subjects and batches need toys that swap events, which `expected` and weights rule "
            "out, as do variations; leave out either those or the subjects and batches"
        )


def can_pool(reference: EventSample, data: EventSample) -> bool:
    """Whether the model may be built from both samples.

    Weighted and unweighted events cannot swap places, so toys of events must then come from the
    reference alone.
    """
    return not reference.uneven or _cannot_be_drawn(reference, data)


def random_rows(model: Model, events: int, expected: float | None) -> RandomRows:
    """Return what draws the toys for data of so many ``events``."""
    if model.is_pooled:
        if expected is not None and expected > MAX_CHANCE * len(model.drawable):
            raise ValueError(
                f"toys of expected={expected:,.0f} events cannot be taken out of "
                f"{len(model.drawable):,}; use more reference events"
            )
        return RandomRows(model.drawable, expected or events, expected is not None)
    weights, size = model.reference.weights[model.drawable], expected or events
    if size > _largest_toy(model):
        raise ValueError(
            f"toys of {size:,.0f} events cannot be taken out of this reference, whose size and "
            f"largest weight allow {_largest_toy(model):,.0f}; use more reference events or fewer data"
        )
    chances = size * weights / weights.sum() if np.ptp(weights) else None
    return RandomRows(model.drawable, size, expected is not None, chances)


def _as_split(model: Model, data: EventSample, rows: RandomRows, expected: float | None) -> Split:
    """Return the data as a split of the model's rows, like those that ``rows`` draws."""
    if model.is_pooled:
        return Split(model.drawable[-len(data) :], rows.size)
    # Each toy leaves the reference, so as many rows do for the data. No toy has this seed.
    left_out = rows.draw(np.random.default_rng([model.seed, 0, 1])).removed
    vectors, table = model.space(data.members), model.space.table(data.members)
    return Split(left_out, expected or len(data), vectors, table)


def _cannot_be_drawn(reference: EventSample, data: EventSample) -> bool:
    return bool(reference.weights.min() < 0 or data.uneven)


def _too_uneven(model: Model, data: EventSample, expected: float | None) -> bool:
    """Whether the reference's heaviest events would be in nearly every toy."""
    if not model.reference.uneven:
        return False
    size = expected if expected and not model.declared.names else len(data)
    return size > _largest_toy(model)


def _largest_toy(model: Model) -> float:
    weights = model.reference.weights[model.drawable]
    return MAX_CHANCE * weights.sum() / weights.max() if len(weights) else 0


def _sizes_around(model: Model, events: int) -> list[int]:
    """Return the two sizes on the grid that enclose so many ``events``, or that size if it is one."""
    largest, decade = int(_largest_toy(model)), 10 ** (len(str(events)) - 1)
    coarse, fine = (
        [min(digits * decade // 10, largest) for digits in each]
        for each in (COARSE_SIZES, FINE_SIZES)
    )
    grid = coarse + [size for size in fine if size > largest / 6]
    if events in grid or events < LEAST_INTERPOLATED:
        return [events]
    return [
        max(size for size in grid if size < events),
        min(size for size in grid if size > events),
    ]


def _refuse_too_few(reference: EventSample, data: EventSample) -> None:
    for side, sample in ("reference is", reference), ("data are", data):
        if sample.effective_size < LEAST_FOR_GAUSSIAN:
            raise ValueError(
                f"the {side} worth only {np.floor(sample.effective_size):.0f} unweighted events "
                f"(the effective size of {len(sample):,}), and with such weights the test needs "
                f"{LEAST_FOR_GAUSSIAN} on each side; use more events, or weights that are less "
                "uneven and cancel less"
            )
