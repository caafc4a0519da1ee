"""A fitted kernel ratio as plain arrays and numbers, which a file can hold without pickles."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..._checks import Floats
from ..._scale import Scale
from ...kernels.feature_map import FeatureMap
from ..solvers.basis import Coordinates
from ..solvers.kernel_matrix import RowKernel
from ..solvers.newton import revert_ratio
from .estimators import SignedRatio
from .mixture import Mixture


def taken_apart(model: SignedRatio) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the arrays and the JSON fields from which :func:`put_together` makes ``predict``."""
    ratio: Any = model._ratio
    coordinates = model._coordinates
    arrays = vars(coordinates.scale) | {
        "constant": coordinates.constant,
        "rounded": coordinates.rounded,
    }
    fields: dict[str, Any] = {"method": model.method, "parts": []}
    if isinstance(ratio, Mixture):
        fields |= {"shares": ratio.shares, "floor": ratio.floor}
    for i, row in enumerate(_parts(model)):
        fields["parts"].append([{"gamma": part.gamma, "offset": part.offset} for part in row])
        for j, part in enumerate(row):
            arrays[f"centres_{i}{j}"] = part.features.centres
            arrays[f"alpha_{i}{j}"] = part.features.projection @ part.beta
    return arrays, fields


def put_together(
    arrays: Mapping[str, Any], fields: Mapping[str, Any]
) -> Callable[[Floats], Floats]:
    """Return the ratio as a function of rows, whose columns are in the order that was fitted."""
    scale = Scale(arrays["mean"], arrays["deviation"])
    coordinates = Coordinates(scale, arrays["constant"], arrays["rounded"])

    def part(name: str, gamma: float, offset: float) -> Callable[[Floats], Floats]:
        centres, alpha = arrays[f"centres_{name}"], arrays[f"alpha_{name}"]
        expansion = FeatureMap(RowKernel("gaussian", gamma), centres, alpha)
        return lambda x: expansion(x) + offset

    parts = tuple(
        tuple(part(f"{i}{j}", each["gamma"], each["offset"]) for j, each in enumerate(row))
        for i, row in enumerate(fields["parts"])
    )
    if fields["method"] == "revert":
        return lambda x: revert_ratio(parts[0][0](coordinates.transform(x)))
    mixture = Mixture(parts, tuple(fields["shares"]), fields["floor"])
    return lambda x: mixture(coordinates.transform(x))


def of_each_part(model: SignedRatio, name: str) -> list[float]:
    """Return the "gamma" or the "ridge" of each kernel model in a fitted ratio."""
    return [getattr(part, name) for row in _parts(model) for part in row]


def _parts(model: SignedRatio) -> Any:
    ratio: Any = model._ratio
    return ratio.parts if isinstance(ratio, Mixture) else [[ratio.model]]
