"""Move the reference to where the data put its nuisance parameters.

Toys move only the mean of the kernel's features, along a parabola. That is right for a change of a
few standard errors. A declared uncertainty may be ten times as large, and then changes the features'
noise too. So the events themselves are moved, until the fit that remains is a small one.
"""

from __future__ import annotations

import numpy as np

from ..._checks import Floats
from .choice import can_pool, choose_toys
from .model import Model
from .profile import Profile
from .samples import EventSample
from .toys import Toys

MOST_MOVES = 6
KEPT_MODELS = 4
#: No reference is moved beyond this many σ. The pull's own penalty decides the verdict there.
FURTHEST = 6
NEARLY_AS_WELL = 1.25


def fitted_to(model: Model, data: EventSample) -> tuple[Model, Toys]:
    """Return the model of the reference that suits the data best, and its toys."""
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
    profiles = toys.profiles()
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
